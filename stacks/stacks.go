package stacks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"stackyard/config"
	"stackyard/config/typed"
	"stackyard/stacks/internal/backend"
	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/store"
)

// Stacks creates, shows and deletes stacks. Nothing here starts Pulumi.
type Stacks struct{ *core }

// NewStack is a request to create a stack.
type NewStack struct {
	Name    string            `json:"name" doc:"Up to 40 lower-case letters, digits and hyphens, a letter first."`
	Program string            `json:"program"`
	Target  string            `json:"target,omitempty" doc:"Unless set, the only target, or else the sandbox."`
	Inputs  Values            `json:"inputs,omitempty"`
	Owner   string            `json:"owner,omitempty" doc:"Unless set, the caller."`
	Labels  map[string]string `json:"labels,omitempty" doc:"For finding stacks. They are not put on cloud resources."`
}

// Stack is one instance of a program on a target.
type Stack struct {
	ID             string            `json:"id"`
	Name           string            `json:"name"`
	Program        string            `json:"program"`
	Target         string            `json:"target"`
	Project        string            `json:"project"`
	Sandbox        bool              `json:"sandbox" doc:"Its cloud is simulated."`
	Inputs         Values            `json:"inputs" doc:"With defaults written out and secrets masked."`
	Owner          string            `json:"owner"`
	Labels         map[string]string `json:"labels"`
	Status         model.StackStatus `json:"status" enum:"new,updating,deployed,destroying,destroyed,failed"`
	Revision       int64             `json:"revision" doc:"Counts the runs that began to write its state."`
	ProgramVersion int               `json:"program_version" doc:"The version last applied, or 0."`
	Outdated       bool              `json:"outdated" doc:"This build has a later version of the program."`
	Unavailable    string            `json:"unavailable,omitempty" doc:"Why it cannot run: its program or target is gone or has changed."`
	Resources      int               `json:"resource_count"`
	Drift          Drift             `json:"drift"`
	InDoubt        []model.Doubt     `json:"in_doubt" nullable:"false"`
	Hold           *model.Hold       `json:"hold"`
	Warnings       []Problem         `json:"warnings,omitempty" doc:"Remarks on the inputs, in the answer to a create."`
	CreatedAt      time.Time         `json:"created_at"`
	UpdatedAt      time.Time         `json:"updated_at"`
}

// Drift is the verdict of a stack's last drift check.
type Drift struct {
	Status    model.DriftStatus       `json:"status" enum:"clean,drifted,unknown"`
	CheckedAt *time.Time              `json:"checked_at"`
	RunID     string                  `json:"run_id,omitempty"`
	Resources []model.DriftedResource `json:"resources" nullable:"false"`
	Sandbox   bool                    `json:"sandbox"`
}

// Resource is a cloud resource in a stack's state.
type Resource struct {
	URN     string `json:"urn"`
	Name    string `json:"name" doc:"Its name in the program."`
	Type    string `json:"type"`
	ID      string `json:"id"`
	Sandbox bool   `json:"sandbox"`
}

// StackFilter selects stacks. An empty field matches all.
type StackFilter struct {
	Paging
	Program  string `query:"program"`
	Target   string `query:"target"`
	Owner    string `query:"owner"`
	Status   string `query:"status" enum:"new,updating,deployed,destroying,destroyed,failed"`
	Drift    string `query:"drift" enum:"clean,drifted,unknown"`
	Outdated bool   `query:"outdated" doc:"Only stacks last applied with an earlier version of their program."`
}

var (
	stackName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)
	labelKey  = regexp.MustCompile(`^[\pL\pN][\pL\pN._/-]{0,62}$`)
)

func checkName(problems *model.Problems, location, name string) {
	if !stackName.MatchString(name) {
		problems.Addf(location, "%s is not a valid name; use 1 to 40 lower-case letters, digits and hyphens, with a letter first and no hyphen last", typed.Quote(name))
	}
}

func checkLabels(problems *model.Problems, labels map[string]string) map[string]string {
	const maxLabels, maxValue = 32, 256
	if len(labels) > maxLabels {
		problems.Addf("body.labels", "has %d labels; the limit is %d", len(labels), maxLabels)
		return nil
	}
	checked := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !labelKey.MatchString(key) {
			problems.Addf("body.labels", "the key %s must be up to 63 letters, digits and . _ / -, with a letter or digit first", typed.Quote(key))
		} else {
			checked[key] = checkText(problems, "body.labels."+key, labels[key], maxValue)
		}
	}
	return checked
}

