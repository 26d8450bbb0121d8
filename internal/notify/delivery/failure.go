package delivery

import (
	"context"
	"errors"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// failed records a failed call that was made from the entry as it was before. It returns
// a result if the workflow has another way to go on, and otherwise the error, for Temporal
// to try again. A post passes endAttempt, which may give an outcome of its own.
func (s *Sender) failed(ctx context.Context, before *outbox.Entry, err error, endAttempt func(*outbox.Entry, *slack.Failure) Outcome) (Result, error) {
	failure, ok := slack.AsFailure(err)
	if !ok {
		return Result{}, err
	}
	var outcome Outcome
	entry, err := s.record(ctx, before.ID, func(e *outbox.Entry) {
		outcome = ""
		if endAttempt != nil {
			outcome = endAttempt(e, failure)
		}
		e.LastError = failure.Code
		e.FailureState = outbox.Retrying
		if outcome == "" {
			outcome = s.react(e, before, failure)
		}
	})
	s.Log.Warn("Slack call failed", "episode", before.ID, "method", failure.Method, "code", failure.Code, "delivery", entry.Status().State)
	if err == nil && failure.RetryAfter > 0 {
		until := s.Now().Add(failure.RetryAfter)
		err = s.Store.UpdatePace(ctx, func(p *outbox.Pace) { p.Pause(string(failure.Method), until) })
	}
	if err != nil || outcome == "" {
		return Result{}, errors.Join(failure, err)
	}
	return Result{Outcome: outcome, Code: failure.Code, Wait: failure.RetryAfter, Plan: s.Plan(entry)}, nil
}

// react changes the entry as a failure demands. It gives no outcome if the same call must be made again.
func (s *Sender) react(e, before *outbox.Entry, failure *slack.Failure) Outcome {
	configured := s.Channel(e.Cluster)
	switch {
	case failure.RetryAfter > 0:
		return Throttled
	case e.Channel != before.Channel || e.Post.TS != before.Post.TS:
		return NotDue // Another step has already moved or replaced the message.
	case failure.Class == slack.ChannelClosed && e.Channel != configured:
		e.MoveTo(configured)
		return PostAgain
	case failure.Class == slack.MessageGone && e.Post.TS != "":
		e.Replace()
		return PostAgain
	case failure.Lasting():
		e.FailureState = outbox.Blocked
	}
	return ""
}
