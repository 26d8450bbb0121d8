package store

import (
	"context"
	"errors"

	"github.com/nodefall/nodefall/internal/store/document"
)

// ErrStaleRevision means that an episode was written after the caller read it.
var ErrStaleRevision = errors.New("the episode has changed since it was read")

// Revision counts the writes to an episode. Read it before the episode and its facts, and
// hand it back with whatever was worked out from them. A worker that was frozen in between
// is then refused, and cannot store an old answer as a new one.
type Revision int

// storedRevision is a record of its own, because a worker that does not know
// a field drops it when it rewrites the record.
type storedRevision struct {
	Revision Revision `json:"revision"`
}

func (s *Store) revisions() table[storedRevision] {
	return table[storedRevision]{s, document.Revisions, func(*storedRevision) document.Document {
		return document.Document{Expires: s.episodeExpiry(s.now())}
	}}
}

// EpisodeRevision is 0 for an episode that has no revision stored.
func (s *Store) EpisodeRevision(ctx context.Context, id string) (Revision, error) {
	found, err := s.revisions().get(ctx, id)
	return found[id].Revision, err
}

// RaiseEpisodeRevision shuts out everyone who has read the episode so far.
func (s *Store) RaiseEpisodeRevision(ctx context.Context, id string) error {
	_, err := s.revisions().updateOne(ctx, id, func(stored *storedRevision) bool {
		stored.Revision++
		return true
	})
	return err
}

// swapRevision is the part of a transaction that fails it unless the episode is at revision from.
func (s *Store) swapRevision(id string, from, to Revision) edit {
	return s.revisions().editOrFail([]string{id}, func(_ string, stored *storedRevision) (bool, error) {
		if stored.Revision != from {
			return false, ErrStaleRevision
		}
		stored.Revision = to
		return to != from, nil
	})
}
