package web

import "stackyard/stacks"

func (a *app) automationRoutes() {
	a.page("GET /stacks/{stack}/automation", ofStack((*visit).automation))
	a.scheduleRoutes()
}

func automationOf(stack string) string { return pathOf(stack) + "/automation" }

func (v *visit) automation(head stackHead) error {
	schedules, err := v.Schedules.List(v.ctx, v.by, head.Name, everything)
	if err != nil {
		return err
	}
	s := head.tab("automation")
	return v.show(s, struct {
		stackHead
		Schedules []stacks.Schedule
	}{head, schedules.Items})
}
