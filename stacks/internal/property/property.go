// Package property works on resource properties in Pulumi's wire form: JSON values in which
// a marked object stands for a secret, and a marked string for a value that is not known yet.
package property

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"stackyard/stacks/internal/model"
)

const (
	signatureKey    = "4dabf18193072939515e22adb298388d"
	secretSignature = "1b47061264138c4ac30d75fd1eb44270"

	// UnknownString is the wire form of a string that is known only after an apply.
	UnknownString = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
)

// The wire forms of unknown booleans, numbers, strings, lists and objects.
var unknowns = []string{
	"1c4a061d-8072-4f0a-a4cb-0ff528b18fe7", "3eeb2bf0-c639-47a8-9e75-3b44932eb421", UnknownString,
	"6a19a0b0-7e62-4c92-b797-7f8e31da9cc2", "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
}

// Secret marks a value as secret.
func Secret(value any) any {
	return map[string]any{signatureKey: secretSignature, "value": Reveal(value)}
}

// IsSecret says whether the value itself, not something inside it, is marked secret.
func IsSecret(value any) bool {
	fields, _ := value.(map[string]any)
	return fields[signatureKey] == any(secretSignature)
}

// Reveal returns a copy with every secret mark removed.
func Reveal(value any) any {
	return Rewrite(value, func(leaf any) any {
		if fields, _ := leaf.(map[string]any); IsSecret(leaf) {
			return Reveal(fields["value"])
		}
		return leaf
	})
}

// Mask returns a copy that is safe to show.
func Mask(value any) any {
	return Rewrite(value, func(leaf any) any {
		if IsSecret(leaf) {
			return model.Masked
		}
		if text, ok := leaf.(string); ok && slices.Contains(unknowns, text) {
			return model.Unknown
		}
		return leaf
	})
}

// Known returns a copy of an object without the values that are secret or unknown.
func Known(object map[string]any) map[string]any {
	known, _ := Rewrite(object, func(leaf any) any {
		if text, _ := leaf.(string); IsSecret(leaf) || slices.Contains(unknowns, text) {
			return nil
		}
		return leaf
	}).(map[string]any)
	return known
}

// Rewrite copies a value, passing each scalar and each secret through leaf.
func Rewrite(value any, leaf func(any) any) any {
	switch inner := value.(type) {
	case map[string]any:
		if IsSecret(value) {
			break
		}
		copied := make(map[string]any, len(inner))
		for key, field := range inner {
			copied[key] = Rewrite(field, leaf)
		}
		return copied
	case []any:
		copied := make([]any, len(inner))
		for i, item := range inner {
			copied[i] = Rewrite(item, leaf)
		}
		return copied
	}
	return leaf(value)
}

// KeepSecret returns value with a secret mark wherever `like` has one.
func KeepSecret(value, like any) any {
	if IsSecret(like) && value != nil {
		return Secret(value)
	}
	if IsSecret(value) {
		return value
	}
	switch inner := value.(type) {
	case map[string]any:
		for key := range inner {
			inner[key] = KeepSecret(inner[key], Path{key}.In(like))
		}
	case []any:
		for i := range inner {
			inner[i] = KeepSecret(inner[i], Path{i}.In(like))
		}
	}
	return value
}

// Path leads to a value inside another. Each element is a string key or an int index.
type Path []any

var plainKey = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// String writes the path as Pulumi does, such as `limits["nvidia.com/gpu"]`.
func (p Path) String() string {
	var text strings.Builder
	for _, element := range p {
		switch element := element.(type) {
		case int:
			text.WriteString("[" + strconv.Itoa(element) + "]")
		case string:
			if plainKey.MatchString(element) {
				text.WriteString("." + element)
			} else {
				text.WriteString(`["` + strings.ReplaceAll(element, `"`, `\"`) + `"]`)
			}
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Keys joins the path's keys with dots and leaves out its indexes.
func (p Path) Keys() string {
	var keys []string
	for _, element := range p {
		if key, ok := element.(string); ok {
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, ".")
}

// In returns the value at the path, or nil. A path into a secret gives the whole secret.
func (p Path) In(value any) any {
	for _, element := range p {
		if IsSecret(value) {
			return value
		}
		switch element := element.(type) {
		case string:
			fields, _ := value.(map[string]any)
			value = fields[element]
		case int:
			items, _ := value.([]any)
			if value = nil; element >= 0 && element < len(items) {
				value = items[element]
			}
		}
	}
	return value
}

// Change is one difference between two values. An absent side is nil.
type Change struct {
	Path     Path
	Old, New any
}

// Diff lists the differences in order. Like the gcp provider, it takes an empty list or object for an absent one.
func Diff(old, updated any) []Change { return diff(nil, old, updated, false) }

// Leaves lists every scalar and secret in a value, as additions.
func Leaves(value any) []Change { return diff(nil, nil, value, true) }

func diff(at Path, old, updated any, expand bool) (changes []Change) {
	oldFields, wasObject := old.(map[string]any)
	newFields, isObject := updated.(map[string]any)
	oldItems, wasList := old.([]any)
	newItems, isList := updated.([]any)
	secret := IsSecret(old) || IsSecret(updated)
	switch {
	case !secret && isObject && (wasObject || expand && len(newFields) > 0):
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if !strings.HasPrefix(key, "__") { // Pulumi's own bookkeeping
				changes = append(changes, diff(append(slices.Clip(at), key), oldFields[key], newFields[key], expand)...)
			}
		}
	case isList && (wasList || expand):
		for i := range max(len(oldItems), len(newItems)) {
			changes = append(changes, diff(append(slices.Clip(at), i), Path{i}.In(old), Path{i}.In(updated), expand)...)
		}
	case !reflect.DeepEqual(Reveal(old), Reveal(updated)) || expand && secret:
		if !empty(old) || !empty(updated) {
			changes = []Change{{at, old, updated}}
		}
	}
	return changes
}

func empty(value any) bool {
	fields, isObject := value.(map[string]any)
	items, isList := value.([]any)
	return value == nil || isObject && len(fields) == 0 || isList && len(items) == 0
}
