package stacks

import (
	"context"
	"slices"
	"strings"
	"time"

	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/sender"
)

// debounce is the least time between two checks of a stack that events ask for.
const debounce = 5 * time.Second

// deliverAuditEntry checks the stack whose resource an audit log entry names. A trial only finds it.
func (c *core) deliverAuditEntry(ctx context.Context, a *arrival, trial bool) error {
	if a.Outcome != model.Accepted {
		return nil
	}
	target, err := c.target(a.hook.Target)
	if err != nil {
		a.end(model.Invalid, "%v", err)
		return nil
	}
	change, needless := a.event.Change(target.Project, append([]string{target.Impersonate}, a.hook.IgnoreAccounts...))
	if a.Author = change.By; needless != "" {
		a.end(model.Ignored, "%s", needless)
		return nil
	}
	for _, id := range slices.Concat(change.IDs, change.Parents) {
		owners, err := c.store.Owners(ctx, "", id)
		if err != nil {
			return err
		}
		owners = slices.DeleteFunc(owners, func(owner *model.Stack) bool { return owner.Target != target.Name })
		for _, owner := range owners {
			if a.Reason = "it asks for a drift check of " + owner.Name; !trial {
				if a.RunID, err = c.checkAfterEdit(ctx, owner.ID, id, change, model.Origin{Hook: a.hook.Name, Delivery: a.ID}); err != nil {
					return err
				}
			}
		}
		if len(owners) > 0 {
			return nil
		}
	}
	a.end(model.Ignored, "no stack of the target %s owns the resource that it names", target.Name)
	return nil
}

// reportSandboxEdit feeds a hand edit in the sandbox to the targets that ask for it, as an audit log would.
func (c *core) reportSandboxEdit(ctx context.Context, by Actor, call string, resource *model.SandboxResource) error {
	owners, err := c.store.Owners(ctx, resource.Type, resource.ID)
	for _, owner := range owners {
		if target, _ := c.targetOf(owner); target.DriftOnEdit && owner.Placement.Scope() == resource.Scope {
			change := sender.Change{Edit: model.Edit{By: by.Name(), Call: call, At: time.Now().UTC()}}
			if _, err := c.checkAfterEdit(ctx, owner.ID, resource.ID, change, model.Origin{}); err != nil {
				return err
			}
		}
	}
	return err
}

// checkAfterEdit notes who changed the resource with this id, and queues a check: at once, or when the last one is `debounce` old.
func (c *core) checkAfterEdit(ctx context.Context, stackID, cloudID string, edit sender.Change, origin model.Origin) (runID string, err error) {
	err = c.change(ctx, stackID, func(ch *change) error {
		// A grant is a resource of its own to the provider, and a change of its parent's policy to the log.
		ofPolicy := strings.Contains(strings.ToLower(edit.Call), "setiam")
		for _, resource := range ch.stack.Resources {
			isGrant := strings.HasSuffix(strings.ToLower(resource.Type), "iammember") && strings.HasPrefix(strings.TrimPrefix(resource.ID, "b/"), cloudID+"/")
			// A change to a part, such as a node pool, is weaker evidence than one to the resource itself.
			_, known := ch.stack.Edits[resource.URN]
			if (ofPolicy && isGrant || !ofPolicy && resource.ID == cloudID) && (!known || !slices.Contains(edit.Parents, cloudID)) {
				ch.stack.NoteEdit(resource.URN, edit.Edit)
			}
		}
		run := &model.Run{Kind: model.DriftCheck, Trigger: model.TriggerHook, Origin: origin, NotBefore: ch.stack.NextEventCheck}
		last := ch.stack.RunCount
		if err := ch.startOwn(run); err != nil {
			return err
		}
		if runID = run.ID; ch.stack.RunCount > last {
			ch.stack.NextEventCheck = slices.MaxFunc([]time.Time{ch.now, run.NotBefore}, time.Time.Compare).Add(debounce)
		}
		return nil
	})
	if model.CodeOf(err) == CodeNotFound {
		return "", nil
	}
	return runID, err
}
