package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// Deliver brings Slack as close to an episode's or notice's newest revision as it can now.
func (a *Activities) Deliver(ctx context.Context, id string) (delivery.Progress, error) {
	defer heartbeat(ctx)()
	progress, err := a.Courier.Deliver(ctx, id)
	if failure, ok := errors.AsType[*delivery.Failure](err); ok {
		// The courier has logged it, which Benign keeps the SDK from doing again.
		return progress, temporal.NewApplicationErrorWithOptions(failure.Error(), failure.Code, temporal.ApplicationErrorOptions{
			NextRetryDelay: failure.RetryAfter, Category: temporal.ApplicationErrorCategoryBenign,
		})
	}
	return progress, err
}
