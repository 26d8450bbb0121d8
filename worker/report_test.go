//go:build slow

package worker

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/app/temporalserver"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
)

// patience bounds a failure, and measures nothing.
const patience, tick = time.Minute, 100 * time.Millisecond

// keeper is a worker that only keeps its Schedule, when the test tells it to.
type keeper struct {
	*Worker
	t      *testing.T
	logged *bytes.Buffer
}

func newKeeper(t *testing.T, temporal client.Client, taskQueue, cron string) keeper {
	settings := config.Defaults()
	settings.TaskQueue, settings.ReportSchedule = taskQueue, cron
	settings.Timezone, settings.SlackChannel = "Asia/Seoul", "C0ALL"
	settings.Store = store.SQLiteFile(filepath.Join(t.TempDir(), "store.db"))
	s, err := store.Open(t.Context(), settings.StoreOptions())
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	logged := &bytes.Buffer{}
	return keeper{New(s, temporal, settings, metrics.New(), slog.New(slog.NewTextHandler(logged, nil))), t, logged}
}

func (k keeper) sync() { assert.NoError(k.t, k.syncReportSchedule(k.t.Context())) }

func (k keeper) handle() client.ScheduleHandle {
	return k.temporal.ScheduleClient().GetHandle(k.t.Context(), reportScheduleID(k.taskQueue))
}

func (k keeper) await(check func(*assert.CollectT, *client.ScheduleDescription)) {
	k.t.Helper()
	require.EventuallyWithT(k.t, func(t *assert.CollectT) {
		found, err := k.handle().Describe(k.t.Context())
		require.NoError(t, err)
		check(t, found)
	}, patience, tick)
}

func (k keeper) awaitNextAt(clock string) {
	k.t.Helper()
	k.await(func(t *assert.CollectT, found *client.ScheduleDescription) {
		require.NotEmpty(t, found.Info.NextActionTimes)
		assert.Equal(t, clock, found.Info.NextActionTimes[0].UTC().Format("Mon 15:04"))
	})
}