// Create records a stack. It deploys nothing.
func (s Stacks) Create(ctx context.Context, by Actor, request NewStack) (Stack, error) {
	stack, warnings, err := s.draft(by, request)
	if err != nil {
		return Stack{}, err
	}
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		made, err := tx.InsertStack(ctx, stack)
		if err == nil && !made {
			return model.Errorf(CodeConflict, "a stack named %s exists; choose another name", stack.Name)
		}
		return err
	})
	view := s.showStack(stack)
	view.Warnings = warnings
	return view, err
}

// draft checks a request, all of it at once, and returns the stack that it asks for.
func (s Stacks) draft(by Actor, request NewStack) (*model.Stack, []Problem, error) {
	const maxOwner = 254
	var problems model.Problems
	now := time.Now().UTC()
	checkName(&problems, "body.name", request.Name)
	stack := &model.Stack{
		ID: model.NewID(), Name: request.Name, Program: request.Program, CreatedAt: now, UpdatedAt: now,
		Owner:  cmp.Or(checkText(&problems, "body.owner", request.Owner, maxOwner), by.name),
		Labels: checkLabels(&problems, request.Labels),
		Status: model.StackNew, Drift: model.Drift{Status: model.DriftUnknown},
		Sealed: model.StackSecrets{Passphrase: rand.Text() + rand.Text(), Seed: rand.Text() + rand.Text()},
	}
	if !stackName.MatchString(stack.Name) {
		stack.Name = "stack" // so that the inputs are still checked, and not blamed for the name
	}
	target, err := s.target(request.Target)
	if err != nil {
		problems.Addf("body.target", "%v", err)
		target = config.Target{Project: "some-project", Region: "us-central1"}
	}
	stack.Target, stack.Placement = target.Name, s.placementOn(target)
	program, err := s.program(request.Program)
	if err == nil {
		err = checkAllowed(target, request.Program)
	}
	if err != nil {
		problems.Addf("body.program", "%v", err)
		return nil, nil, problems.Err()
	}
	inputs, err := prepare(program, stack, target, request.Inputs)
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == CodeInvalid {
		problems = append(problems, refusal.Problems...)
	} else if err != nil {
		return nil, nil, err
	}
	stack.Sealed.Inputs, stack.ShownInputs = inputs.stored, inputs.shown
	return stack, inputs.warnings, problems.Err()
}

// Get returns one stack.
func (s Stacks) Get(ctx context.Context, by Actor, name string) (Stack, error) {
	return s.shown(s.stackNamed(ctx, by, name))
}

// List returns stacks by name.
func (s Stacks) List(ctx context.Context, _ Actor, filter StackFilter) (Page[Stack], error) {
	want := store.StackFilter{
		Program: filter.Program, Target: filter.Target, Owner: filter.Owner, Status: filter.Status, Drift: filter.Drift,
		After: filter.Cursor, Limit: filter.size() + 1,
	}
	if filter.Outdated {
		want.OlderThan = map[string]int{}
		for name, program := range s.programs {
			want.OlderThan[name] = program.Info().Version
		}
	}
	rows, err := s.store.Stacks(ctx, want)
	return paginate(filter.Paging, rows, func(stack *model.Stack) string { return stack.Name }, s.showStack), err
}

// Resources lists a stack's cloud resources by URN, as of its last run.
func (s Stacks) Resources(ctx context.Context, by Actor, name string, paging Paging) (Page[Resource], error) {
	stack, err := s.stackNamed(ctx, by, name)
	if err != nil {
		return Page[Resource]{}, err
	}
	var all []Resource
	for _, r := range stack.Resources {
		all = append(all, Resource{r.URN, model.NameOf(r.URN), r.Type, r.ID, simulated(stack)})
	}
	// A URN can be long, and can appear twice while a replaced resource awaits deletion.
	cursor := func(r Resource) string { return r.Name[:min(len(r.Name), 100)] + "~" + hashToken(r.URN + r.ID)[:12] }
	slices.SortFunc(all, func(a, b Resource) int { return strings.Compare(cursor(a), cursor(b)) })
	return paginateSorted(paging, all, cursor), nil
}

