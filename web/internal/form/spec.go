// Package form turns a description of some values into the state of an HTML form, and what a browser posts back into values.
// It keeps text as it was typed, so that a form that is refused can be shown again with nothing lost.
package form

import (
	"fmt"
	"slices"
	"strconv"

	"stackyard/programs"
	"stackyard/web/internal/words"
)

// Kind is the shape of a value.
type Kind string

// The kinds. The zero value is text.
const (
	Text   Kind = ""
	Number Kind = "number"
	Switch Kind = "switch"
	Object Kind = "object"
	List   Kind = "list"
	Map    Kind = "map"
)

// defaultLimit bounds the rows of a list or a map whose Spec sets none.
const defaultLimit = 100

// Spec describes one value.
type Spec struct {
	Name, Label, Help string
	Kind              Kind
	// Default is what an empty field means, as a person would type it.
	Default string
	// Unit says in what the value is written, or within which bounds.
	Unit    string
	Choices []Choice

	Required, Advanced, Secret bool
	// Lines asks for a box of several lines.
	Lines bool
	// Linkable lets the value be another stack's output.
	Linkable bool

	// Fields are those of an Object, and Element describes the rows of a List or a Map.
	Fields  []*Spec
	Element *Spec
	Limit   int
}

// Choice is one option of a select.
type Choice struct{ Value, Label string }

// Choose makes choices that are shown as they are sent.
func Choose(values ...string) []Choice {
	var choices []Choice
	for _, value := range values {
		choices = append(choices, Choice{value, value})
	}
	return choices
}

// Group describes an object that is always there, such as a whole form.
func Group(name string, fields ...*Spec) *Spec {
	return &Spec{Name: name, Kind: Object, Required: true, Fields: fields}
}

// FromSchema describes a program's inputs, with the required ones first at every level.
func FromSchema(name string, schema *programs.Schema) *Spec {
	spec := describe(name, schema)
	spec.Required, spec.Linkable = true, false
	return spec
}

func describe(name string, schema *programs.Schema) *Spec {
	spec := &Spec{
		Name: name, Label: words.Label(name), Help: schema.Description, Unit: unitOf(schema), Choices: Choose(schema.Enum...),
		Advanced: schema.Advanced, Secret: schema.Secret, Linkable: true,
	}
	if schema.Default != nil {
		spec.Default = words.Value(schema.Default)
	}
	values, isMap := schema.Additional.(*programs.Schema)
	switch {
	case schema.Type == "boolean":
		spec.Kind = Switch
	case schema.Type == "integer" || schema.Type == "number":
		spec.Kind = Number
	case schema.Type == "array":
		spec.Kind, spec.Element, spec.Limit = List, describe("", schema.Items), schema.MaxItems
	case isMap:
		spec.Kind, spec.Element, spec.Limit = Map, describe("", values), schema.MaxEntries
	case schema.Type == "object":
		var required, others []*Spec
		for _, name := range schema.Order {
			if field := describe(name, schema.Properties[name]); slices.Contains(schema.Required, name) {
				field.Required, field.Advanced = true, false
				required = append(required, field)
			} else {
				others = append(others, field)
			}
		}
		spec.Kind, spec.Fields = Object, slices.Concat(required, others)
	}
	return spec
}

func unitOf(schema *programs.Schema) string {
	digits := func(bound *float64) string { return strconv.FormatFloat(*bound, 'f', -1, 64) }
	switch {
	case schema.Format == "time-span":
		return "s, m, h or d"
	case schema.Minimum != nil && schema.Maximum != nil:
		return fmt.Sprintf("%s to %s", digits(schema.Minimum), digits(schema.Maximum))
	case schema.Minimum != nil:
		return digits(schema.Minimum) + " or more"
	case schema.Maximum != nil:
		return "up to " + digits(schema.Maximum)
	}
	return ""
}
