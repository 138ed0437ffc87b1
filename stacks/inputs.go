package stacks

import (
	"context"
	"maps"
	"slices"
	"strings"

	"stackyard/config"
	"stackyard/programs"
	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/store"
)

// prepared are inputs that have passed their program's checks.
type prepared struct {
	stored   model.Inputs
	shown    map[string]any
	warnings []Problem
}

func prepare(program *programs.Program, stack *model.Stack, target config.Target, values map[string]any) (prepared, error) {
	env := programs.Env{Stack: stack.Name, Project: target.Project, Region: target.Region, Seed: programs.NewSecret(stack.Sealed.Seed)}
	result, err := program.Prepare(env, values)
	if err != nil {
		return prepared{}, err
	}
	locate := func(found []programs.Problem) (located model.Problems) {
		for _, problem := range found {
			located.Addf(strings.TrimSuffix("body.inputs."+problem.Path, "."), "%s", problem.Message)
		}
		return located
	}
	stored := model.Inputs{Values: result.Inputs, Version: program.Info().Version}
	return prepared{stored, result.Shown, locate(result.Warnings)}, locate(result.Errors).Err()
}

// job is a run with all that it needs, checked against the stack as it is now.
type job struct {
	target config.Target
	// program is nil for a refresh or a destroy whose program is gone.
	program *programs.Program
	inputs  prepared
}

// resolve checks a run. It is called when the run is requested and again when it starts, since the stack changes in between.
func (c *core) resolve(ctx context.Context, db store.Queries, stack *model.Stack, run *model.Run) (job, error) {
	target, err := c.targetOf(stack)
	if err != nil {
		return job{}, err
	}
	program, err := c.programOf(stack)
	resolved := job{target: target, program: program}
	if run.Kind == model.Destroy {
		return resolved, checkUnprotected(program, stack)
	}
	if run.Kind == model.Refresh {
		return resolved, nil
	}
	if err == nil && run.Kind == model.Up {
		err = checkAllowed(target, stack.Program)
	}
	if err == nil {
		err = checkAdoptable(ctx, db, stack, run.Adopt)
	}
	if err != nil {
		return job{}, err
	}
	values, err := merge(program, stack, run)
	if err == nil {
		resolved.inputs, err = prepare(program, stack, target, values)
	}
	return resolved, err
}

// merge applies a run's patch to the stack's inputs, and brings the result to the program's version.
func merge(program *programs.Program, stack *model.Stack, run *model.Run) (map[string]any, error) {
	stored, patch, latest := stack.Sealed.Inputs, run.Sealed.Patch, program.Info().Version
	if patch.Version > latest {
		return nil, model.Errorf(CodeConflict, "the run's inputs are for version %d of %s and this build has %d; run the newer build", patch.Version, stack.Program, latest)
	}
	values, version := map[string]any{}, patch.Version
	if !run.ReplaceInputs {
		// A patch is written in the words of the version that took the request.
		values, version = model.Clone(stored.Values), max(stored.Version, patch.Version)
		if err := program.Migrate(values, stored.Version, version); err != nil {
			return nil, err
		}
	}
	values = model.Merge(values, patch.Values)
	model.Unmask(values, stack.ShownInputs, stored.Values)
	return values, program.Migrate(values, version, latest)
}

func checkUnprotected(program *programs.Program, stack *model.Stack) error {
	if program == nil || len(stack.Resources) == 0 {
		return nil
	}
	values := model.Clone(stack.Sealed.Inputs.Values)
	if err := program.Migrate(values, stack.Sealed.Inputs.Version, program.Info().Version); err != nil {
		return err
	}
	for _, name := range program.Schema().Order {
		if program.Schema().Properties[name].Protects && values[name] == any(true) {
			return model.Errorf(CodeConflict, "stack %s is protected from deletion; set its input %s to false with an up, then destroy it", stack.Name, name)
		}
	}
	return nil
}

func checkAdoptable(ctx context.Context, db store.Queries, stack *model.Stack, adopt map[string]string) error {
	for _, word := range slices.Sorted(maps.Keys(adopt)) {
		for _, resource := range stack.Resources {
			// Pulumi would delete the one in the state to make room.
			if model.Names(word, resource.URN) && resource.ID != adopt[word] {
				return model.Errorf(CodeConflict, "stack %s already manages %s as %s, so it cannot adopt another in its place", stack.Name, resource.ID, word)
			}
		}
		if err := checkUnowned(ctx, db, stack, "", adopt[word]); err != nil {
			return err
		}
	}
	return nil
}

func checkUnowned(ctx context.Context, db store.Queries, stack *model.Stack, resourceType, id string) error {
	owners, err := db.Owners(ctx, stack.Placement.Scope(), resourceType, id)
	if owners = slices.DeleteFunc(owners, func(name string) bool { return name == stack.Name }); len(owners) > 0 {
		return model.Errorf(CodeConflict, "%s belongs to stack %s, so it cannot be adopted; give this stack's resource another name", id, owners[0])
	}
	return err
}

// secretsOf lists every secret that an operation on the stack could repeat, old ones included.
func secretsOf(stack *model.Stack, inputs prepared) []string {
	secrets := slices.Concat(
		model.SecretsIn(inputs.shown, inputs.stored.Values),
		model.SecretsIn(stack.ShownInputs, stack.Sealed.Inputs.Values),
		model.SecretsIn(stack.ShownInputs, stack.Sealed.GoodInputs.Values),
	)
	for _, output := range stack.Sealed.Outputs {
		if output.Secret {
			secrets = append(secrets, model.SecretsIn(model.Masked, output.Value)...)
		}
	}
	return secrets
}
