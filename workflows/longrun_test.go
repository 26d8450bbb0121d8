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

// longRun plays a steady cluster through starters and a worker that share a store, in virtual time.
// Temporal's test environment and the Slack stand-in forget nothing, so each stretch gets new ones.
type longRun struct {
	*stage
	steady    *steadyCluster
	server    *server
	signaller *starter.Signaller
	starters  []*longRunStarter
	// fixedWait, if set, overrules the starters' timers. Fewer batches make a long story quicker.
	fixedWait time.Duration
	sent      int
}

type longRunStarter struct {
	ingest.Projector
	timer   *ingest.BatchTimer
	metrics *metrics.Metrics
	// unsent holds the facts that it is yet to get, in order.
	unsent []fact.Fact
}

func newLongRun(tb testing.TB, settings *config.Settings, shape clusterShape, starters int) *longRun {
	r := &longRun{stage: newEmptyStage(tb, settings)}
	r.server = newServer(r.env)
	r.signaller = starter.NewSignaller(r.server, settings, slog.New(slog.DiscardHandler)).WithoutSpacing()
	r.activities.Wake = r.signaller.Wake
	for range starters {
		r.starters = append(r.starters, &longRunStarter{
			Projector: ingest.Projector{Store: r.openStore(settings), Options: r.activities.Projector.Options},
			timer:     ingest.NewBatchTimer(settings.BatchWait.Get()), metrics: metrics.New(),
		})
	}

	r.steady = newSteadyCluster(r.cluster, shape, func() {
		_, err := r.starters[0].Apply(tb.Context(), r.takeFacts())
		require.NoError(tb, err)
	})
	require.NoError(tb, r.activities.Store.UpdateFeed(tb.Context(), r.cluster.ID, func(f *projection.Feed) { f.Trust(start) }))
	r.activities.Metrics.Watch(r.activities.Store, r.now)
	for _, s := range r.starters {
		s.metrics.Watch(s.Store, r.now)
	}
	return r
}

// play goes on for a stretch, and loses no Node in its calm end. By then every workflow must have closed.
func (r *longRun) play(length, calm time.Duration) {
	from := r.steady.writtenUntil
	r.steady.writeUntil(from+length-calm, true)
	r.steady.writeUntil(from+length, false)
	for _, f := range r.takeFacts() {
		s := r.starters[r.steady.random.IntN(len(r.starters))]
		s.unsent = append(s.unsent, f)
	}

	r.renewStandIns(from)
	r.env.RegisterActivity(r.activities)
	worker.RegisterWorkflows(r.env)
	r.env.RegisterWorkflowWithOptions(r.server.run, workflow.RegisterOptions{Name: "Server"})

	for _, s := range r.starters {
		slices.SortStableFunc(s.unsent, func(a, b fact.Fact) int { return a.At.Compare(b.At) })
		r.env.RegisterDelayedCallback(func() { r.scheduleBatch(s) }, time.Microsecond)
	}
	r.env.RegisterDelayedCallback(func() { require.Empty(r, r.server.running) }, length-time.Microsecond)
	r.env.ExecuteWorkflow("Server", length)
	require.NoError(r, r.env.GetWorkflowError())
	for _, s := range r.starters {
		s.unsent = append([]fact.Fact(nil), s.unsent...) // This lets go of those that were sent.
	}
}

func (r *longRun) renewStandIns(at time.Duration) {
	r.env, r.slack = newEnvironment(), slackstandin.New()
	r.env.SetStartTime(start.Add(at))
	r.slack.SetClock(r.now)
	holdTimeDuringActivities(r.env)
	*r.server = *newServer(r.env)
}

// scheduleBatch has a starter store its next facts when they are due, and then does so again.
func (r *longRun) scheduleBatch(s *longRunStarter) {
	if len(s.unsent) == 0 {
		return
	}
	began := s.unsent[0].At
	n, due := 0, began
	for ; n < len(s.unsent) && !s.unsent[n].At.After(due); n++ {
		due = projection.Latest(began.Add(r.fixedWait), s.timer.Due(began, s.unsent[n], s.unsent[n].At))
	}
	r.env.RegisterDelayedCallback(func() {
		r.apply(s, s.unsent[:n])
		s.unsent = s.unsent[n:]
		r.scheduleBatch(s)
	}, max(due.Sub(r.now()), time.Microsecond))
}

func (r *longRun) apply(s *longRunStarter, facts []fact.Fact) {
	results, err := s.Apply(r.Context(), facts)
	require.NoError(r, err)
	s.timer.Note(facts, results)
	var wakes []ingest.Wake
	for _, result := range results {
		require.Empty(r, result.Rejected)
		wakes = append(wakes, result.Wakes...)
	}
	require.NoError(r, r.signaller.Wake(r.Context(), wakes))
	r.sent += len(facts)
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
