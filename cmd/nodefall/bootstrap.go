package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/ingest/bootstrap"
	"github.com/nodefall/nodefall/internal/source/snapshot"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
	"github.com/nodefall/nodefall/starter"
)

func (a *app) bootstrapCommand() *cobra.Command {
	var b bootstrap.Bootstrap
	var saved snapshotFlags
	lag, pause := timetext.Duration(time.Minute), timetext.Duration(5*time.Second)
	cmd := &cobra.Command{
		Use:   "bootstrap [FILE]",
		Short: "Seed the projection from a cluster, verify it, and record the trust time",
		Long: "Bootstrap lists a cluster's Nodes and Pods, or reads them from a file (the same as --snapshot).\n" +
			"Run it once the log sink and the starter are running, and again after a gap in the feed.",
		Example: `  nodefall bootstrap --project acme --cluster acme/asia-northeast3/prod --kubeconfig ~/.kube/config
  kubectl get nodes,pods -A -o json | nodefall bootstrap - --snapshot-at now --project acme --cluster prod`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if _, err := a.output(); err != nil {
				return err
			}
			if len(args) == 1 {
				saved.path = args[0]
			}
			b.Options, b.Cluster = a.settings.IngestOptions(), a.settings.Cluster
			b.Progress, b.Lag = cmd.ErrOrStderr(), lag.Get()
			if saved.path != "" {
				at, err := saved.takenAt(a.now())
				if err != nil {
					return err
				}
				read := sync.OnceValues(func() (*snapshot.Snapshot, error) {
					return snapshot.ReadFile(saved.path, cmd.InOrStdin(), at)
				})
				b.Take = func(context.Context) (*snapshot.Snapshot, error) { return read() }
			} else {
				client, err := a.connect()
				if err != nil {
					return err
				}
				b.Pause, b.Take = pause.Get(), func(ctx context.Context) (*snapshot.Snapshot, error) { return snapshot.List(ctx, client) }
			}
			return a.bootstrap(cmd, b)
		},
	}
	saved.declare(cmd)
	cmd.Flags().BoolVar(&b.Verify, "verify", false, "compare without writing")
	cmd.Flags().BoolVar(&b.Prune, "prune", false, "end every object that only the projection has, even if no gap explains it")
	cmd.Flags().Var(&lag, "lag", "how long the feed may take to bring a change")
	cmd.Flags().Var(&pause, "pause", "time between the two lists of a live cluster")
	config.Declare(cmd.Flags(), config.OutputFlag, config.TimezoneFlag, config.StoreFlags, config.KubeconfigFlag, config.ClusterFlag, config.RuleFlags, config.WorkflowFlags)
	cmd.MarkFlagsMutuallyExclusive("verify", "prune")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "context")
	return cmd
}

func (a *app) bootstrap(cmd *cobra.Command, b bootstrap.Bootstrap) (err error) {
	open := store.Open
	if b.Verify {
		open = store.OpenExisting
	}
	if b.Store, err = open(cmd.Context(), a.settings.StoreOptions()); err != nil {
		return err
	}
	defer b.Store.Close()
	result, err := b.Run(cmd.Context())
	if err != nil {
		return err
	}
	if err := a.print(cmd, rezoned{result, a.settings.Zone()}); err != nil {
		return err
	}
	if len(result.Wake) > 0 {
		fmt.Fprintln(b.Progress, "Waking the episodes that this may have changed.")
		err := a.withSignaller(func(s *starter.Signaller) error { return s.Paced().Wake(cmd.Context(), result.LostNodes) })
		if err != nil {
			// The trust time stands, so this is no failure of the bootstrap.
			a.log.Warn("earlier episodes were not woken; run nodefall recorrelate on each", "episodes", result.Wake, "error", err)
		}
	}
	if !result.Empty() {
		return errFindings
	}
	return nil
}
