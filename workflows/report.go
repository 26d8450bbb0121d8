package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// scheduledStartTime is set by Temporal on each run that a Schedule starts.
var scheduledStartTime = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")

// Report sums up the time since the schedule's previous firing, in one message for each channel.
// It reads the store for one channel at a time, and does not wait for Slack.
func Report(ctx workflow.Context, schedule activities.ReportSchedule) error {
	ctx = withRetries(ctx)
	run := activities.ReportRun{Schedule: schedule, At: scheduledTime(ctx)}
	plan, err := execute(ctx, "Find the window and the channels", act.PlanReport, run)
	if err != nil {
		return err
	}
	if wait := plan.SettledAt.Sub(workflow.Now(ctx)); wait > 0 {
		if err := sleep(ctx, wait, "Let the window's last facts arrive"); err != nil {
			return err
		}
	}

	var failures error
	for _, report := range plan.Reports {
		err := reportToChannel(ctx, report)
		if temporal.IsCanceledError(err) {
			return err
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// scheduledTime is when the run was due, however late it is. One that no Schedule started was due at its start.
func scheduledTime(ctx workflow.Context) time.Time {
	if due, ok := workflow.GetTypedSearchAttributes(ctx).GetTime(scheduledStartTime); ok {
		return due
	}
	return workflow.GetInfo(ctx).WorkflowStartTime
}

func reportToChannel(ctx workflow.Context, report activities.ChannelReport) error {
	summary := "Sum up " + instant(report.From) + " to " + instant(report.To) + " for " + report.Channel
	result, err := execute(withTimeToReadTheStore(ctx), summary, act.RenderReport, report)
	if err != nil || result.Plan.Done() {
		return err
	}
	// The message has a workflow of its own, so that a channel which refuses it holds up no other report.
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:        report.ID,
		StaticSummary:     "Posting the report to " + report.Channel,
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
	})
	err = workflow.ExecuteChildWorkflow(ctx, PostReport, report.ID).GetChildWorkflowExecution().Get(ctx, nil)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return nil
	}
	return err
}

// withTimeToReadTheStore allows for a big store. It gives up at last, since later reports wait for this one.
func withTimeToReadTheStore(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout:    30 * time.Minute,
		ScheduleToCloseTimeout: 24 * time.Hour,
		HeartbeatTimeout:       20 * time.Second,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 5 * time.Second, MaximumInterval: 10 * time.Minute},
	})
}

// PostReport posts, once, the report that is stored under the ID.
func PostReport(ctx workflow.Context, id string) error {
	ctx = withRetries(ctx)
	message := keepMessage(ctx, id, func(plan delivery.Plan) { workflow.SetCurrentDetails(ctx, deliveryDetails(plan)) })
	if err := message.readPlan(ctx); err != nil {
		return err
	}
	err := workflow.Await(ctx, func() bool { return message.done() || message.err != nil || message.shouldContinueAsNew(ctx) })
	switch {
	case err != nil:
		return err
	case message.err != nil || message.done():
		return message.err
	}
	return workflow.NewContinueAsNewError(ctx, PostReport, id)
}
