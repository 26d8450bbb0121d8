package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/repair"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/starter"
)

func (a *app) repairCommand() *cobra.Command {
	r := repair.Repair{Signal: a.signalRepairs}
	cmd := &cobra.Command{
		Use:     "repair",
		Short:   "Find the store's damaged records, and replace them with what is still known",
		Example: "  nodefall repair --config nodefall.yaml --dry-run\n  nodefall repair --config nodefall.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if _, err := a.output(); err != nil {
				return err
			}
			if r.Store, err = store.OpenExisting(cmd.Context(), a.settings.StoreOptions()); err != nil {
				return err
			}
			defer r.Store.Close()
			r.Now = time.Now()
			result, err := r.Run(cmd.Context())
			if err != nil {
				return err
			}
			if err := a.print(cmd, result); err != nil || result.Repaired || len(result.Damaged) == 0 {
				return err
			}
			return errFindings
		},
	}
	cmd.Flags().BoolVar(&r.DryRun, "dry-run", false, "only list them, and exit 1 if there are any")
	config.Declare(cmd.Flags(), config.OutputFlag, config.StoreFlags, config.WorkflowFlags)
	return cmd
}

func (a *app) signalRepairs(ctx context.Context, work repair.Work) error {
	return a.withSignaller(func(s *starter.Signaller) error {
		for _, id := range work.Episodes {
			if err := s.Recorrelate(ctx, id); err != nil {
				return err
			}
		}
		return s.Wake(ctx, work.Wakes)
	})
}
