package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/text/crontab"
	"github.com/nodefall/nodefall/workflows"
)

// reportScheduleOf is zero if the settings ask for no report. A service does not start with one that has no zone.
func reportScheduleOf(settings *config.Settings) activities.ReportSchedule {
	zone, _ := settings.ReportZone()
	if zone == "" {
		return activities.ReportSchedule{}
	}
	return activities.ReportSchedule{Cron: settings.ReportSchedule, Zone: zone}
}

// installationOf tells apart those that share a namespace by their task queues, and those that share a store by their clusters.
func installationOf(settings *config.Settings) string {
	if len(settings.OnlyClusters) == 0 {
		return settings.TaskQueue
	}
	var names []string
	for _, cluster := range settings.OnlyClusters {
		names = append(names, cluster.String())
	}
	slices.Sort(names)
	return settings.TaskQueue + "-" + projection.ShortID(strings.Join(names, ","))
}

// keepReportSchedule looks again and again, because Temporal may lose its state, and
// because in a rollout a worker with the old setting may have the last word.
func (w *Worker) keepReportSchedule(ctx context.Context) {
	for {
		w.do(ctx, "bring the report's Schedule in step with report-schedule", taskTimeout, w.syncReportSchedule)
		select {
		case <-time.After(rebuildEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (w *Worker) syncReportSchedule(ctx context.Context) error {
	handle := w.temporal.ScheduleClient().GetHandle(ctx, reportScheduleID(w.taskQueue))
	if w.reportSchedule == (activities.ReportSchedule{}) {
		return w.removeReportSchedule(ctx, handle)
	}
	times, err := w.reportSchedule.Parse()
	if err != nil {
		return err
	}
	wanted := w.wantedSchedule(times)
	err = w.updateReportSchedule(ctx, handle, wanted)
	if isNotFound(err) {
		return w.createReportSchedule(ctx, wanted, times)
	}
	return err
}

// removeReportSchedule keeps quiet if it cannot look, since a namespace need not allow Schedules to somebody who wants none.
func (w *Worker) removeReportSchedule(ctx context.Context, handle client.ScheduleHandle) error {
	if _, err := handle.Describe(ctx); err != nil {
		if !isNotFound(err) {
			w.log.Debug("could not look for a Schedule of reports", "error", err)
		}
		return nil
	}
	if err := handle.Delete(ctx); err != nil && !isNotFound(err) {
		return err
	}
	w.log.Info("report schedule removed", "schedule", handle.GetID())
	return nil
}

// updateReportSchedule writes only if something differs, and keeps an operator's pause and note.
func (w *Worker) updateReportSchedule(ctx context.Context, handle client.ScheduleHandle, wanted client.Schedule) error {
	changed := false
	err := handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(input client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		found := input.Description.Schedule
		if w.isInStep(found, wanted) {
			return nil, temporal.ErrSkipScheduleUpdate
		}
		changed = true
		wanted.State = found.State
		return &client.ScheduleUpdate{Schedule: &wanted}, nil
	}})
	if changed && err == nil {
		w.log.Info("report schedule changed", "schedule", handle.GetID(), "cron", w.reportSchedule.Cron, "zone", w.reportSchedule.Zone)
	}
	return err
}

func (w *Worker) createReportSchedule(ctx context.Context, wanted client.Schedule, times crontab.Schedule) error {
	missed, err := w.missedFiring(ctx, times)
	if err != nil {
		return err
	}
	id := reportScheduleID(w.taskQueue)
	_, err = w.temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: id, Spec: *wanted.Spec, Action: wanted.Action,
		Overlap: wanted.Policy.Overlap, CatchupWindow: wanted.Policy.CatchupWindow,
		ScheduleBackfill: missed,
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return nil // Another worker was first.
	}
	if err == nil {
		w.log.Info("report schedule created", "schedule", id, "cron", w.reportSchedule.Cron, "zone", w.reportSchedule.Zone)
	}
	return err
}

// missedFiring asks for the last firing again if it may have gone with Temporal's state. A report
// of the firing before it shows that the Schedule is not new. What was posted is not posted again.
func (w *Worker) missedFiring(ctx context.Context, times crontab.Schedule) ([]client.ScheduleBackfill, error) {
	now := w.activities.Now()
	last := times.Before(now)
	if now.Sub(last) > reportCatchUp {
		return nil, nil
	}
	var ids []string
	for _, channel := range w.channels {
		ids = append(ids, activities.ReportID(w.activities.Installation, channel, times.Before(last)))
	}
	reported, err := w.activities.Store.Outbox(ctx, ids...)
	if len(reported) == 0 {
		return nil, err
	}
	return []client.ScheduleBackfill{{Start: last.Add(-time.Second), End: last, Overlap: reportOverlap}}, nil
}

// startPostingReport takes up a report that is stored, and whose workflow was lost.
func (w *Worker) startPostingReport(ctx context.Context, id string) error {
	_, err := w.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: w.taskQueue, StaticSummary: "Posting a report", Priority: reportPriority,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
	}, workflows.PostReport, id)
	return err
}

func isNotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}
