//go:build slow

package workflows_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/starter"
	"github.com/nodefall/nodefall/worker"
)

// longRun plays a steady cluster through a starter and a worker that share a store, in virtual time.
// Temporal's test environment and the Slack stand-in forget nothing, so each stretch gets new ones.
type longRun struct {
	*stage
	steady    *steadyCluster
	server    *server
	signaller *starter.Signaller
	starter   ingest.Projector
	// starterMetrics count the starter's reads and writes, as the activities' do the worker's.
	starterMetrics *metrics.Metrics
	// due says when a batch is stored.
	due func(began time.Time, latest fact.Fact, arrived time.Time) time.Time

	// unsent holds the facts that were written for after the last stretch.
	unsent []fact.Fact
	sent   int
}

func newLongRun(tb testing.TB, settings *config.Settings, shape clusterShape) *longRun {
	r := &longRun{stage: newEmptyStage(tb, settings), starterMetrics: metrics.New()}
	r.starter = ingest.Projector{Store: r.openStore(settings), Options: r.activities.Projector.Options}
	r.server = newServer(r.env)
	r.signaller = starter.NewSignaller(r.server, settings, slog.New(slog.DiscardHandler)).WithoutSpacing()
	r.activities.Wake = r.signaller.Wake

	r.steady = newSteadyCluster(r.cluster, shape, func() {
		_, err := r.starter.Apply(tb.Context(), r.takeFacts())
		require.NoError(tb, err)
	})
	require.NoError(tb, r.starter.Store.UpdateFeed(tb.Context(), r.cluster.ID, func(f *projection.Feed) { f.Trust(start) }))
	r.starterMetrics.Watch(r.starter.Store, r.now)
	r.activities.Metrics.Watch(r.activities.Store, r.now)
	return r
}

// play goes on for a stretch, and loses no Node in its calm end. By then every workflow must have closed.
func (r *longRun) play(length, calm time.Duration) {
	from := r.steady.writtenUntil
	r.steady.writeUntil(from+length-calm, true)
	r.steady.writeUntil(from+length, false)
	r.unsent = byTime(append(r.unsent, r.takeFacts()...))

	r.env, r.slack = newEnvironment(), slackstandin.New()
	r.env.SetStartTime(start.Add(from))
	r.slack.SetClock(r.now)
	holdTimeDuringActivities(r.env)
	*r.server = *newServer(r.env)
	r.env.RegisterActivity(r.activities)
	worker.RegisterWorkflows(r.env)
	r.env.RegisterWorkflowWithOptions(r.server.run, workflow.RegisterOptions{Name: "Server"})

	r.env.RegisterDelayedCallback(r.scheduleBatch, time.Microsecond)
	r.env.RegisterDelayedCallback(func() { require.Empty(r, r.server.running) }, length-time.Microsecond)
	r.env.ExecuteWorkflow("Server", length)
	require.NoError(r, r.env.GetWorkflowError())
	r.unsent = slices.Clone(r.unsent) // This lets go of those that were sent.
}

// scheduleBatch has the next facts stored when they are due, and then does so again.
func (r *longRun) scheduleBatch() {
	if len(r.unsent) == 0 {
		return
	}
	began := r.unsent[0].At
	n, due := 0, began
	for ; n < len(r.unsent) && !r.unsent[n].At.After(due); n++ {
		due = r.due(began, r.unsent[n], r.unsent[n].At)
	}
	r.env.RegisterDelayedCallback(func() {
		r.apply(r.unsent[:n])
		r.unsent = r.unsent[n:]
		r.sent += n
		r.scheduleBatch()
	}, max(due.Sub(r.now()), time.Microsecond))
}

func (r *longRun) apply(facts []fact.Fact) {
	results, err := r.starter.Apply(r.Context(), facts)
	require.NoError(r, err)
	var wakes []ingest.Wake
	for _, result := range results {
		require.Empty(r, result.Rejected)
		wakes = append(wakes, result.Wakes...)
	}
	require.NoError(r, r.signaller.Wake(r.Context(), wakes))
}

// requireEveryLossTold checks that the stored episodes since a time hold so many losses, all settled and recovered.
func (r *longRun) requireEveryLossTold(since time.Time, want int) (episodes int) {
	stored, err := r.activities.Store.Episodes(r.Context(), since.Add(second))
	require.NoError(r, err)
	losses := 0
	for _, e := range stored {
		require.False(r, e.Outstanding(), e.ID)
		for _, loss := range e.Losses {
			require.Equal(r, r.steady.servicesPerNode*r.steady.podsPerService, loss.UserPods)
			losses++
		}
	}
	require.Equal(r, want, losses)
	return len(stored)
}
