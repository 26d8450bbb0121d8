package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// episodeV1 finishes an Episode workflow of history v1. It must keep asking for
// the same activities and timers, in the same order.
type episodeV1 struct {
	*episodeSchedule
	// delivering is the Deliver activity that is running, and deliverAt when the next is due.
	delivering workflow.Future
	deliverAt  time.Time
	// revisedDuringDelivery is set by a revision that the running Deliver may not have seen.
	revisedDuringDelivery bool
}

func (e *episodeV1) run(ctx workflow.Context) error {
	for ctx.Err() == nil {
		e.takeSignals(ctx)
		now := workflow.Now(ctx)
		if e.shouldContinueAsNew(ctx) {
			return e.continueAsNew(ctx)
		}
		if e.Undelivered && e.delivering == nil && !now.Before(e.deliverAt) {
			e.delivering = deliverV1(ctx, e.id)
			e.revisedDuringDelivery = false
		}
		due, more := e.nextCorrelation(now)
		closed := !more && !e.Undelivered && e.delivering == nil
		workflow.SetCurrentDetails(ctx, episodeDetails(e.id, e.EpisodeState, e.deliveryDetails(), closed))
		var err error
		switch {
		case closed:
			return nil
		case more && !now.Before(due):
			err = e.correlateAndRender(ctx)
		default:
			err = e.wait(ctx, due, more)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (e *episodeV1) shouldContinueAsNew(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() && (e.delivering == nil || info.GetCurrentHistoryLength() > longestHistory)
}

func (e *episodeV1) correlateAndRender(ctx workflow.Context) error {
	summary, err := e.correlate(ctx, func(input activities.CorrelateInput) (activities.Summary, error) {
		return execute(ctx, correlateSummary(input), act.Correlate, input)
	})
	if err != nil {
		return err
	}
	if summary.Undelivered && (summary.Revision != e.Revision || !e.Undelivered) {
		e.revisedDuringDelivery = true
		e.deliverAt = time.Time{}
	}
	e.Summary = summary
	return e.takeDelivery(ctx)
}

// wait blocks until a signal comes, Deliver ends, or something is due.
func (e *episodeV1) wait(ctx workflow.Context, correlateAt time.Time, more bool) error {
	due := projection.Forever
	if more {
		due = correlateAt
	}
	if e.Undelivered && e.delivering == nil {
		due = projection.Earliest(due, e.deliverAt)
	}
	woken := func() bool { return e.hasNewSignal(ctx) || e.delivering != nil && e.delivering.IsReady() }
	var err error
	if due.Equal(projection.Forever) {
		err = workflow.Await(ctx, woken)
	} else {
		timerCtx, cancelTimer := workflow.WithCancel(ctx)
		_, err = workflow.AwaitWithOptions(timerCtx, workflow.AwaitOptions{
			Timeout: due.Sub(workflow.Now(ctx)), TimerOptions: workflow.TimerOptions{Summary: "Wait for a signal, the next look or the next delivery"},
		}, woken)
		cancelTimer()
	}
	if err != nil {
		return err
	}
	return e.takeDelivery(ctx)
}

// takeDelivery notes the result of the running Deliver, if it has ended.
func (e *episodeV1) takeDelivery(ctx workflow.Context) error {
	if e.delivering == nil || !e.delivering.IsReady() {
		return nil
	}
	var progress delivery.Progress
	if err := e.delivering.Get(ctx, &progress); err != nil {
		return err
	}
	e.delivering, e.Delivered = nil, progress.Delivered
	e.Undelivered = progress.Unfinished || e.revisedDuringDelivery
	if !e.revisedDuringDelivery {
		e.deliverAt = workflow.Now(ctx).Add(progress.Wait)
	}
	return nil
}

func (e *episodeV1) deliveryDetails() string {
	if e.Undelivered {
		return fmt.Sprintf("Slack: revision %d is being delivered.", e.Revision)
	}
	return fmt.Sprintf("Slack: nothing to send, at revision %d.", e.Revision)
}

func deliverV1(ctx workflow.Context, id string) workflow.Future {
	return workflow.ExecuteActivity(withSummary(ctx, "Bring Slack up to date"), act.Deliver, id)
}
