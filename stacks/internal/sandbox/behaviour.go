package sandbox

import (
	"slices"
	"strings"
)

// Behaviour is how the real provider treats one resource type. A type without one is
// stored as given, named by its `name`, and replaced when its name, project or place changes.
//
// Strings in Outputs and Owner are gcptype templates. Besides the resource's properties, and
// the provider's {project} and {region}, they can use {#id}, {#number} (of the project),
// {#hash} (ten characters fixed by the id), {#uid}, {#now} and {#serial} (1 for an owner's first child).
type Behaviour struct {
	// Replace lists the property paths that force replacement, with all below them. List indexes are left out.
	Replace []string
	// InPlace, if not nil, lists the only paths that do not force replacement.
	InPlace []string
	// Outputs are set by the server at creation, unless an input of that name is given.
	Outputs map[string]any
	// Moving are top-level strings that the server changes on every read.
	Moving []string
	// Secret are top-level properties that the provider always marks secret.
	Secret []string
	// Labels names the input that the provider's default labels join.
	Labels string
	// Protected means that deletionProtection is on unless the input turns it off.
	Protected bool
	// Shared means that creating one that exists succeeds, as with an IAM member.
	Shared bool
	// CreateFirst means that a replacement is made before the old one goes, since the server names it.
	CreateFirst bool
	// Owner is the id of the resource whose deletion takes this one with it.
	Owner string
}

// BehaviourOf returns the behaviour of a type token, and whether the type has one of its own.
func BehaviourOf(token string) (Behaviour, bool) {
	if b, ok := behaviours[token]; ok {
		return b, true
	}
	return Behaviour{Replace: []string{"name", "project", "location", "region", "zone"}, Moving: []string{"etag"}}, false
}

// Replaces says whether a change at a dotted path, written without list indexes, forces replacement.
func (b Behaviour) Replaces(path string) bool {
	covers := func(outer string) bool { return path == outer || strings.HasPrefix(path, outer+".") }
	if b.InPlace != nil {
		return path != "deletionPolicy" && !slices.ContainsFunc(b.InPlace, covers)
	}
	return slices.ContainsFunc(b.Replace, covers)
}
