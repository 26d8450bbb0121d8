package store

import (
	"context"
	"errors"

	"github.com/nodefall/nodefall/internal/store/document"
)

// ErrStaleRevision means that another worker has taken over since the caller began.
var ErrStaleRevision = errors.New("the record has changed since it was read")

// Guard holds the revision of what one workflow writes. Take it before reading any facts, and
// hand it back with whatever was worked out from them. A worker that was frozen in between
// is then refused, and cannot store an old answer as a new one.
type Guard struct {
	workflow string
	revision int
}

// storedRevision is a record of its own, because a worker that does not know
// a field drops it when it rewrites the record.
type storedRevision struct {
	Revision int `json:"revision"`
}

func (s *Store) revisions() table[storedRevision] {
	return table[storedRevision]{s, document.Revisions, func(*storedRevision) document.Document {
		return document.Document{Expires: s.episodeExpiry(s.now())}
	}}
}

// Guard takes the guard of a workflow's writes.
func (s *Store) Guard(ctx context.Context, workflow string) (Guard, error) {
	found, err := s.revisions().get(ctx, workflow)
	return Guard{workflow, found[workflow].Revision}, err
}

// TakeOver is Guard, and shuts out everyone who has taken it so far.
func (s *Store) TakeOver(ctx context.Context, workflow string) (Guard, error) {
	stored, err := s.revisions().updateOne(ctx, workflow, func(stored *storedRevision) bool {
		stored.Revision++
		return true
	})
	return Guard{workflow, stored.Revision}, err
}

// check is the part of a transaction that fails it if the guard is stale. The zero Guard always passes.
func (s *Store) check(guard Guard) edit { return s.advance(guard, 0) }

// advance is check, and also raises the revision.
func (s *Store) advance(guard Guard, by int) edit {
	var keys []string
	if guard.workflow != "" {
		keys = append(keys, guard.workflow)
	}
	return s.revisions().editOrFail(keys, func(_ string, stored *storedRevision) (bool, error) {
		if stored.Revision != guard.revision {
			return false, ErrStaleRevision
		}
		stored.Revision += by
		return by > 0, nil
	})
}