func TestTheScheduleOfReports(t *testing.T) {
	t.Parallel()
	temporal := testbed.Temporal(t).Client

	t.Run("follows the setting, and stays paused", func(t *testing.T) {
		first, twin := newKeeper(t, temporal, "ours", "0 9 * * MON"), newKeeper(t, temporal, "ours", "0 9 * * MON")
		neighbour := newKeeper(t, temporal, "theirs", "0 12 * * WED")
		var all sync.WaitGroup
		for _, k := range []keeper{first, twin, neighbour} {
			all.Go(k.sync)
		}
		all.Wait()
		first.awaitNextAt("Mon 00:00")
		first.sync()
		assert.NotContains(t, first.logged.String(), "changed", "nothing differs")

		require.NoError(t, first.handle().Pause(t.Context(), client.SchedulePauseOptions{Note: "holidays"}))
		first.await(func(t *assert.CollectT, found *client.ScheduleDescription) {
			assert.True(t, found.Schedule.State.Paused)
		})
		newKeeper(t, temporal, "ours", "30 18 * * FRI").sync()
		first.await(func(t *assert.CollectT, found *client.ScheduleDescription) {
			assert.Equal(t, "30 18 * * FRI", inputOf(found.Schedule.Action).Cron)
			assert.Equal(t, client.ScheduleState{Paused: true, Note: "holidays"}, *found.Schedule.State)
		})
		require.NoError(t, first.handle().Unpause(t.Context(), client.ScheduleUnpauseOptions{}))
		first.awaitNextAt("Fri 09:30")

		off := newKeeper(t, temporal, "ours", "")
		off.sync()
		off.sync()
		_, err := off.handle().Describe(t.Context())
		assert.True(t, isNotFound(err), err)
		neighbour.awaitNextAt("Wed 03:00")

		first.sync()
		first.awaitNextAt("Mon 00:00")
	})

	t.Run("fires where the windows meet", func(t *testing.T) {
		for name, cron := range map[string]string{
			"weekdays":           "0 9 * * MON-FRI",
			"either-kind-of-day": "0 9 1,15 * MON",
			"steps":              "15 */12 */10 * *",
			"lost-hour":          "CRON_TZ=America/New_York 30 2 * * *",
			"repeated-hour":      "CRON_TZ=America/New_York 30 1 * * *",
			"lost-midnight":      "CRON_TZ=Africa/Cairo 0 9 * * FRI",
			"at-a-lost-midnight": "CRON_TZ=America/Santiago @daily",
			"half-an-hour":       "CRON_TZ=Australia/Lord_Howe 0 9 * * *",
			"offset":             "CRON_TZ=-03:00 @weekly",
		} {
			k := newKeeper(t, temporal, name, cron)
			k.sync()
			from := time.Date(time.Now().Year()+1, 1, 1, 0, 0, 0, 0, time.UTC)
			firings, err := temporal.WorkflowService().ListScheduleMatchingTimes(t.Context(), &workflowservice.ListScheduleMatchingTimesRequest{
				Namespace: client.DefaultNamespace, ScheduleId: k.handle().GetID(),
				StartTime: timestamppb.New(from), EndTime: timestamppb.New(from.AddDate(1, 0, 0)),
			})
			require.NoError(t, err, name)
			times, err := k.reportSchedule.Parse()
			require.NoError(t, err, name)
			all := firings.GetStartTime()
			require.Greater(t, len(all), 50, name)
			for i, firing := range all[1:] {
				require.Equal(t, all[i].AsTime(), times.Before(firing.AsTime()), name)
			}
		}
	})

	t.Run("makes up for a firing that went with Temporal's state", func(t *testing.T) {
		const noon = "CRON_TZ=UTC 0 12 * * *"
		yesterday := time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour)
		old := newKeeper(t, temporal, "old", noon)
		old.activities.Now = func() time.Time { return yesterday.Add(time.Hour) }
		dayBefore := yesterday.AddDate(0, 0, -1)
		times, err := old.reportSchedule.Parse()
		require.NoError(t, err)
		missed, err := old.missedFiring(t.Context(), times)
		require.NoError(t, err)
		assert.Empty(t, missed, "a new Schedule has missed nothing")

		_, err = old.activities.Store.UpdateOutbox(t.Context(), activities.ReportID("old", "C0ALL", dayBefore), func(e *outbox.Entry) { e.Since = dayBefore })
		require.NoError(t, err)
		old.sync()
		old.await(func(t *assert.CollectT, found *client.ScheduleDescription) {
			require.Len(t, found.Info.RecentActions, 1)
			assert.Equal(t, yesterday, found.Info.RecentActions[0].ScheduleTime)
		})
	})
}

func TestTheOrderOfItsClustersDoesNotRenameAnInstallation(t *testing.T) {
	t.Parallel()
	named := func(clusters ...fact.Cluster) string {
		return installationOf(&config.Settings{TaskQueue: "nodefall", OnlyClusters: clusters})
	}
	prod, staging := fact.Cluster{Name: "prod"}, fact.Cluster{Name: "staging"}
	assert.Equal(t, named(prod, staging), named(staging, prod))
	assert.NotEqual(t, named(prod), named(staging))
}

func TestANamespaceWithoutSchedulesMattersOnlyToThoseWhoWantOne(t *testing.T) {
	t.Parallel()
	temporal := testbed.TemporalWith(t, temporalserver.Options{DynamicConfig: []string{"frontend.enableSchedules=false"}}).Client
	off := newKeeper(t, temporal, "off", "")
	off.sync()
	assert.Empty(t, off.logged.String())
	assert.ErrorContains(t, newKeeper(t, temporal, "on", "@daily").syncReportSchedule(t.Context()), "Schedules are disabled")
}
