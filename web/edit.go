package web

import (
	"encoding/json"
	"maps"
	"slices"

	"stackyard/stacks"
	"stackyard/web/internal/command"
	"stackyard/web/internal/form"
	"stackyard/web/internal/words"
)

// conflict is what someone else has done to a stack since its form was opened.
type conflict struct {
	Run     *stacks.Run
	Changes []words.Difference
}

func (v *visit) editStack() error {
	stack, err := v.Stacks.Editable(v.ctx, v.by, v.r.PathValue("stack"))
	if err != nil {
		return err
	}
	e, opened, err := v.editorOf(stack)
	if err != nil {
		return err
	}
	spec := form.Group("", form.FromSchema("inputs", e.Program.InputSchema))
	submitting := v.fill(&e, spec, map[string]any{"inputs": opened})
	if err := v.noticeConflict(&e); err != nil {
		return err
	}
	var request stacks.NewRun
	err = convert(e.Form.Values(), &request)
	var rehearsal stacks.Rehearsal
	switch {
	case err != nil:
	case submitting && e.Conflict == nil && len(e.Form.Invalid()) == 0:
		err = v.start(stack.Name, stacks.NewRun{Kind: "up", Inputs: request.Inputs, ReplaceInputs: true, Review: true, Revision: &stack.Revision})
		if err == nil {
			return nil
		}
	default:
		rehearsal, err = v.Stacks.RehearseInputs(v.ctx, v.by, stack.Name, request.Inputs)
	}
	if submitting && e.Conflict != nil {
		e.Focus = "conflict"
	}
	e.Scripts = command.Update(stack.Name, inputsIn(e.Form.Masked()))
	return v.showEditor(e, rehearsal, err, submitting)
}

func inputsIn(values map[string]any) stacks.Values {
	inputs, _ := values["inputs"].(map[string]any)
	return inputs
}

// editorOf also returns the inputs to start from: the stack's, or those of the run that the address names.
func (v *visit) editorOf(stack stacks.Stack) (editor, map[string]any, error) {
	program, err := v.Catalog.Program(v.ctx, v.by, stack.Program)
	e := editor{
		screen:  screen{Title: "Edit " + stack.Name, Section: "stacks", Crumbs: crumbsOf(stack.Name)},
		Program: v.offeringOf(program), Stack: &stack, Base: words.JSON(stack.Inputs, ""), Back: pathOf(stack.Name),
	}
	if err != nil || v.query("from") == "" {
		return e, stack.Inputs, err
	}
	run, err := v.Runs.Get(v.ctx, v.by, v.query("from"), 0)
	if err != nil || run.Stack != stack.Name || run.Inputs == nil || run.ProgramVersion != 0 && run.ProgramVersion != program.Version {
		return e, stack.Inputs, err
	}
	e.FromRun = &run
	return e, run.Inputs, nil
}

// noticeConflict compares the stack with what the form was opened on. If the person asks, it merges the two.
func (v *visit) noticeConflict(e *editor) error {
	if !v.posted() {
		return nil
	}
	var base map[string]any
	if json.Unmarshal([]byte(v.r.PostFormValue("base")), &base) != nil {
		return refusal(stacks.CodeInvalid, "the form is damaged; open it again")
	}
	changes := words.Differences(base, e.Stack.Inputs)
	if len(changes) == 0 {
		return nil
	}
	if v.r.PostFormValue("do") == doMerge && len(e.Form.Invalid()) == 0 {
		e.Form = form.Fill(e.Form.Spec, map[string]any{"inputs": merge(base, map[string]any(inputsIn(e.Form.Masked())), e.Stack.Inputs)})
		return nil
	}
	e.Base, e.Conflict = v.r.PostFormValue("base"), &conflict{Changes: changes}
	runs, err := v.Runs.List(v.ctx, v.by, e.Stack.Name, stacks.Paging{Limit: pageSize})
	for _, run := range runs.Items {
		if run.Kind == "up" && len(words.Differences(run.Inputs, e.Stack.Inputs)) == 0 {
			e.Conflict.Run = &run
			break
		}
	}
	return err
}

// merge takes their value wherever mine is still the one that we both started from.
func merge(base, mine, theirs any) any {
	if words.JSON(base, "") == words.JSON(mine, "") {
		return theirs
	}
	baseFields, _ := base.(map[string]any)
	myFields, _ := mine.(map[string]any)
	theirFields, _ := theirs.(map[string]any)
	if myFields == nil || theirFields == nil || myFields["$from"] != nil || theirFields["$from"] != nil {
		return mine
	}
	merged := map[string]any{}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(myFields)), maps.Keys(theirFields)) {
		if value := merge(baseFields[key], myFields[key], theirFields[key]); value != nil {
			merged[key] = value
		}
	}
	return merged
}
