//go:build slow

package tests

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

// scheduleReports sets a daily schedule that cannot fire during a test, and returns its last firing.
func (r *rig) scheduleReports() time.Time {
	last := time.Now().UTC().Add(-12 * time.Hour).Truncate(time.Hour)
	r.set("NODEFALL_TIMEZONE=UTC", "NODEFALL_REPORT_SCHEDULE=0 "+last.Format("15")+" * * *")
	return last
}

func (r *rig) awaitSchedule() client.ScheduleHandle {
	handle := r.temporal.Client.ScheduleClient().GetHandle(r.tb.Context(), "report/"+r.name)
	r.eventually(func(t *assert.CollectT) {
		_, err := handle.Describe(r.tb.Context())
		assert.NoError(t, err)
	})
	return handle
}

func (r *rig) backfill(firing time.Time) {
	backfill := []client.ScheduleBackfill{{Start: firing.Add(-time.Minute), End: firing.Add(time.Minute)}}
	require.NoError(r.tb, r.awaitSchedule().Backfill(r.tb.Context(), client.ScheduleBackfillOptions{Backfill: backfill}))
}

// awaitReportRun waits until the Schedule's nth run has completed, and returns its workflow's ID.
func (r *rig) awaitReportRun(n int) (id string) {
	handle := r.awaitSchedule()
	r.eventually(func(t *assert.CollectT) {
		found, err := handle.Describe(r.tb.Context())
		require.NoError(t, err)
		require.Len(t, found.Info.RecentActions, n)
		id = found.Info.RecentActions[n-1].StartWorkflowResult.WorkflowID
	})
	r.awaitClosed(id)
	return id
}

func (r *rig) reports() []slackstandin.Message {
	return slices.DeleteFunc(r.messages(), func(m slackstandin.Message) bool { return m.Metadata.EventType != "nodefall_report" })
}

func TestTwoWorkersAndTwoRunsPostOneReport(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	due := r.scheduleReports()
	r.slack.Script(post, slackstandin.StoreThenCut())
	r.serve("worker", "--settle-margin", "1s")
	r.serve("worker", "--settle-margin", "1s")

	r.backfill(due)
	run := r.awaitReportRun(1)
	posting := activities.ReportID(r.name, slackstandin.Channel, due)
	r.awaitClosed(posting)
	r.checkHistory("report", run)
	r.checkHistory("post-report", posting)
	r.backfill(due)
	r.awaitReportRun(2)

	require.Len(t, r.reports(), 1)
	assert.Len(t, r.slack.CallsTo(post), 1)
	assert.Contains(t, r.reports()[0].Plain(), "--since "+due.AddDate(0, 0, -1).Format(time.RFC3339)+" --until "+due.Add(-second).Format(time.RFC3339))
	assert.NotContains(t, r.history(run, "").String()+r.history(posting, "").String(), slackstandin.Token)
}

func TestATriggeredReportTellsOfAnOutageAsItsCommandDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.scheduleReports()
	i := r.recentScene()
	i.settle(r.serve("serve"))
	i.fall()
	r.awaitNotifications(1)
	i.rise()
	r.awaitNotifications(2)

	require.NoError(t, r.awaitSchedule().Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	r.eventually(func(t *assert.CollectT) { assert.Len(t, r.reports(), 1) })
	said := r.reports()[0].Plain()
	t.Log(said)
	assert.Contains(t, said, "1 outage in 1 service")
	assert.Contains(t, said, "shop/web")
	assert.Len(t, r.mentionsOf("S0SHOP"), 2, "only the outage and its all-clear notify")

	_, command, found := strings.Cut(said, "nodefall report ")
	require.True(t, found)
	var whole struct{ Totals struct{ Outages int } }
	require.NoError(t, json.Unmarshal(r.run(t, append([]string{"report", "-o", "json"}, strings.Fields(command)...)...), &whole))
	assert.Equal(t, 1, whole.Totals.Outages)
	assert.Contains(t, string(r.run(t, "repair", "--dry-run")), "Damaged: 0")
	assert.Len(t, r.episodes(t), 1)
}

func TestAReportOutlivesItsProcessAndItsTemporal(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{temporal: testbed.Temporal(t)})
	due := r.scheduleReports()
	arrived := make(chan struct{})
	r.slack.Script(post, slackstandin.StoreThenHang(func() { close(arrived) }))
	first := r.serve("worker", "--settle-margin", "1s")
	r.backfill(due)
	select {
	case <-arrived:
	case <-time.After(patience):
		require.Fail(t, "the report was not posted")
	}
	first.Kill()

	r.temporal = testbed.Temporal(t)
	r.set("TEMPORAL_ADDRESS=" + r.temporal.Address)
	next := r.serve("worker", "--settle-margin", "1s")
	r.awaitSchedule()
	r.awaitClosed(activities.ReportID(r.name, slackstandin.Channel, due))
	assert.Positive(t, next.metric(t, rebuilt, "PostReport"))
	assert.Zero(t, next.metric(t, "nodefall_episodes_behind"))
	assert.Len(t, r.reports(), 1)
}
