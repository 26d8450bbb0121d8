package main

import (
	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/build"
	"github.com/nodefall/nodefall/internal/app/config"
)

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the build",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.print(cmd, build.Current()) },
	}
	config.Declare(cmd.Flags(), config.OutputFlag)
	return cmd
}
