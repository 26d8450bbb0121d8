package main

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const replayGCPercent = 200

// timeFlag is a time as people type it.
type timeFlag struct{ time.Time }

func (t *timeFlag) Set(text string) (err error) {
	t.Time, err = timetext.Parse(text, time.Now())
	return err
}

func (t *timeFlag) String() string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func (*timeFlag) Type() string { return "time" }

// snapshotFlags name a saved list of a cluster's Nodes and Pods.
type snapshotFlags struct {
	path string
	at   timeFlag
}

func (s *snapshotFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.path, "snapshot", "", "`file` saved with: kubectl get nodes,pods -A -o json")
	cmd.Flags().Var(&s.at, "snapshot-at", "when the snapshot was taken (default: its newest timestamp)")
}

// load builds a projection from exported logs.
func (a *app) load(cmd *cobra.Command, paths []string, snapshot snapshotFlags) (*replay.Export, error) {
	if snapshot.path == "" && !snapshot.at.IsZero() {
		return nil, usagef("--snapshot-at needs --snapshot")
	}
	// Nearly all that a replay allocates stays alive, so frequent collections find little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(replayGCPercent)
	}
	input := replay.Input{Paths: paths, Snapshot: snapshot.path, SnapshotAt: snapshot.at.Time, Stdin: cmd.InOrStdin(), Warnings: cmd.ErrOrStderr()}
	if stderr, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(stderr.Fd())) {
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
	return replay.Load(cmd.Context(), a.settings.ReplayOptions(), input)
}
