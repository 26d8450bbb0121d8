package activities

import (
	"context"

	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// Only workflows of history v1 call these activities.

// Correlate is CorrelateEpisode and then RenderEpisode.
func (a *Activities) Correlate(ctx context.Context, input CorrelateInput) (Summary, error) {
	summary, err := a.CorrelateEpisode(ctx, input)
	if err != nil {
		return Summary{}, err
	}
	rendered, err := a.RenderEpisode(ctx, input.ID)
	summary.Revision = rendered.Plan.Desired
	summary.Undelivered = !rendered.Plan.Done()
	return summary, err
}

// NoteSilence is RenderSilence without a result.
func (a *Activities) NoteSilence(ctx context.Context, silence Silence) error {
	_, err := a.RenderSilence(ctx, silence)
	return err
}

// Deliver brings Slack as close to an episode's or notice's newest revision as it can now.
func (a *Activities) Deliver(ctx context.Context, id string) (delivery.Progress, error) {
	defer heartbeat(ctx)()
	progress, err := a.Sender.DeliverV1(ctx, id)
	return progress, forRetry(ctx, err)
}
