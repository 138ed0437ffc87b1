package stacks

// Schedules start runs at set times.
type Schedules struct{ *core }

// Notifications tells people elsewhere what needs them.
type Notifications struct{ *core }

// Hooks start runs when another system says so.
type Hooks struct{ *core }

type hookIntake struct{}

type meters struct{}
