package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// silenceV1 finishes a Silence workflow of history v1. It must keep asking for
// the same activities and timers, in the same order.
func silenceV1(ctx workflow.Context, silence activities.Silence) error {
	if err := announceV1(ctx, silence); err != nil {
		return err
	}
	err := awaitFeed(ctx, silence).Get(ctx, &silence.Resumed)
	if err == nil {
		return announceV1(ctx, silence)
	}
	if temporal.IsCanceledError(err) {
		return err
	}
	return nil // The limit ran out, and the notice is still true.
}

func announceV1(ctx workflow.Context, silence activities.Silence) error {
	if err := workflow.ExecuteActivity(withSummary(ctx, "Word the notice"), act.NoteSilence, silence).Get(ctx, nil); err != nil {
		return err
	}
	for {
		var progress delivery.Progress
		if err := deliverV1(ctx, silence.ID()).Get(ctx, &progress); err != nil || !progress.Unfinished {
			return err
		}
		if err := sleep(ctx, progress.Wait, "Wait for the next delivery"); err != nil {
			return err
		}
	}
}
