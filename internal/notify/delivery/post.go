package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// PauseAfter is how long to leave Slack alone after it failed to confirm so many attempts at one post.
func PauseAfter(attempts int) time.Duration {
	return min(time.Second<<min(max(attempts-1, 0), 5), 20*time.Second)
}

// Post sends a message or a reply. Slack has no idempotency key, so the attempt is
// stored first, and nothing is sent while the record holds one that nobody has looked for.
func (s *Sender) Post(ctx context.Context, step Step) (Result, error) {
	wait, err := s.pausedFor(ctx, slack.PostMessage)
	if err != nil {
		return Result{}, err
	}
	if wait > 0 {
		return s.postpone(ctx, step.ID, Throttled, wait)
	}

	var attempt outbox.Attempt
	var outcome Outcome
	var deadline time.Time
	entry, err := s.record(ctx, step.ID, func(e *outbox.Entry) {
		// The time starts now, so that a worker that freezes here sends nothing when it wakes.
		deadline = time.Now().Add(slack.CallTimeout)
		attempt, outcome = s.beginAttempt(e, step)
	})
	if err != nil || outcome != attemptBegun {
		return s.Result(outcome, entry), err
	}

	m := outgoingMessage(entry, step.Kind)
	if step.TopLevel {
		m.Thread = ""
	}
	call, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	channel, ts, err := s.Slack.Post(call, m)
	if refusal, refused := slack.FailedWith(err, slack.ContentRefused); refused {
		channel, ts, err = s.Slack.Post(call, m.Minimal(refusal))
	}
	if err != nil {
		return s.recordFailure(ctx, entry, err, func(e *outbox.Entry, failure *slack.Failure) Outcome {
			if failure.Class == slack.Ambiguous {
				e.AttemptUnanswered(attempt, s.Now().Add(s.HistoryLag))
				return Unconfirmed
			}
			e.AttemptNotSent(attempt)
			if failure.Class == slack.ThreadClosed && m.Thread != "" {
				return ThreadClosed
			}
			return tryAgain
		})
	}
	attempt.Channel = channel
	return s.recordArrival(ctx, entry, attempt, ts)
}

// beginAttempt gives attemptBegun, or the reason why nothing may be sent.
func (s *Sender) beginAttempt(e *outbox.Entry, step Step) (outbox.Attempt, Outcome) {
	due := s.Plan(e).PostOf(step.Kind)
	switch {
	case due == nil:
		return outbox.Attempt{}, NotDue
	case due.Unconfirmed > 0 && due.Unconfirmed != step.Unconfirmed:
		// An attempt that crashed, or that Temporal gave up on, has begun since the last search.
		return outbox.Attempt{}, Unconfirmed
	case due.Reason == Outdated:
		e.DropReply()
		return outbox.Attempt{}, NotDue
	}
	now := s.Now()
	return e.BeginAttempt(step.Kind, due.Channel, now, now.Add(slack.CallTimeout+s.HistoryLag)), attemptBegun
}

// FindEarlierPost looks for an unconfirmed attempt. It gives NotFound only when a
// whole search, begun after the attempt would have shown, found nothing.
func (s *Sender) FindEarlierPost(ctx context.Context, step Step) (Result, error) {
	entry, err := s.read(ctx, step.ID)
	if err != nil || !s.stillUnconfirmed(entry, step) {
		return s.Result(NotDue, entry), err
	}
	unconfirmed := entry.PostOf(step.Kind).Unconfirmed
	hiddenFor := unconfirmed.VisibleBy.Sub(s.Now())
	result, err := s.search(ctx, entry, step.Kind, unconfirmed.First)
	if result.Outcome == NotFound && hiddenFor > 0 {
		result.Outcome = NotFoundYet
		result.Wait = min(hiddenFor, max(s.HistoryLag/2, time.Second))
	}
	return result, err
}

// AdoptPost takes the copy that a search found as the message.
func (s *Sender) AdoptPost(ctx context.Context, step Step) (Result, error) {
	entry, err := s.read(ctx, step.ID)
	if err != nil || !s.stillUnconfirmed(entry, step) {
		return s.Result(NotDue, entry), err
	}
	// The copy may be any of several attempts. Unless it says which, it is taken for the first.
	first := entry.PostOf(step.Kind).Unconfirmed
	attempt := outbox.Attempt{Kind: step.Kind, Channel: entry.Channel, Began: first.First, Revision: first.Revision, Alarm: first.Alarm}
	if step.Copy.Revision > 0 {
		attempt.Revision = step.Copy.Revision
	}
	return s.recordArrival(ctx, entry, attempt, step.Copy.TS)
}

func (s *Sender) stillUnconfirmed(e *outbox.Entry, step Step) bool {
	due := s.Plan(e).PostOf(step.Kind)
	return due != nil && due.Unconfirmed > 0 && due.Unconfirmed == step.Unconfirmed && due.Channel == step.Channel
}

// recordArrival records a message that is known to be in the channel.
func (s *Sender) recordArrival(ctx context.Context, before *outbox.Entry, attempt outbox.Attempt, ts string) (Result, error) {
	now := s.Now()
	s.Log.Info("message posted", "episode", before.ID, "key", outgoingMessage(before, attempt.Kind).Key,
		"revision", attempt.Revision, "channel", attempt.Channel, "ts", ts)
	entry, err := s.record(ctx, before.ID, func(e *outbox.Entry) {
		e.AttemptArrived(attempt, ts, now, now.Add(s.duplicateWatch()))
	})
	if err == nil && before.PostedAt.IsZero() && entry.Post.TS == ts && entry.IsEpisode() {
		s.FirstPost(now.Sub(entry.Since).Seconds())
	}
	return s.Result(Done, entry), err
}

// search looks for copies of a message, other than the one that the record knows and the one that it replaced.
func (s *Sender) search(ctx context.Context, entry *outbox.Entry, kind outbox.MessageKind, since time.Time) (Result, error) {
	methods := []slack.Method{slack.ReadHistory}
	if kind != outbox.Main {
		methods = append(methods, slack.ReadThread)
	}
	wait, err := s.pausedFor(ctx, methods...)
	if err != nil {
		return Result{}, err
	}
	if wait > 0 {
		return s.postpone(ctx, entry.ID, Throttled, wait)
	}
	copies, err := s.Slack.FindCopies(ctx, outgoingMessage(entry, kind), since)
	if err != nil {
		return s.recordFailure(ctx, entry, err, nil)
	}
	known := []string{entry.PostOf(kind).TS, entry.Replaced}
	result := s.Result(NotFound, entry)
	for _, found := range copies {
		if !slices.Contains(known, found.TS) {
			result.Outcome = Found
			result.Copies = append(result.Copies, found)
		}
	}
	return result, nil
}
