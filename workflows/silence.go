package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// SilenceLimit is how long a silent feed is waited for. After it the cluster is taken to be gone.
const SilenceLimit = 7 * 24 * time.Hour

// Silence tells Slack once that a cluster's feed has stopped, and edits the notice when it resumes.
func Silence(ctx workflow.Context, silence activities.Silence) error {
	ctx = withRetries(ctx)
	if err := announce(ctx, silence); err != nil {
		return err
	}
	err := workflow.ExecuteActivity(workflow.WithScheduleToCloseTimeout(ctx, SilenceLimit), act.AwaitFeed, silence).Get(ctx, &silence.Resumed)
	if err == nil {
		return announce(ctx, silence)
	}
	if temporal.IsCanceledError(err) {
		return err
	}
	return nil // The limit ran out, and the notice is still true.
}

func announce(ctx workflow.Context, silence activities.Silence) error {
	if err := workflow.ExecuteActivity(ctx, act.NoteSilence, silence).Get(ctx, nil); err != nil {
		return err
	}
	for {
		var progress delivery.Progress
		if err := workflow.ExecuteActivity(ctx, act.Deliver, silence.ID()).Get(ctx, &progress); err != nil || !progress.Unfinished {
			return err
		}
		if err := workflow.Sleep(ctx, progress.Wait); err != nil {
			return err
		}
	}
}
