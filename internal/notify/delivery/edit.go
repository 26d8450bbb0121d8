package delivery

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// Edit brings the posted message to its newest revision.
func (s *Sender) Edit(ctx context.Context, step Step) (Result, error) {
	outcome, wait, err := s.takeEditFromBudget(ctx)
	if err != nil {
		return Result{}, err
	}
	if wait > 0 {
		return s.postpone(ctx, step.ID, outcome, wait)
	}

	// The time starts before the read, so that a worker that freezes after it cannot undo a later edit.
	call, cancel := context.WithTimeout(ctx, slack.CallTimeout)
	defer cancel()
	entry, err := s.read(ctx, step.ID)
	if err != nil || s.Plan(entry).Edit == nil {
		return s.Result(NotDue, entry), err
	}
	m, ts := outgoingMessage(entry, outbox.Main), entry.Post.TS
	err = s.Slack.Update(call, ts, m)
	if refusal, refused := slack.FailedWith(err, slack.ContentRefused); refused {
		// The second call does not wait for the budget, or a busy channel might never get it.
		err = s.Store.UpdatePace(ctx, func(p *outbox.Pace) { p.SpendUpdate(s.Now(), s.UpdatesPerMinute) })
		if err == nil {
			err = s.Slack.Update(call, ts, m.Minimal(refusal))
		}
	}
	if err != nil {
		return s.recordFailure(ctx, entry, err, nil)
	}

	revision := entry.Desired
	s.Log.Info("message updated", "episode", step.ID, "revision", revision)
	entry, err = s.record(ctx, step.ID, func(e *outbox.Entry) {
		e.Edited(ts, revision)
	})
	return s.Result(Done, entry), err
}

// takeEditFromBudget spends one edit, or says how long to wait and why. A wait spends nothing.
func (s *Sender) takeEditFromBudget(ctx context.Context) (why Outcome, wait time.Duration, err error) {
	err = s.Store.UpdatePace(ctx, func(p *outbox.Pace) {
		why, wait = Throttled, p.PausedFor(string(slack.UpdateMessage), s.Now())
		if wait == 0 {
			why, wait = OverBudget, p.TakeUpdate(s.Now(), s.UpdatesPerMinute)
		}
	})
	return why, wait, err
}
