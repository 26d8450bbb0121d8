package delivery

import (
	"context"
	"errors"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// recordFailure records a failed call that was made from the entry as it was before. It returns
// a result if the workflow has another way to go on, and otherwise the error, for Temporal
// to try again. A post passes endAttempt, which may give an outcome of its own.
func (s *Sender) recordFailure(ctx context.Context, before *outbox.Entry, err error, endAttempt func(*outbox.Entry, *slack.Failure) Outcome) (Result, error) {
	failure, ok := slack.AsFailure(err)
	if !ok {
		return Result{}, err
	}
	newChannel := s.channelToMoveTo(ctx, before, failure)
	var outcome Outcome
	entry, err := s.record(ctx, before.ID, func(e *outbox.Entry) {
		outcome = tryAgain
		if endAttempt != nil {
			outcome = endAttempt(e, failure)
		}
		e.LastError = failure.Code
		e.FailureState = outbox.Retrying
		if outcome == tryAgain {
			outcome = workAround(e, before, failure, newChannel)
		}
	})
	s.Log.Warn("Slack call failed", "episode", before.ID, "method", failure.Method, "code", failure.Code, "delivery", entry.Status().State)
	if err == nil && failure.RetryAfter > 0 {
		until := s.Now().Add(failure.RetryAfter)
		err = s.Store.UpdatePace(ctx, func(p *outbox.Pace) { p.Pause(string(failure.Method), until) })
	}
	if err != nil || outcome == tryAgain {
		return Result{}, errors.Join(failure, err)
	}
	return Result{Outcome: outcome, Code: failure.Code, Wait: failure.RetryAfter, Plan: s.Plan(entry)}, nil
}

// channelToMoveTo returns the configured channel if the entry's own is closed and that one is not.
// It is tried first, because a move forgets the old message, whose channel may yet be restored.
func (s *Sender) channelToMoveTo(ctx context.Context, e *outbox.Entry, failure *slack.Failure) string {
	configured := s.channelOf(e)
	if failure.Class != slack.ChannelClosed || configured == e.Channel {
		return ""
	}
	if err := s.Slack.CheckHistory(ctx, configured); err != nil {
		s.Log.Warn("message cannot move to the configured channel", "episode", e.ID, "channel", configured, "error", err)
		return ""
	}
	return configured
}

// workAround changes the entry so that delivery can get past a failure, or gives tryAgain.
func workAround(e, before *outbox.Entry, failure *slack.Failure, newChannel string) Outcome {
	switch {
	case failure.RetryAfter > 0:
		return Throttled
	case e.Channel != before.Channel || e.Post.TS != before.Post.TS:
		return NotDue // Another step has already moved or replaced the message.
	case newChannel != "" && !e.NeedsSending():
		// Only a look for duplicates was refused, and there is no news to post elsewhere.
		for _, kind := range e.MessageKinds() {
			e.PostOf(kind).EndDuplicateWatch()
		}
		return NotDue
	case newChannel != "":
		e.MoveTo(newChannel)
		return PostAgain
	case failure.Class == slack.MessageGone && e.Post.TS != "":
		e.MessageGone()
		return PostAgain
	case failure.Lasting():
		e.FailureState = outbox.Blocked
	}
	return tryAgain
}