// Delete removes a stack that has nothing left in the cloud, with its history and its state.
func (s Stacks) Delete(ctx context.Context, by Actor, name string) error {
	stack, err := s.stackNamed(ctx, by, name)
	if err != nil {
		return err
	}
	inState := 0
	if stack.Placement.Backend == s.backendName() {
		// Someone may have used the stock CLI on it, so the state has the last word.
		state, err := s.backend.State(ctx, refOf(stack))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		inState = len(state.Resources)
	}
	return s.change(ctx, stack.ID, func(ch *change) error {
		open, err := ch.tx.OpenRuns(ctx, stack.ID)
		switch count := max(inState, len(ch.stack.Resources)); {
		case err != nil:
			return err
		case len(open) > 0:
			return model.Errorf(CodeConflict, "run %s of stack %s is %s; let it end or cancel it first", open[0].ID, name, open[0].Status)
		case count > 0:
			return model.Errorf(CodeConflict, "stack %s still has %d resources; destroy it first", name, count)
		case len(ch.stack.InDoubt) > 0:
			return model.Errorf(CodeConflict, "stack %s has resources in doubt; adopt or forget them first", name)
		case ch.stack.Hold != nil:
			return ch.stack.CheckNotHeld()
		}
		if stack.Placement.Backend == s.backendName() {
			if _, err := s.queue.InsertTx(ctx, ch.tx.SQL, purgeJob{refOf(stack)}, nil); err != nil {
				return err
			}
		}
		return ch.tx.DeleteStack(ctx, stack.ID)
	})
}

// Hold stops changes to a stack's cloud resources. An apply that has begun goes on.
func (s Stacks) Hold(ctx context.Context, by Actor, name, reason string) (Stack, error) {
	var problems model.Problems
	if reason = checkText(&problems, "body.reason", reason, maxComment); reason == "" {
		problems.Addf("body.reason", "say why, for whoever finds the stack on hold")
	}
	if err := problems.Err(); err != nil {
		return Stack{}, err
	}
	return s.shown(s.changeNamed(ctx, by, name, func(ch *change) error {
		ch.stack.Hold = &model.Hold{By: by.name, Reason: reason, At: ch.now}
		return nil
	}))
}

// Release ends a hold, if there is one, and lets queued applies start.
func (s Stacks) Release(ctx context.Context, by Actor, name string) (Stack, error) {
	return s.shown(s.changeNamed(ctx, by, name, func(ch *change) error {
		ch.stack.Hold = nil
		return nil
	}))
}

func (c *core) shown(stack *model.Stack, err error) (Stack, error) {
	if err != nil {
		return Stack{}, err
	}
	return c.showStack(stack), nil
}

func (c *core) showStack(s *model.Stack) Stack {
	view := Stack{
		ID: s.ID, Name: s.Name, Program: s.Program, Target: s.Target, Project: s.Placement.Project, Sandbox: simulated(s),
		Inputs: s.ShownInputs, Owner: s.Owner, Labels: map[string]string{}, Status: s.Status, Revision: s.Revision,
		ProgramVersion: s.ProgramVersion, Resources: len(s.Resources), InDoubt: append([]model.Doubt{}, s.InDoubt...),
		Hold: s.Hold, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
		Drift: Drift{s.Drift.Status, optional(s.Drift.CheckedAt), s.Drift.RunID, append([]model.DriftedResource{}, s.Drift.Resources...), simulated(s)},
	}
	maps.Copy(view.Labels, s.Labels)
	program, err := c.programOf(s)
	view.Outdated = err == nil && s.ProgramVersion > 0 && s.ProgramVersion < program.Info().Version
	if _, targetErr := c.targetOf(s); targetErr != nil || err != nil {
		view.Unavailable = cmp.Or(targetErr, err).Error()
	}
	return view
}

func simulated(stack *model.Stack) bool { return stack.Placement.Mode == config.ModeSandbox }

func refOf(stack *model.Stack) backend.Ref {
	return backend.Ref{Project: stack.Program, Stack: stack.PulumiName()}
}

func optional(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
