package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// DuplicateLooks returns how long after a repeated post to look, each time, for the one before it.
func DuplicateLooks(historyLag time.Duration) []time.Duration {
	return []time.Duration{historyLag, 2 * historyLag, 4 * historyLag, 12 * historyLag, 60 * historyLag}
}

// duplicateWatch is the time until the last of those looks.
func (s *Sender) duplicateWatch() time.Duration { return slices.Max(DuplicateLooks(s.HistoryLag)) }

// WatchesForDuplicates reports whether the plan still has a step of Plan.Duplicates.
func (p Plan) WatchesForDuplicates(step Step) bool {
	return slices.ContainsFunc(p.Duplicates, func(d Step) bool { return d.Kind == step.Kind && d.TS == step.TS })
}

// FindDuplicates looks for copies that history showed too late to prevent a second post.
func (s *Sender) FindDuplicates(ctx context.Context, step Step) (Result, error) {
	entry, err := s.read(ctx, step.ID)
	if err != nil || !s.Plan(entry).WatchesForDuplicates(step) {
		return s.Result(NotDue, entry), err
	}
	return s.search(ctx, entry, step.Kind, entry.PostOf(step.Kind).DuplicatesFrom)
}

// RemoveDuplicate deletes a copy that FindDuplicates found.
func (s *Sender) RemoveDuplicate(ctx context.Context, step Step) (Result, error) {
	wait, err := s.pausedFor(ctx, slack.DeleteMessage)
	if err != nil {
		return Result{}, err
	}
	if wait > 0 {
		return s.postpone(ctx, step.ID, Throttled, wait)
	}
	// If the message was replaced during the search, the copy may be its replacement.
	entry, err := s.read(ctx, step.ID)
	if err != nil || !s.Plan(entry).WatchesForDuplicates(step) {
		return s.Result(NotDue, entry), err
	}
	if err := s.Slack.Delete(ctx, entry.Channel, step.Copy.TS); err != nil {
		return s.recordFailure(ctx, entry, err, nil)
	}
	s.Log.Warn("duplicate message removed", "episode", step.ID, "ts", step.Copy.TS)
	return s.Result(Done, entry), nil
}

// EndDuplicateWatch records that the last look for duplicates is over.
func (s *Sender) EndDuplicateWatch(ctx context.Context, step Step) (Result, error) {
	entry, err := s.record(ctx, step.ID, func(e *outbox.Entry) {
		if post := e.PostOf(step.Kind); post.TS == step.TS {
			post.EndDuplicateWatch()
		}
	})
	return s.Result(Done, entry), err
}
