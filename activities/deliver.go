package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// UnconfirmedPost is the type of the error that ends a post which may or may not have
// arrived. Temporal must not repeat it. The error's details are a delivery.Result.
const UnconfirmedPost = "UnconfirmedPost"

// longestOperatorWait is how seldom, at last, a call is repeated that only an operator can make work.
const longestOperatorWait = 3 * time.Minute

// PostMessage posts an episode's or a notice's message.
func (a *Activities) PostMessage(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.Post, step)
}

// PostReply posts a reply, which notifies people where an edit would not.
func (a *Activities) PostReply(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.Post, step)
}

// FindEarlierPost searches Slack for a post that it did not confirm.
func (a *Activities) FindEarlierPost(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.FindEarlierPost, step)
}

// AdoptPost records the post that FindEarlierPost found.
func (a *Activities) AdoptPost(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.AdoptPost, step)
}

// UpdateMessage edits the message to its newest revision.
func (a *Activities) UpdateMessage(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.Edit, step)
}

// FindDuplicates searches Slack for further copies of a message that was posted more than once.
func (a *Activities) FindDuplicates(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.FindDuplicates, step)
}

// RemoveDuplicate deletes a copy that FindDuplicates found.
func (a *Activities) RemoveDuplicate(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.RemoveDuplicate, step)
}

// EndDuplicateWatch records that no more duplicates will be looked for.
func (a *Activities) EndDuplicateWatch(ctx context.Context, step delivery.Step) (delivery.Result, error) {
	return takeStep(ctx, a.Sender.EndDuplicateWatch, step)
}

// CheckDelivery reads from the store what Slack has yet to be told.
func (a *Activities) CheckDelivery(ctx context.Context, id string) (delivery.Result, error) {
	defer heartbeat(ctx)()
	return a.Sender.Check(ctx, id)
}

func takeStep(ctx context.Context, take func(context.Context, delivery.Step) (delivery.Result, error), step delivery.Step) (delivery.Result, error) {
	defer heartbeat(ctx)()
	result, err := take(ctx, step)
	if err != nil || result.Outcome != delivery.Unconfirmed {
		return result, forRetry(ctx, err)
	}
	// As an error, it stands out in the workflow's timeline.
	cause := "an earlier attempt did not finish"
	if result.Code != "" {
		cause = "Slack did not confirm it (" + result.Code + ")"
	}
	return delivery.Result{}, temporal.NewApplicationErrorWithOptions("The post may or may not have arrived: "+cause, UnconfirmedPost,
		temporal.ApplicationErrorOptions{NonRetryable: true, Details: []any{result}, Category: temporal.ApplicationErrorCategoryBenign})
}

// forRetry tells Temporal when to repeat a call that Slack failed. Other errors keep the retry policy's pace.
func forRetry(ctx context.Context, err error) error {
	failure, ok := slack.AsFailure(err)
	if !ok {
		return err
	}
	delay := failure.RetryAfter
	if failure.Lasting() {
		doublings := min(activity.GetInfo(ctx).Attempt-1, 10)
		delay = min(time.Second<<doublings, longestOperatorWait)
	}
	// The sender has logged it, and Benign keeps the SDK from doing so again.
	return temporal.NewApplicationErrorWithOptions(err.Error(), failure.Code, temporal.ApplicationErrorOptions{
		NextRetryDelay: delay, Category: temporal.ApplicationErrorCategoryBenign,
	})
}
