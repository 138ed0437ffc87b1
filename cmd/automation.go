package cmd

import (
	"slices"

	"github.com/spf13/cobra"
)

// automationCommands manage what runs with nobody there.
func (a *app) automationCommands() []*cobra.Command {
	return slices.Concat(a.scheduleCommands(), a.driftCommands(), []*cobra.Command{a.destinationsCommand(), a.hooksCommand()})
}
