package workflows

import (
	"cmp"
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
	if isHistoryV1(ctx) {
		return silenceV1(ctx, silence)
	}
	notice := keepMessage(ctx, silence.ID(), func(plan delivery.Plan) {
		workflow.SetCurrentDetails(ctx, "The feed fell silent at "+instant(silence.Since)+".\n\n"+deliveryDetails(plan))
	})
	await := func(condition func() bool) error {
		err := workflow.Await(ctx, func() bool { return condition() || notice.err != nil || notice.shouldContinueAsNew(ctx) })
		if err != nil || notice.err != nil || condition() {
			return cmp.Or(err, notice.err)
		}
		return workflow.NewContinueAsNewError(ctx, Silence, silence)
	}

	if silence.Resumed.IsZero() {
		if err := render(ctx, notice, "Word the notice that the feed is silent", act.RenderSilence, silence); err != nil {
			return err
		}
		feed := awaitFeed(ctx, silence)
		if err := await(feed.IsReady); err != nil {
			return err
		}
		// Any other error means that the limit ran out, and that the notice is still true.
		if err := feed.Get(ctx, &silence.Resumed); temporal.IsCanceledError(err) {
			return err
		}
	}
	if !silence.Resumed.IsZero() {
		if err := render(ctx, notice, "Word the notice that the feed is back", act.RenderSilence, silence); err != nil {
			return err
		}
	}
	return await(notice.done)
}

// awaitFeed gives the time at which the feed was heard again, or fails at the SilenceLimit.
func awaitFeed(ctx workflow.Context, silence activities.Silence) workflow.Future {
	limit := max(silence.Since.Add(SilenceLimit).Sub(workflow.Now(ctx)), time.Minute)
	ctx = workflow.WithScheduleToCloseTimeout(withSummary(ctx, "Wait for the feed to resume"), limit)
	return workflow.ExecuteActivity(ctx, act.AwaitFeed, silence)
}
