package workflows_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/workflows"
)

// daily fires at due, 17 minutes after the stage's loss.
var (
	daily = activities.ReportSchedule{Cron: "30 11 * * *", Zone: "Asia/Seoul"}
	due   = start.Add(17 * minute)
)

const stagingChannel = "C0STAGING"

// newReportStage has the episode of its loss stored, and begins so long after the report was due.
func newReportStage(t *testing.T, late time.Duration) *stage {
	s := newStage(t)
	s.env.SetStartTime(due.Add(late))
	s.cluster.Pulses(10*second, 18*minute)
	s.store()
	s.activities.Installation = "nodefall"
	var suite testsuite.WorkflowTestSuite
	correlator := suite.NewTestActivityEnvironment()
	correlator.RegisterActivity(s.activities)
	_, err := correlator.ExecuteActivity(s.activities.CorrelateEpisode, activities.CorrelateInput{ID: s.id, Nodes: []string{s.lost.Name}})
	require.NoError(t, err)
	s.id = activities.ReportID("nodefall", slackstandin.Channel, due)
	s.env.RegisterWorkflow(workflows.PostReport)
	scheduled := temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime").ValueSet(due)
	require.NoError(t, s.env.SetTypedSearchAttributesOnStart(temporal.NewSearchAttributes(scheduled)))
	return s
}

// addStaging adds a cluster that has a channel of its own, and has lost nothing.
func (s *stage) addStaging() {
	prod := s.cluster
	s.cluster = simulate.New("staging", start)
	s.cluster.Pulses(0, 18*minute)
	s.store()
	s.cluster = prod
	s.activities.Sender.Channel = func(cluster fact.Cluster) string {
		if cluster.Name == "staging" {
			return stagingChannel
		}
		return slackstandin.Channel
	}
}

func (s *stage) playReport() {
	s.env.ExecuteWorkflow(workflows.Report, daily)
	require.NoError(s, s.env.GetWorkflowError())
}

func (s *stage) renderReportAgain() delivery.Result {
	plan, err := s.activities.PlanReport(s.Context(), activities.ReportRun{Schedule: daily, At: due})
	require.NoError(s, err)
	result, err := s.activities.RenderReport(s.Context(), plan.Reports[0])
	require.NoError(s, err)
	return result
}

func TestALateReportCoversTheWindowThatWasDueAndEachChannelsOwnClusters(t *testing.T) {
	t.Parallel()
	s := newReportStage(t, 5*time.Hour)
	s.addStaging()
	s.playReport()

	const command = "nodefall report --since 2026-03-02T11:30:00+09:00 --until 2026-03-03T11:29:59+09:00"
	require.Len(t, s.ours(), 1)
	prod := s.ours()[0]
	assert.Equal(t, "nodefall_report", prod.Metadata.EventType)
	assert.Contains(t, prod.Plain(), command+" --cluster="+s.cluster.ID.String())
	assert.Contains(t, prod.Plain(), "1 forced")
	assert.NotContains(t, prod.Plain(), "staging")

	staging := s.slack.Messages(stagingChannel)
	require.Len(t, staging, 1)
	assert.Contains(t, staging[0].Plain(), command)
	assert.NotContains(t, staging[0].Plain(), "1 forced")
	assert.NotContains(t, staging[0].Plain(), "prod")
}

func TestAReportIsPostedOnceThroughLostAnswersAndASecondRun(t *testing.T) {
	t.Parallel()
	s := newReportStage(t, 0)
	s.slack.Script(post, slackstandin.StoreThenCut())
	var crashed atomic.Bool
	s.aroundAttempt = func(ctx context.Context, name string, attempt func(context.Context) (any, error)) (any, error) {
		result, err := attempt(ctx)
		if name == "RenderReport" && !crashed.Swap(true) {
			return nil, errors.New("the worker died before it answered")
		}
		return result, err
	}
	s.playReport()
	require.Len(t, s.ours(), 1)
	require.Len(t, s.callTimes(post), 1)
	assert.GreaterOrEqual(t, s.callTimes(post)[0], 18*minute, "it waits out the settle margin")
	assert.Equal(t, outbox.Delivered, s.entry().Status().State)

	s.activities.Renderer.Language = "ko"
	assert.True(t, s.renderReportAgain().Plan.Done(), "a second run sends nothing, even if it would read differently")
}

func TestAChannelThatRefusesItsReportHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newReportStage(t, time.Hour)
	s.addStaging()
	s.slack.SetArchived(slackstandin.Channel)
	s.at(10*minute, func() {
		assert.Len(t, s.slack.Messages(stagingChannel), 1)
		assert.Equal(t, outbox.Blocked, s.entry().Status().State)
		s.slack.SetArchived()
	})
	s.playReport()
	assert.Len(t, s.ours(), 1)
}

func TestAReportInShadowModeIsStoredAndNotSent(t *testing.T) {
	t.Parallel()
	s := newReportStage(t, time.Hour)
	s.activities.Sender.Shadow = true
	s.playReport()
	assert.Empty(t, s.slack.Calls())
	assert.Equal(t, outbox.Shadow, s.entry().Status().State)

	s.activities.Sender.Shadow = false
	assert.NotNil(t, s.renderReportAgain().Plan.Post, "a backfill can still post it")
}

func TestALateRunGivesTheOtherWorkflowsTimeToCatchUp(t *testing.T) {
	t.Parallel()
	s := newReportStage(t, 0)
	triggered := due.Add(5 * minute)
	for name, c := range map[string]struct{ at, now, want time.Time }{
		"on time":           {due, due, due.Add(minute)},
		"our clock is slow": {due, due.Add(-second), due.Add(minute)},
		"late":              {due, due.Add(time.Hour), due.Add(time.Hour + minute)},
		"triggered":         {triggered, triggered.Add(second), triggered},
		"triggered, late":   {triggered, triggered.Add(time.Hour), triggered.Add(time.Hour + minute)},
	} {
		s.activities.Now = func() time.Time { return c.now }
		plan, err := s.activities.PlanReport(s.Context(), activities.ReportRun{Schedule: daily, At: c.at})
		require.NoError(t, err, name)
		assert.WithinDuration(t, c.want, plan.SettledAt, 0, name)
	}
}

func TestAReportFollowsItsClustersToAChannelThatIsSetWhileItWaits(t *testing.T) {
	t.Parallel()
	s := newReportStage(t, 0)
	s.aroundAttempt = func(ctx context.Context, name string, attempt func(context.Context) (any, error)) (any, error) {
		if name == "RenderReport" {
			s.channel.Store(stagingChannel)
		}
		return attempt(ctx)
	}
	s.playReport()
	assert.Empty(t, s.slack.Messages(slackstandin.Channel))
	posted := s.slack.Messages(stagingChannel)
	require.Len(t, posted, 1)
	assert.Contains(t, posted[0].Plain(), "Report for prod")
	assert.Contains(t, posted[0].Plain(), "1 forced")
}
