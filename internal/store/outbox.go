package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	needsSending = "behind"
	paceKey      = "slack"
)

func (s *Store) outbox() table[outbox.Entry] {
	return table[outbox.Entry]{s, document.Outbox, func(e *outbox.Entry) document.Document {
		doc := document.Document{Expires: s.episodeExpiry(e.Since)}
		if e.NeedsSending() {
			doc.Fields[document.Scope] = needsSending
		}
		return doc
	}}
}

func (s *Store) pace() table[outbox.Pace] {
	return table[outbox.Pace]{s, document.Pace, func(*outbox.Pace) document.Document { return document.Document{} }}
}

// Outbox returns the delivery records that exist, by ID.
func (s *Store) Outbox(ctx context.Context, ids ...string) (map[string]outbox.Entry, error) {
	return s.outbox().get(ctx, ids...)
}

// NeedsSending returns the delivery records of which Slack has yet to be told something.
func (s *Store) NeedsSending(ctx context.Context) ([]outbox.Entry, error) {
	return s.outbox().find(ctx, document.OutboxToSend, time.Time{}, needsSending)
}

// UpdateOutbox changes a delivery record and returns it. The change may run more than once.
func (s *Store) UpdateOutbox(ctx context.Context, id string, change func(*outbox.Entry)) (outbox.Entry, error) {
	return s.outbox().updateOne(ctx, id, func(e *outbox.Entry) bool {
		e.ID = id
		change(e)
		return true
	})
}

// UpdateEpisodeOutbox is UpdateOutbox for a change that was worked out from an episode.
// It fails with ErrStaleRevision unless the episode is still at that revision.
func (s *Store) UpdateEpisodeOutbox(ctx context.Context, id string, revision Revision, change func(*outbox.Entry)) (outbox.Entry, error) {
	var result outbox.Entry
	err := s.transact(ctx, s.swapRevision(id, revision, revision), s.outbox().edit([]string{id}, func(_ string, e *outbox.Entry) bool {
		e.ID = id
		change(e)
		result = *e
		return true
	}))
	if err != nil {
		return outbox.Entry{}, fmt.Errorf("save the message of %s: %w", id, err)
	}
	return result, nil
}

// Pace returns the shared Slack rate budget.
func (s *Store) Pace(ctx context.Context) (outbox.Pace, error) {
	found, err := s.pace().get(ctx, paceKey)
	return found[paceKey], err
}

// UpdatePace changes the shared Slack rate budget. The change may run more than once.
func (s *Store) UpdatePace(ctx context.Context, change func(*outbox.Pace)) error {
	_, err := s.pace().updateOne(ctx, paceKey, func(p *outbox.Pace) bool { change(p); return true })
	return err
}
