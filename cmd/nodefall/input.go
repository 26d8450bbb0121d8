package main

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/source/snapshot"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const replayGCPercent = 200

// snapshotFlags name a saved list of a cluster's Nodes and Pods.
type snapshotFlags struct {
	path string
	at   timetext.Flag
}

func (s *snapshotFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.path, "snapshot", "", "`file` saved with: kubectl get nodes,pods -A -o json")
	cmd.Flags().Var(&s.at, "snapshot-at", "when the snapshot was taken (default: its newest timestamp)")
}

// declareForLogs also lets a command that reads logs list the cluster itself.
func (s *snapshotFlags) declareForLogs(cmd *cobra.Command) {
	s.declare(cmd)
	config.Declare(cmd.Flags(), config.KubeconfigFlag)
	cmd.Flags().Lookup("kubeconfig").Usage = "kubeconfig `file` of the cluster, to list it now in place of --snapshot"
	cmd.MarkFlagsMutuallyExclusive("snapshot", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "context")
}

// takenAt is zero without --snapshot-at. A time without a date is the one nearest to the file's newest timestamp.
func (s *snapshotFlags) takenAt(now time.Time) (time.Time, error) {
	var newest time.Time
	// A pipe can be read only once, and holds a list that was made just now.
	if file, err := os.Stat(s.path); err == nil && file.Mode().IsRegular() && s.at.LacksDate() {
		saved, err := snapshot.ReadFile(s.path, nil, time.Time{})
		if err != nil {
			return time.Time{}, err
		}
		newest = saved.Newest
	}
	return s.at.Within(now, newest, newest)
}

// givenTo reports whether the command line asks for a snapshot.
func (s *snapshotFlags) givenTo(cmd *cobra.Command) bool {
	return *s != snapshotFlags{} || namesCluster(cmd)
}

// load builds a projection from exported logs.
func (a *app) load(cmd *cobra.Command, paths []string, snapshot snapshotFlags) (*replay.Export, error) {
	if snapshot.path == "" && snapshot.at != "" {
		return nil, usagef("--snapshot-at needs --snapshot")
	}
	if snapshot.path == "-" && slices.Contains(paths, "-") {
		return nil, usagef("only one of the snapshot and the logs can come from standard input")
	}
	takenAt, err := snapshot.takenAt(a.now())
	if err != nil {
		return nil, err
	}
	cluster, err := a.clusterToList(cmd, snapshot)
	if err != nil {
		return nil, err
	}
	// Nearly all that a replay allocates stays alive, so frequent collections find little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(replayGCPercent)
	}
	input := replay.Input{
		Paths: paths, Snapshot: snapshot.path, SnapshotAt: takenAt, Cluster: cluster,
		Stdin: cmd.InOrStdin(), Warnings: cmd.ErrOrStderr(),
	}
	if stderr := raw(cmd.ErrOrStderr()); isTerminal(stderr) {
		bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription("reading"),
			progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))
		input.Progress = func(done, total int64) {
			if total > 0 && total != bar.GetMax64() {
				bar.ChangeMax64(total)
			}
			_ = bar.Set64(done) // A terminal that cannot show progress can still get the result.
		}
		input.ProgressDone = func() { _ = bar.Clear() }
	}
	options := a.settings.ReplayOptions()
	options.Renderer = a.renderer()
	return replay.Load(cmd.Context(), options, input)
}

// readFiles prints the answer to a question about exported logs.
func (a *app) readFiles(cmd *cobra.Command, paths []string, snapshot snapshotFlags, ask func(context.Context, *replay.Export) (printer, error)) error {
	if _, err := a.output(); err != nil {
		return err
	}
	export, err := a.load(cmd, paths, snapshot)
	if err != nil {
		return err
	}
	answer, err := ask(cmd.Context(), export)
	if err != nil {
		return err
	}
	return a.print(cmd, answer)
}
