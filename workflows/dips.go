package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/ingest/follow"
)

// newsPerPass keeps an activity's input far below the payload limit.
const newsPerPass = 2000

// Dips is the only writer of one cluster's dips and incidents. It works when a fact
// concerns a dip or a deadline falls, and closes as soon as it has nothing to wait for.
func Dips(ctx workflow.Context, waiting activities.FollowInput) error {
	ctx = withRetries(ctx)
	signals := workflow.GetSignalChannel(ctx, SignalNews)
	signalled := func() bool { return signals.Len() > 0 }
	for {
		for news := []follow.News(nil); signals.ReceiveAsync(&news); news = nil {
			waiting.News = append(waiting.News, news...)
		}
		waiting.News = follow.Merge(waiting.News)
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() && len(waiting.News) <= newsPerPass {
			return workflow.NewContinueAsNewError(ctx, Dips, waiting)
		}

		n := min(len(waiting.News), newsPerPass)
		input := activities.FollowInput{Cluster: waiting.Cluster, News: waiting.News[:n]}
		waiting.News = waiting.News[n:]
		result, err := execute(ctx, followSummary(input), act.FollowDips, input)
		if err != nil {
			return err
		}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Services with a dip or a drain under way: %d.", result.Open))

		switch wait := result.NextPass.Sub(workflow.Now(ctx)); {
		case len(waiting.News) > 0 || signalled():
		case result.NextPass.IsZero():
			return nil
		case wait > 0:
			if err := awaitFor(ctx, max(wait, time.Millisecond), "Wait for news, or for a deadline", signalled); err != nil {
				return err
			}
		}
	}
}

func followSummary(input activities.FollowInput) string {
	if len(input.News) == 0 {
		return "Check the dips against the feed and their deadlines"
	}
	return "Work out the dips that the news concerns"
}
