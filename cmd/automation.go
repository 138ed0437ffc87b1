package cmd

import "github.com/spf13/cobra"

func (a *app) automationCommands() []*cobra.Command { return nil }
