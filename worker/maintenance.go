package worker

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/text/markdown"
	"github.com/nodefall/nodefall/workflows"
)

const (
	sweepEvery  = 10 * time.Minute
	taskTimeout = time.Minute
)

// runMaintenance runs in the worker because a dead starter is one cause of silence.
func (w *Worker) runMaintenance(ctx context.Context) {
	sweep := time.NewTimer(0)
	defer sweep.Stop()
	// The first look comes after a wait, so that a restart's backlog is not taken for silence.
	var listen <-chan time.Time
	if w.silenceAfter > 0 {
		listen = time.Tick(min(w.silenceAfter/4, 30*time.Second))
	}
	for {
		select {
		case <-sweep.C:
			w.do(ctx, "sweep expired records", taskTimeout, w.activities.Store.Sweep)
			sweep.Reset(sweepEvery)
		case <-listen:
			w.do(ctx, "look for silent feeds", taskTimeout, w.noticeSilence)
		case <-ctx.Done():
			return
		}
	}
}

// keepExpiringLeftovers runs apart from the other maintenance, since one pass can take long.
// The first comes soon, because a worker on a Spot Node may never be a day old.
func (w *Worker) keepExpiringLeftovers(ctx context.Context) {
	for pause := sweepEvery; ; pause = ingest.LeftoversEvery {
		select {
		case <-time.After(pause):
			w.do(ctx, "expire the records of what has gone unseen", rebuildTimeout, w.activities.Projector.ExpireLeftovers)
		case <-ctx.Done():
			return
		}
	}
}

func (w *Worker) do(ctx context.Context, name string, timeout time.Duration, task func(context.Context) error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := task(bounded); err != nil && ctx.Err() == nil {
		w.log.Warn("could not "+name, "error", err)
	}
}

// noticeSilence starts a workflow for each feed that had pulses and has stopped.
// The ID names the silence, so any number of workers start it once.
func (w *Worker) noticeSilence(ctx context.Context) error {
	feeds, err := w.activities.Store.Feeds(ctx)
	for _, feed := range feeds {
		silentFor := w.activities.Now().Sub(feed.HeardAt)
		if len(feed.Pulses) == 0 || silentFor < w.silenceAfter || silentFor > workflows.SilenceLimit || !w.router.Ours(feed.Cluster) {
			continue
		}
		err = errors.Join(err, w.startSilence(ctx, activities.Silence{Cluster: feed.Cluster, Since: feed.HeardAt}))
	}
	return err
}

// startSilence does nothing if the silence's workflow runs, or has completed.
func (w *Worker) startSilence(ctx context.Context, silence activities.Silence) error {
	_, err := w.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: silence.ID(), TaskQueue: w.taskQueue, StaticSummary: "The feed of " + markdown.Code(silence.Cluster.Name) + " is silent",
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
	}, workflows.Silence, silence)
	return err
}
