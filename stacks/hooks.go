package stacks

// Hooks start runs when another system says so.
type Hooks struct{ *core }

type hookIntake struct{}

type meters struct{}
