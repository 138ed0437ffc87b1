package engine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"stackyard/stacks/internal/gcptype"
	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/property"
)

// maxLogEvents bounds the log lines of one operation. Steps are never dropped.
const maxLogEvents = 2000

// translator turns the engine's events into the run's, for cloud resources only.
type translator struct {
	action   Action
	project  string
	scrubber *scrubber
	send     func(Report)

	logged int
	errors []model.Event
	// adoptIDs has the id that would adopt each resource whose create began, by URN.
	adoptIDs map[string]string
}

func (t *translator) translate(event apitype.EngineEvent) {
	switch {
	case event.DiagnosticEvent != nil:
		t.diagnostic(event.DiagnosticEvent)
	case event.ResourcePreEvent != nil:
		// What an import finds is known only at its end.
		if metadata := event.ResourcePreEvent.Metadata; !t.action.previews() {
			t.step(metadata, model.StepStarted)
		} else if metadata.Op != apitype.OpImport {
			t.step(metadata, model.StepPlanned)
		}
	case event.ResOutputsEvent != nil:
		switch metadata := event.ResOutputsEvent.Metadata; {
		case metadata.Op == apitype.OpRefresh || t.action == Refresh:
			t.read(metadata)
		case !t.action.previews():
			t.step(metadata, model.StepDone)
		case metadata.Op == apitype.OpImport:
			t.step(metadata, model.StepPlanned)
		}
	case event.ResOpFailedEvent != nil:
		metadata, status := event.ResOpFailedEvent.Metadata, model.StepFailed
		if slices.ContainsFunc(t.errors, func(e model.Event) bool { return e.URN == metadata.URN && outcomeUnknown.MatchString(e.Message) }) {
			status = model.StepLost
		}
		t.step(metadata, status)
	}
}

func (t *translator) emit(event model.Event) {
	event.At = time.Now().UTC()
	t.send(Report{Event: &event})
}

func (t *translator) diagnostic(diagnostic *apitype.DiagnosticEvent) {
	level, _, _ := strings.Cut(diagnostic.Severity, "#")
	event := model.Event{Type: model.EventLog, Level: level, Message: t.scrubber.clean(diagnostic.Message)}
	if level == "debug" || diagnostic.Ephemeral || event.Message == "" {
		return
	}
	if urn := resource.URN(diagnostic.URN); urn.IsValid() && model.IsCloudType(string(urn.Type())) {
		event.URN = diagnostic.URN
	}
	if level == "error" && len(t.errors) < maxLogEvents {
		t.errors = append(t.errors, event)
	}
	if t.logged++; t.logged <= maxLogEvents {
		t.emit(event)
	} else if t.logged == maxLogEvents+1 {
		t.emit(model.Event{Type: model.EventLog, Level: "warning", Message: "the log has reached its limit; later lines are left out"})
	}
}

func managed(metadata apitype.StepEventMetadata) bool {
	state := metadata.New
	if state == nil {
		state = metadata.Old
	}
	return state != nil && state.Custom && !state.External && model.IsCloudType(metadata.Type)
}

func (t *translator) step(metadata apitype.StepEventMetadata, status model.StepStatus) {
	step := model.Step{Op: model.Op(metadata.Op), URN: metadata.URN, Type: metadata.Type, Status: status, Properties: []model.Property{}}
	// A plan shows a replacement as one step, and an apply as its two halves.
	shown := []model.Op{model.OpCreateReplacement, model.OpDeleteReplaced}
	if t.action.previews() {
		shown = []model.Op{model.OpReplace}
	}
	shown = append(shown, model.OpSame, model.OpCreate, model.OpUpdate, model.OpDelete, model.OpImport)
	if !managed(metadata) || !slices.Contains(shown, step.Op) || step.Op == model.OpSame && status == model.StepStarted {
		return
	}
	if metadata.Old != nil && !step.Op.Creates() {
		step.ID = metadata.Old.ID
	}
	if metadata.New != nil && metadata.New.ID != "" {
		step.ID = metadata.New.ID
	}
	if step.Op.Creates() {
		step.AdoptID = gcptype.ImportID(step.Type, t.project, property.Known(metadata.New.Inputs))
		if t.adoptIDs == nil {
			t.adoptIDs = map[string]string{}
		}
		t.adoptIDs[step.URN] = step.AdoptID
	}
	if status == model.StepPlanned || status == model.StepStarted {
		step.Properties = properties(metadata)
	}
	t.emit(model.Event{Type: model.EventStep, Step: &step})
}

// read reports what a refresh found, from the recorded inputs to the cloud's values.
func (t *translator) read(metadata apitype.StepEventMetadata) {
	if !managed(metadata) || metadata.Old == nil {
		return
	}
	step := model.Step{Op: model.OpDelete, URN: metadata.URN, Type: metadata.Type, ID: metadata.Old.ID, Status: model.StepDone, Properties: []model.Property{}}
	if metadata.New != nil && metadata.Op != apitype.OpDelete {
		step.Op = model.OpSame
		if step.Properties = namedProperties(metadata, metadata.Old.Inputs, metadata.New.Outputs); len(step.Properties) > 0 {
			step.Op = model.OpUpdate
		}
	}
	if step.Op != model.OpSame || t.action == Refresh {
		t.emit(model.Event{Type: model.EventRead, Step: &step})
	}
}

// properties lists what a step sets, changes or removes.
func properties(metadata apitype.StepEventMetadata) []model.Property {
	list := []model.Property{}
	var changes []property.Change
	switch metadata.Op {
	case apitype.OpCreate:
		changes = property.Leaves(metadata.New.Inputs)
	case apitype.OpDelete:
		for _, leaf := range property.Leaves(metadata.Old.Inputs) {
			changes = append(changes, property.Change{Path: leaf.Path, Old: leaf.New})
		}
	case apitype.OpUpdate, apitype.OpReplace, apitype.OpCreateReplacement:
		if metadata.Old == nil || metadata.New == nil {
			break
		}
		if list = namedProperties(metadata, metadata.Old.Outputs, metadata.New.Inputs); len(list) == 0 {
			changes = property.Diff(metadata.Old.Inputs, metadata.New.Inputs)
		}
	}
	for _, change := range changes {
		list = append(list, model.Property{Path: change.Path.String(), Old: property.Mask(change.Old), New: property.Mask(change.New)})
	}
	return list
}

// namedProperties looks up the paths that the provider says differ. Some providers name only top-level keys.
func namedProperties(metadata apitype.StepEventMetadata, old, updated map[string]any) []model.Property {
	paths := slices.Collect(maps.Keys(metadata.DetailedDiff))
	if len(paths) == 0 {
		paths = slices.Clone(metadata.Diffs)
	}
	slices.Sort(paths)
	list := []model.Property{}
	for _, text := range slices.Compact(paths) {
		path := property.Path{text}
		if parsed, err := resource.ParsePropertyPath(text); err == nil && len(parsed) > 0 {
			path = property.Path(parsed)
		}
		before, after := path.In(old), path.In(updated)
		if before == nil && metadata.DetailedDiff[text].InputDiff {
			before = path.In(metadata.Old.Inputs)
		}
		list = append(list, model.Property{
			Path: text,
			// A value that is secret on one side is not shown on the other.
			Old:      property.Mask(property.KeepSecret(property.Rewrite(before, same), after)),
			New:      property.Mask(property.KeepSecret(property.Rewrite(after, same), before)),
			Replaces: strings.HasSuffix(string(metadata.DetailedDiff[text].Kind), "-replace") || slices.Contains(metadata.Keys, text),
		})
	}
	return list
}

func same(leaf any) any { return leaf }
