package form

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"stackyard/web/internal/words"
)

// At returns the innermost field on show that holds the value at a path. That is the form itself if no other does.
func (f *Field) At(path string) *Field {
	found := f
	for _, child := range f.Children {
		rest, inside := strings.CutPrefix(path, child.Path)
		// A map's keys can hold dots, so the longest match wins.
		if inside && !f.Linked && (rest == "" || rest[0] == '.' || rest[0] == '[') && (found == f || len(child.Path) > len(found.Path)) {
			found = child
		}
	}
	if found == f {
		return f
	}
	return found.At(path)
}

// ShowDefaults tells the empty fields what the service would fill in.
func (f *Field) ShowDefaults(value any) {
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case f.Linked || f.Secret:
	case f.Kind == Switch && !f.Set:
		f.On = value == any(true)
	case (f.Kind == Text || f.Kind == Number) && value != nil && f.Text == "":
		f.Effective = words.Value(value)
	}
	for i, child := range f.Children {
		if f.Kind != List {
			child.ShowDefaults(entries[cmp.Or(child.Key, child.Name)])
		} else if i < len(items) {
			child.ShowDefaults(items[i])
		}
	}
}

// Fallback is what leaving the field empty means, or "".
func (f *Field) Fallback() string {
	if f.Row != "" {
		return ""
	}
	return cmp.Or(f.Effective, f.Default)
}

// Title names the field for a person. A row is named after its list.
func (f *Field) Title() string {
	if f.Row == "" {
		return cmp.Or(f.Label, words.Label(f.Name))
	}
	return words.Singular(f.parent.Title()) + " " + strconv.Itoa(slices.Index(f.parent.Children, f)+1)
}

// Keyed says whether the field is a row of a map.
func (f *Field) Keyed() bool { return f.Row != "" && f.parent.Kind == Map }

// Multiline says whether the text needs a box of several lines.
func (f *Field) Multiline() bool { return f.Lines || strings.ContainsAny(f.Text, "\r\n") }

// Options are the choices, with the field's own text if that is none of them.
func (f *Field) Options() []Choice {
	if f.Text == "" || slices.ContainsFunc(f.Choices, func(c Choice) bool { return c.Value == f.Text }) {
		return f.Choices
	}
	return append(Choose(f.Text), f.Choices...)
}

// Basic lists the children that are not folded away.
func (f *Field) Basic() []*Field {
	return slices.DeleteFunc(slices.Clone(f.Children), func(child *Field) bool { return child.Advanced })
}

// Fold is the advanced part of an object.
type Fold struct {
	Fields []*Field
	// Changed counts the fields that differ from their defaults, and Flagged says whether one has a message.
	Changed int
	Flagged bool
}

// Folded returns the advanced children.
func (f *Field) Folded() Fold {
	var fold Fold
	for _, child := range f.Children {
		if !child.Advanced {
			continue
		}
		fold.Fields = append(fold.Fields, child)
		if value := child.value(true); !child.Empty() && words.Value(value) != child.Default {
			fold.Changed++
		}
		for field := range child.All {
			fold.Flagged = fold.Flagged || len(field.Errors)+len(field.Warnings) > 0
		}
	}
	return fold
}

// Invalid lists the fields that have errors, in the form's order.
func (f *Field) Invalid() []*Field {
	return slices.DeleteFunc(slices.Collect(f.All), func(field *Field) bool { return len(field.Errors) == 0 })
}
