package workflows

import (
	"cmp"
	"context"
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// longestHistory is where a run continues as new even with a step under way. Temporal ends one at 51,200 events.
const longestHistory = 8000

// stepActivity carries out one step of delivery.
type stepActivity = func(context.Context, delivery.Step) (delivery.Result, error)

// stepRunner runs the activities of one message, and holds the newest plan that they returned.
type stepRunner struct {
	// id is the outbox entry's.
	id     string
	plan   delivery.Plan
	onPlan func(delivery.Plan)
	// planMayBeOld is set when two steps overlapped, so that it is not known which saw the record last.
	// No step starts until the plan has been read again.
	planMayBeOld      bool
	running, finished int
	// err ends the workflow. Since activities are retried for ever, it is nearly always a cancellation.
	err error
}

// done reports whether Slack is up to date, and nothing is left to look for.
func (r *stepRunner) done() bool { return r.plan.Done() && r.running == 0 && !r.planMayBeOld }

// shouldContinueAsNew waits for the steps under way to end, unless Slack holds
// one up for so long that the history would reach its limit.
func (r *stepRunner) shouldContinueAsNew(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() && (r.running == 0 || info.GetCurrentHistoryLength() > longestHistory)
}

// spawn does work beside the rest of the workflow.
func (r *stepRunner) spawn(ctx workflow.Context, work func(workflow.Context) error) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		err := work(ctx)
		r.err = cmp.Or(r.err, err)
	})
}

// whenPlanned is whenever for work that the plan asks for.
func (r *stepRunner) whenPlanned(ctx workflow.Context, planned func() bool, work func(workflow.Context) error) {
	r.whenever(ctx, func() bool { return !r.planMayBeOld && planned() }, work)
}

// whenever starts a loop that does the work each time that it is due.
func (r *stepRunner) whenever(ctx workflow.Context, due func() bool, work func(workflow.Context) error) {
	r.spawn(ctx, func(ctx workflow.Context) error {
		for {
			if err := workflow.Await(ctx, due); err != nil {
				return err
			}
			if err := work(ctx); err != nil {
				return err
			}
		}
	})
}

// takePlanFrom runs an activity that may change the record, and notes what it says is left to do.
func (r *stepRunner) takePlanFrom(activity func() (delivery.Result, error)) (delivery.Result, error) {
	finish := r.beginStep()
	result, err := activity()
	if err == nil { // Any error ends the workflow.
		finish(result.Plan)
	}
	return result, err
}

// beginStep notes that an activity may change the record. finish takes the plan that it ends with.
func (r *stepRunner) beginStep() (finish func(delivery.Plan)) {
	finishedBefore := r.finished
	r.running++
	return func(plan delivery.Plan) {
		r.running--
		if r.finished == finishedBefore {
			r.setPlan(plan)
		} else {
			r.planMayBeOld = true
		}
		r.finished++
	}
}

// readPlan drops what it read if a step ended meanwhile, since that may have seen a newer record.
func (r *stepRunner) readPlan(ctx workflow.Context) error {
	finishedBefore := r.finished
	result, err := executeLocallyFirst(ctx, "Check what Slack has yet to be told", act.CheckDelivery, r.id)
	if err == nil && r.finished == finishedBefore {
		r.setPlan(result.Plan)
	}
	return err
}

func (r *stepRunner) setPlan(plan delivery.Plan) {
	r.plan, r.planMayBeOld = plan, false
	r.onPlan(plan)
}

// run takes a step. Temporal repeats it for as long as it fails.
func (r *stepRunner) run(ctx workflow.Context, summary string, activity stepActivity, step delivery.Step) (delivery.Result, error) {
	return r.takePlanFrom(func() (delivery.Result, error) {
		result, err := execute(ctx, summary, activity, step)
		// An unconfirmed post comes as an error, with its result inside.
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == activities.UnconfirmedPost {
			err = failure.Details(&result)
		}
		return result, err
	})
}

// runAndWaitIfThrottled leaves it to the caller's loop to plan a throttled step again.
func (r *stepRunner) runAndWaitIfThrottled(ctx workflow.Context, summary string, activity stepActivity, step delivery.Step) (delivery.Result, error) {
	result, err := r.run(ctx, summary, activity, step)
	if err != nil {
		return result, err
	}
	return result, waitIfThrottled(ctx, result)
}

// runUntilNotThrottled repeats a step while it is throttled.
func (r *stepRunner) runUntilNotThrottled(ctx workflow.Context, summary string, activity stepActivity, step delivery.Step) (delivery.Result, error) {
	for {
		result, err := r.runAndWaitIfThrottled(ctx, summary, activity, step)
		if err != nil || result.Outcome != delivery.Throttled {
			return result, err
		}
	}
}

func waitIfThrottled(ctx workflow.Context, result delivery.Result) error {
	switch result.Outcome {
	case delivery.Throttled:
		return sleep(ctx, result.Wait, "Wait out Slack's rate limit")
	case delivery.OverBudget:
		return sleep(ctx, result.Wait, "Wait for the shared budget of edits")
	default:
		return nil
	}
}

// render runs an activity that saves a message's draft.
func render[I any](ctx workflow.Context, k *messageKeeper, summary string, activity func(context.Context, I) (delivery.Result, error), input I) error {
	_, err := k.takePlanFrom(func() (delivery.Result, error) { return executeLocallyFirst(ctx, summary, activity, input) })
	return err
}
