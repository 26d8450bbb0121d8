package worker

import (
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/text/crontab"
	"github.com/nodefall/nodefall/workflows"
)

const (
	// reportCatchUp is how late a report may start after Temporal was down. Its default, a year, could flood a channel.
	reportCatchUp = 24 * time.Hour
	// reportOverlap skips no window, and has one report read the store at a time.
	reportOverlap = enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL
)

// reportPriority is the lowest, so that alerts go first.
var reportPriority = temporal.Priority{PriorityKey: 5}

// reportScheduleID gives each installation in a namespace a Schedule of its own.
func reportScheduleID(taskQueue string) string { return "report/" + taskQueue }

// wantedSchedule spells the times out, since Temporal reads some cron fields in another way than cron does.
func (w *Worker) wantedSchedule(times crontab.Schedule) client.Schedule {
	spec := &client.ScheduleSpec{TimeZoneName: w.reportSchedule.Zone}
	for _, pattern := range times.Patterns() {
		spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{
			Second:     rangesOf([]int{0}),
			Minute:     rangesOf(pattern.Minutes),
			Hour:       rangesOf(pattern.Hours),
			DayOfMonth: rangesOf(pattern.Days),
			Month:      rangesOf(pattern.Months),
			DayOfWeek:  rangesOf(pattern.Weekdays),
		})
	}
	return client.Schedule{
		Spec:   spec,
		Policy: &client.SchedulePolicies{Overlap: reportOverlap, CatchupWindow: reportCatchUp},
		Action: &client.ScheduleWorkflowAction{
			ID: reportScheduleID(w.taskQueue), Workflow: workflows.Report, Args: []any{w.reportSchedule},
			TaskQueue: w.taskQueue, Priority: reportPriority, StaticSummary: "The scheduled report",
		},
	}
}

// rangesOf joins the runs in a sorted list.
func rangesOf(values []int) (ranges []client.ScheduleRange) {
	for _, value := range values {
		if last := len(ranges) - 1; last >= 0 && ranges[last].End == value-1 {
			ranges[last].End = value
			continue
		}
		ranges = append(ranges, client.ScheduleRange{Start: value, End: value, Step: 1})
	}
	return ranges
}

// isInStep also compares the times, since a run works its window out from the setting, and not from an edit made in Temporal.
func (w *Worker) isInStep(found, wanted client.Schedule) bool {
	return inputOf(found.Action) == w.reportSchedule &&
		*found.Policy == *wanted.Policy &&
		found.Spec.TimeZoneName == wanted.Spec.TimeZoneName &&
		len(found.Spec.Intervals) == 0 &&
		slices.EqualFunc(found.Spec.Calendars, wanted.Spec.Calendars, isSameCalendar)
}

func isSameCalendar(a, b client.ScheduleCalendarSpec) bool {
	fields := func(c client.ScheduleCalendarSpec) [][]client.ScheduleRange {
		return [][]client.ScheduleRange{c.Second, c.Minute, c.Hour, c.DayOfMonth, c.Month, c.DayOfWeek, c.Year}
	}
	return slices.EqualFunc(fields(a), fields(b), slices.Equal)
}

// inputOf is zero for an action that is not as a worker made it.
func inputOf(action client.ScheduleAction) (input activities.ReportSchedule) {
	start, ok := action.(*client.ScheduleWorkflowAction)
	if !ok || len(start.Args) != 1 {
		return input
	}
	payload, ok := start.Args[0].(*common.Payload)
	if !ok || converter.GetDefaultDataConverter().FromPayload(payload, &input) != nil {
		return activities.ReportSchedule{}
	}
	return input
}
