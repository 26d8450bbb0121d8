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

// stepRunner runs the activities of one message, and holds the plan that the last of them returned.
type stepRunner struct {
	plan   delivery.Plan
	onPlan func(delivery.Plan)
	// planMayBeOld is set when the last step overlapped another, and may have read the record before that one wrote it.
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

// track takes the plan from an activity's result.
func (r *stepRunner) track(activity func() (delivery.Result, error)) (delivery.Result, error) {
	finishedBefore := r.finished
	r.running++
	result, err := activity()
	r.running--
	if err != nil {
		return result, err
	}
	r.plan = result.Plan
	r.planMayBeOld = r.finished != finishedBefore
	r.finished++
	r.onPlan(r.plan)
	return result, nil
}

// run takes a step. Temporal repeats it for as long as it fails.
func (r *stepRunner) run(ctx workflow.Context, summary string, activity stepActivity, step delivery.Step) (delivery.Result, error) {
	return r.track(func() (delivery.Result, error) {
		result, err := execute(ctx, summary, activity, step)
		// An unconfirmed post comes as an error, with its result inside.
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == activities.UnconfirmedPost {
			err = failure.Details(&result)
		}
		return result, err
	})
}

// try takes a step and, if that is throttled, waits until it can be tried again.
func (r *stepRunner) try(ctx workflow.Context, summary string, activity stepActivity, step delivery.Step) (delivery.Result, error) {
	result, err := r.run(ctx, summary, activity, step)
	if err != nil {
		return result, err
	}
	return result, waitIfThrottled(ctx, result)
}

// tryUntilAllowed repeats a step while it is throttled.
func (r *stepRunner) tryUntilAllowed(ctx workflow.Context, summary string, activity stepActivity, step delivery.Step) (delivery.Result, error) {
	for {
		result, err := r.try(ctx, summary, activity, step)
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
	_, err := k.track(func() (delivery.Result, error) { return executeLocallyFirst(ctx, summary, activity, input) })
	return err
}
