package model

import (
	"slices"
	"strings"
	"time"
)

// DriftStatus is the verdict of the last drift check.
type DriftStatus string

// The verdicts. Unknown covers both a stack that was never checked and a check that failed.
const (
	DriftClean   DriftStatus = "clean"
	Drifted      DriftStatus = "drifted"
	DriftUnknown DriftStatus = "unknown"
)

// Drift is how the cloud differs from what was applied.
type Drift struct {
	Status    DriftStatus       `json:"status" enum:"clean,drifted,unknown"`
	CheckedAt time.Time         `json:"checked_at,omitzero"`
	RunID     string            `json:"run_id,omitempty"`
	Resources []DriftedResource `json:"resources"`
}

// DriftedResource is one resource that someone changed or deleted outside Stackyard.
type DriftedResource struct {
	URN        string            `json:"urn"`
	Type       string            `json:"type"`
	Change     string            `json:"change" enum:"changed,deleted"`
	Since      time.Time         `json:"since" doc:"When a run first saw it."`
	Properties []DriftedProperty `json:"properties"`
}

// DriftedProperty is one value that differs.
type DriftedProperty struct {
	Path     string `json:"path"`
	Expected any    `json:"expected"`
	Actual   any    `json:"actual"`
}

// Suspect is what refreshes have said about a resource since the last successful up.
// It is kept because a refresh that writes state erases its own evidence.
type Suspect struct {
	Paths   []string  `json:"paths,omitempty"`
	Deleted bool      `json:"deleted,omitempty"`
	Since   time.Time `json:"since"`
}

// Observe notes what a run's refresh found.
func (s *Stack) Observe(reads []Step, now time.Time) {
	for _, read := range reads {
		if read.Op == OpSame {
			continue
		}
		suspect, known := s.Suspects[read.URN]
		if !known {
			suspect.Since = now
		}
		suspect.Deleted = suspect.Deleted || read.Op == OpDelete
		for _, property := range read.Properties {
			if !slices.Contains(suspect.Paths, property.Path) {
				suspect.Paths = append(suspect.Paths, property.Path)
			}
		}
		if s.Suspects == nil {
			s.Suspects = map[string]Suspect{}
		}
		s.Suspects[read.URN] = suspect
	}
}

// RecordCheck writes the verdict of a finished drift check. Drift is what a refresh has named and
// the program would still change; the program's other steps are pending changes, such as a new version.
func (s *Stack) RecordCheck(check *Run) {
	if check.Status == Cancelled {
		return
	}
	s.Drift = Drift{Status: DriftUnknown, CheckedAt: check.FinishedAt, RunID: check.ID}
	if check.Status != Succeeded {
		return
	}
	s.Drift.Status = DriftClean
	remaining := map[string]Suspect{}
	for _, step := range check.Steps {
		suspect := s.Suspects[step.URN]
		found := DriftedResource{URN: step.URN, Type: step.Type, Change: "changed", Since: suspect.Since, Properties: []DriftedProperty{}}
		still := Suspect{Since: suspect.Since, Deleted: step.Op == OpCreate && suspect.Deleted}
		if still.Deleted {
			found.Change = "deleted"
		}
		for _, property := range step.Properties {
			named := slices.ContainsFunc(suspect.Paths, func(path string) bool { return overlap(path, property.Path) })
			if named && (step.Op == OpUpdate || step.Op == OpReplace) {
				found.Properties = append(found.Properties, DriftedProperty{property.Path, property.New, property.Old})
				still.Paths = append(still.Paths, property.Path)
			}
		}
		if still.Deleted || len(still.Paths) > 0 {
			s.Drift.Status, s.Drift.Resources = Drifted, append(s.Drift.Resources, found)
			remaining[step.URN] = still
		}
	}
	s.Suspects = remaining
}

// overlap says whether two property paths are the same, or one lies inside the other.
func overlap(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	rest, ok := strings.CutPrefix(a, b)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
