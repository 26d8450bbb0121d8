package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/store/document"
)

// UnreadableDipsError says which dips must be worked out again. It has only their ID, family, incident and Until.
type UnreadableDipsError struct{ Dips []dip.Tracking }

func (e *UnreadableDipsError) Error() string {
	return fmt.Sprintf("the records of %d dips cannot be read", len(e.Dips))
}

// WithWholeDips returns the store for a caller who would take a missing dip for one that is over.
// Its reads fail with an UnreadableDipsError where others leave a damaged dip out.
func (s *Store) WithWholeDips() *Store {
	strict := *s
	strict.needsWholeDips = true
	return &strict
}

func (s *Store) findDips(ctx context.Context, index document.Index, since time.Time, values ...string) ([]dip.Dip, error) {
	found, err := s.dips().find(ctx, index, since, values...)
	dips := make([]dip.Dip, 0, len(found))
	var unreadable []dip.Tracking
	for _, stored := range found {
		if d, readable := stored.unwrap(); readable {
			dips = append(dips, d)
		} else {
			unreadable = append(unreadable, stored.Tracking)
		}
	}
	if s.needsWholeDips && len(unreadable) > 0 {
		return nil, &UnreadableDipsError{Dips: unreadable}
	}
	slices.SortFunc(dips, dip.Compare)
	return dips, err
}

// DiscardDips removes those of the dips that still cannot be read.
func (s *Store) DiscardDips(ctx context.Context, unreadable []dip.Tracking) error {
	ids := make([]string, len(unreadable))
	for i := range unreadable {
		ids[i] = unreadable[i].ID
	}
	return s.dips().update(ctx, ids, func(_ string, stored *storedDip) bool { return stored.Dip == nil })
}
