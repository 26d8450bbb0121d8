package workflows_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/workflows"
)

var input = workflows.EpisodeInput{Grace: 5 * time.Minute, Watch: time.Hour}

// clockwork runs a workflow in virtual time, on activities that note when they were called.
type clockwork struct {
	*testsuite.TestWorkflowEnvironment
	start time.Time
	// summary and progress give the activities' results at a time since the start.
	summary  func(time.Duration) activities.Summary
	progress func(time.Duration) delivery.Progress

	correlations []correlation
	deliveries   []time.Duration
}

type correlation struct {
	at time.Duration
	activities.CorrelateInput
}

func newClockwork() *clockwork {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	c := &clockwork{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), start: time.Date(2026, 3, 3, 2, 13, 0, 0, time.UTC)}
	c.SetStartTime(c.start)
	c.summary = func(time.Duration) activities.Summary { return activities.Summary{} }
	c.progress = func(time.Duration) delivery.Progress { return delivery.Progress{} }
	c.RegisterActivityWithOptions(func(_ context.Context, in activities.CorrelateInput) (activities.Summary, error) {
		c.correlations = append(c.correlations, correlation{c.elapsed(), in})
		return c.summary(c.elapsed()), nil
	}, activity.RegisterOptions{Name: "Correlate"})
	c.RegisterActivityWithOptions(func(context.Context, string) (delivery.Progress, error) {
		c.deliveries = append(c.deliveries, c.elapsed())
		return c.progress(c.elapsed()), nil
	}, activity.RegisterOptions{Name: "Deliver"})
	return c
}

func (c *clockwork) elapsed() time.Duration { return c.Now().Sub(c.start) }

func (c *clockwork) signalAt(at time.Duration, nodes ...string) {
	c.RegisterDelayedCallback(func() { c.SignalWorkflow(workflows.SignalNodes, nodes) }, at)
}

func (c *clockwork) run(t *testing.T) {
	c.ExecuteWorkflow(workflows.Episode, input)
	require.NoError(t, c.GetWorkflowError())
}

func (c *clockwork) last() correlation { return c.correlations[len(c.correlations)-1] }

func TestTheFirstSignalGoesAtOnceAndABurstSharesTheNext(t *testing.T) {
	c := newClockwork()
	c.summary = func(time.Duration) activities.Summary {
		return activities.Summary{Revision: 1, Undelivered: len(c.deliveries) == 0}
	}
	c.signalAt(time.Minute, "first")
	c.signalAt(time.Minute+300*time.Millisecond, "b", "a")
	c.signalAt(time.Minute+600*time.Millisecond, "a", "c")
	c.run(t)
	assert.Equal(t, []time.Duration{0}, c.deliveries)
	burst := c.after(time.Minute - 1)
	assert.Equal(t, []time.Duration{time.Minute, time.Minute + time.Second}, []time.Duration{burst[0].at, burst[1].at})
	assert.Equal(t, [][]string{{"first"}, {"a", "b", "c"}}, [][]string{burst[0].Nodes, burst[1].Nodes})
}

func (c *clockwork) after(at time.Duration) []correlation {
	return slices.DeleteFunc(slices.Clone(c.correlations), func(call correlation) bool { return call.at <= at })
}

func TestWhenAnEpisodeCloses(t *testing.T) {
	for name, want := range map[string]struct {
		bucketEnd, lastSignal, outstandingFor, closes time.Duration
	}{
		"after the bucket's end":        {bucketEnd: 7 * time.Minute, closes: 12 * time.Minute},
		"after the last signal":         {bucketEnd: 7 * time.Minute, lastSignal: 11 * time.Minute, closes: 16 * time.Minute},
		"after the bound on a recovery": {outstandingFor: 24 * time.Hour, closes: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClockwork()
			c.summary = func(at time.Duration) activities.Summary {
				return activities.Summary{End: c.start.Add(want.bucketEnd), Outstanding: at < want.outstandingFor}
			}
			c.signalAt(want.lastSignal, "last")
			c.run(t)
			assert.Equal(t, want.closes, c.last().at)
			assert.True(t, c.last().All, "the last correlation reads everything again")
			assert.Less(t, len(c.correlations), 100, "the timer backs off")
		})
	}
}

func TestAnEpisodeStaysOpenUntilSlackIsUpToDate(t *testing.T) {
	c := newClockwork()
	c.summary = func(time.Duration) activities.Summary { return activities.Summary{Revision: 1, Undelivered: true} }
	c.progress = func(at time.Duration) delivery.Progress {
		return delivery.Progress{Unfinished: at < 3*time.Hour, Wait: time.Hour}
	}
	c.run(t)
	assert.Equal(t, []time.Duration{0, time.Hour, 2 * time.Hour, 3 * time.Hour}, c.deliveries)
}

func TestASignalAtTheMomentOfClosingIsCorrelated(t *testing.T) {
	c := newClockwork()
	sent := false
	c.summary = func(time.Duration) activities.Summary {
		if c.last().All && !sent {
			sent = true
			c.SignalWorkflow(workflows.SignalNodes, []string{"late"})
		}
		return activities.Summary{}
	}
	c.run(t)
	require.NotEmpty(t, c.after(input.Grace))
	assert.Equal(t, []string{"late"}, c.after(input.Grace)[0].Nodes)
}

func TestContinuingAsNewCarriesWhatWasSignalled(t *testing.T) {
	c := newClockwork()
	c.RegisterDelayedCallback(func() {
		c.SetContinueAsNewSuggested(true)
		c.SignalWorkflow(workflows.SignalNodes, []string{"unread"})
	}, 10*time.Second)
	c.ExecuteWorkflow(workflows.Episode, input)
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](c.GetWorkflowError())
	require.True(t, ok)
	var next workflows.EpisodeInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))

	c = newClockwork()
	c.ExecuteWorkflow(workflows.Episode, next)
	assert.Contains(t, c.correlations[0].Nodes, "unread")
}

func TestResolveGivesUpExactlyWhenTheWaitRunsOut(t *testing.T) {
	c := newClockwork()
	attempts := 0
	c.RegisterActivityWithOptions(func(_ context.Context, in activities.ResolveInput) (bool, error) {
		attempts++
		return in.GiveUp, nil
	}, activity.RegisterOptions{Name: "Resolve"})
	c.ExecuteWorkflow(workflows.Resolve, workflows.ResolveInput{Wait: 10 * time.Minute})
	require.NoError(t, c.GetWorkflowError())
	assert.Equal(t, 10*time.Minute, c.elapsed())
	assert.Less(t, attempts, 60)
}
