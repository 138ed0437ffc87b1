package store

import (
	"context"
	"strings"
)

// namesVersion is the name in meta of a value that changes with each new stack. A deleted one's name may linger, and finds nothing.
const namesVersion = "names_version"

// allNames keeps all stacks' names in memory, since no index finds a part of one.
func (q Queries) allNames(ctx context.Context) ([]string, error) {
	// The version first, so that the names are never older than it.
	version, err := q.meta(ctx, namesVersion)
	if err != nil {
		return nil, err
	}
	if names, found := q.names.get(namesVersion, version); found && version != "" {
		return names, nil
	}
	names, err := all(ctx, q, scanValue[string], `SELECT name FROM stacks`)
	if err == nil {
		q.names.put(namesVersion, version, names, 0) // its only entry
	}
	return names, err
}

// matchNames keeps the stacks with a text in their name. Where many have it, reading in order fills a page soon enough.
func (q Queries) matchNames(ctx context.Context, f *filter, part string) error {
	const mostListed = 256
	names, err := q.allNames(ctx)
	var found []string
	for _, name := range names {
		if strings.Contains(name, part) {
			found = append(found, name)
		}
	}
	if len(found) > mostListed {
		f.conditions = append(f.conditions, "replace(name, "+f.param(part)+", '') <> name")
		return err
	}
	// Padded to a power of four, so that there are few statements to keep compiled. No stack has an empty name.
	size := 4
	for size < len(found) {
		size *= 4
	}
	found = append(found, make([]string, size-len(found))...)
	for i, name := range found {
		found[i] = f.param(name)
	}
	f.conditions = append(f.conditions, "name IN ("+strings.Join(found, ", ")+")")
	return err
}
