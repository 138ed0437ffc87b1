// Package markup reads pages for tests, as a browser without scripts would.
package markup

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Attribute returns an element's attribute, and whether it has it.
func Attribute(node *html.Node, name string) (string, bool) {
	i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name })
	if i < 0 {
		return "", false
	}
	return node.Attr[i].Val, true
}

// ByID returns the element with this id, or nil.
func ByID(root *html.Node, id string) *html.Node {
	for node := range root.Descendants() {
		if value, _ := Attribute(node, "id"); value == id {
			return node
		}
	}
	return nil
}

// Text returns all the text inside a node.
func Text(root *html.Node) string {
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

var (
	withoutBreaks = strings.NewReplacer("\r", "", "\n", "")
	postedBreaks  = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")
)

// Fields returns what a form would post if nothing in it were changed.
func Fields(form *html.Node) url.Values {
	fields := url.Values{}
	for node := range form.Descendants() {
		name, named := Attribute(node, "name")
		value, _ := Attribute(node, "value")
		kind, _ := Attribute(node, "type")
		_, checked := Attribute(node, "checked")
		switch {
		case !named || node.Data == "button" || kind == "checkbox" && !checked:
			continue
		case kind == "checkbox":
			value = "on"
		case node.Data == "textarea":
			value = Text(node)
		case node.Data == "select":
			value = chosen(node)
		case kind != "hidden":
			value = withoutBreaks.Replace(value)
		}
		fields.Add(name, postedBreaks.Replace(value))
	}
	return fields
}

func chosen(list *html.Node) string {
	var values []string
	for option := range list.Descendants() {
		if value, ok := Attribute(option, "value"); ok {
			if _, selected := Attribute(option, "selected"); selected {
				return value
			}
			values = append(values, value)
		}
	}
	return append(values, "")[0]
}
