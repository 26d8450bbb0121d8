package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// unwatchedMessage returns a message that may have a duplicate which nothing looks for yet.
func (k *messageKeeper) unwatchedMessage() *delivery.Step {
	for _, step := range k.plan.Duplicates {
		if !k.watched[step.TS] {
			return &step
		}
	}
	return nil
}

func (k *messageKeeper) startDuplicateWatch(ctx workflow.Context) error {
	step, historyLag := *k.unwatchedMessage(), k.plan.HistoryLag
	k.watched[step.TS] = true
	k.spawn(ctx, func(ctx workflow.Context) error {
		defer delete(k.watched, step.TS)
		return k.watchForDuplicates(ctx, step, historyLag)
	})
	return nil
}

// watchForDuplicates follows a post that was sent again. The attempt before it
// may have arrived after all, and show in history only later.
func (k *messageKeeper) watchForDuplicates(ctx workflow.Context, step delivery.Step, historyLag time.Duration) error {
	what := nameOf(step.Kind)
	var waited time.Duration
	for _, after := range delivery.DuplicateLooks(historyLag) {
		if err := sleep(ctx, after-waited, "The "+what+" was sent more than once: wait, then look for a duplicate"); err != nil {
			return err
		}
		waited = after
		search, err := k.runUntilNotThrottled(ctx, "Look for a duplicate "+what+" in "+step.Channel, act.FindDuplicates, step)
		if err != nil || !search.Plan.WatchesForDuplicates(step) {
			return err
		}
		for _, duplicate := range search.Copies {
			removal := step
			removal.Copy = duplicate
			if _, err := k.runUntilNotThrottled(ctx, "Remove the duplicate "+what+" "+duplicate.TS, act.RemoveDuplicate, removal); err != nil {
				return err
			}
		}
	}
	_, err := k.run(ctx, "Stop looking for a duplicate "+what, act.EndDuplicateWatch, step)
	return err
}
