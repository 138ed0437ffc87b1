package web

import (
	"errors"

	"stackyard/stacks"
)

func (a *app) automationRoutes() {
	a.page("GET /stacks/{stack}/automation", ofStack((*visit).automation))
	a.scheduleRoutes()
	a.hookRoutes()
}

func automationOf(stack string) string { return pathOf(stack) + "/automation" }

func (v *visit) automation(head stackHead) error {
	schedules, err := v.Schedules.List(v.ctx, v.by, head.Name, everything)
	hooks, hooksErr := v.Hooks.List(v.ctx, v.by, head.Name, everything)
	if err := errors.Join(err, hooksErr); err != nil {
		return err
	}
	s := head.tab("automation")
	return v.show(s, struct {
		stackHead
		Schedules []stacks.Schedule
		Hooks     []stacks.Hook
	}{head, schedules.Items, hooks.Items})
}
