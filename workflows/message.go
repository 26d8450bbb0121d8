package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// editHeadStart is how long a reply waits for an edit that is on its way to Slack.
const editHeadStart = time.Second

// messageKeeper keeps one Slack message, and its replies, true to the draft in the store.
// Its workflow calls render when there may be news, and waits for done before it ends.
//
// Posting, editing, replying and removing duplicates each have a loop of their
// own, so that one which Slack holds up delays no other.
type messageKeeper struct {
	stepRunner
	// editing is set while an edit's activity runs, and not while an edit waits for its turn.
	editing bool
	// newlyPosted is set once the message has a new address, which others may want to link to.
	newlyPosted bool
	// watched holds the ts of the messages whose duplicates are being looked for.
	watched map[string]bool
}

// keepMessage starts the loops for the outbox entry with the given ID. onPlan hears of each new plan.
func keepMessage(ctx workflow.Context, id string, onPlan func(delivery.Plan)) *messageKeeper {
	k := &messageKeeper{stepRunner: stepRunner{id: id, onPlan: onPlan}, watched: map[string]bool{}}
	k.whenPlanned(ctx, func() bool { return k.plan.Post != nil }, k.post)
	k.whenPlanned(ctx, func() bool { return k.plan.Edit != nil }, k.edit)
	k.whenPlanned(ctx, func() bool { return k.plan.Reply != nil }, k.reply)
	k.whenPlanned(ctx, func() bool { return k.unwatchedMessage() != nil }, k.startDuplicateWatch)
	k.whenever(ctx, func() bool { return k.planMayBeOld }, k.readPlan)
	return k
}

func (k *messageKeeper) post(ctx workflow.Context) error {
	step, err := k.ruleOutEarlierPost(ctx, *k.plan.Post)
	if err != nil || step == nil {
		return err
	}
	result, err := k.runAndWaitIfThrottled(ctx, postSummary(*step), act.PostMessage, *step)
	k.newlyPosted = k.newlyPosted || result.Outcome == delivery.Done
	return err
}

func (k *messageKeeper) edit(ctx workflow.Context) error {
	step := *k.plan.Edit
	k.editing = true
	result, err := k.run(ctx, fmt.Sprintf("Edit the message in %s to revision %d", step.Channel, step.Revision), act.UpdateMessage, step)
	k.editing = false
	if err != nil {
		return err
	}
	return waitIfThrottled(ctx, result)
}

func (k *messageKeeper) reply(ctx workflow.Context) error {
	// The edit may find the message deleted. Its replacement then notifies, and no reply should.
	err := awaitFor(ctx, editHeadStart, "Let the edit go before the reply", func() bool { return !k.editing })
	if err != nil || k.planMayBeOld || k.plan.Reply == nil {
		return err
	}
	step, err := k.ruleOutEarlierPost(ctx, *k.plan.Reply)
	if err != nil || step == nil {
		return err
	}
	result, err := k.runAndWaitIfThrottled(ctx, replySummary(*step), act.PostReply, *step)
	if err != nil || result.Outcome != delivery.ThreadClosed {
		return err
	}
	step.TopLevel = true
	_, err = k.runAndWaitIfThrottled(ctx, replySummary(*step), act.PostReply, *step)
	return err
}

// ruleOutEarlierPost looks for the attempts that Slack did not confirm, and adopts one
// if it arrived. If none did, it returns the post to send, as that stands after the search.
func (k *messageKeeper) ruleOutEarlierPost(ctx workflow.Context, step delivery.Step) (*delivery.Step, error) {
	if step.Unconfirmed == 0 {
		return &step, nil
	}
	what := nameOf(step.Kind)
	if err := sleep(ctx, delivery.PauseAfter(step.Unconfirmed), "Slack did not confirm the "+what+": wait, then look for it"); err != nil {
		return nil, err
	}
	for {
		search, err := k.runUntilNotThrottled(ctx, "Look for the unconfirmed "+what+" in "+step.Channel, act.FindEarlierPost, step)
		if err != nil {
			return nil, err
		}
		switch search.Outcome {
		case delivery.Found:
			step.Copy = search.Copies[0]
			_, err := k.run(ctx, "Found it: adopt the "+what+" "+step.Copy.TS+", and do not post again", act.AdoptPost, step)
			k.newlyPosted = k.newlyPosted || step.Kind == outbox.Main
			return nil, err
		case delivery.NotFoundYet:
			if err := sleep(ctx, search.Wait, "Not found yet: wait for Slack's history to catch up"); err != nil {
				return nil, err
			}
		case delivery.NotFound:
			return search.Plan.PostOf(step.Kind), nil
		default:
			return nil, nil
		}
	}
}

func nameOf(kind outbox.MessageKind) string {
	if kind == outbox.Main {
		return "message"
	}
	return "reply"
}
