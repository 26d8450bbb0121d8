package store_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

var errFull = errors.New("the disk is full")

// fillable counts its transactions, and fails them while it is full.
type fillable struct {
	document.Database
	full    bool
	updates int
}

func (f *fillable) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	if f.full {
		return errFull
	}
	f.updates++
	return f.Database.Update(ctx, refs, change)
}

func TestWritesAreTestedOnlyWhenNoneHasWorkedLately(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			ctx, p, now := t.Context(), newPlace(t, kind), origin
			p.Now = func() time.Time { return now }
			db := &fillable{Database: p.db}
			s := store.New(db, p.Options)
			write := func() error { return s.UpdateFeed(ctx, cluster, func(f *projection.Feed) { f.Newest = now }) }
			probeFor := func(d time.Duration, between func() error) {
				for end := now.Add(d); now.Before(end); now = now.Add(10 * time.Second) {
					require.NoError(t, between())
					require.NoError(t, s.TestWrite(ctx))
				}
			}
			probeFor(3*time.Minute, func() error { return nil })
			assert.Equal(t, 3, db.updates, "an idle process writes once a minute")
			probeFor(2*time.Minute, write)
			assert.Equal(t, 3+12, db.updates, "a busy one adds nothing")

			refusal := errors.New("no such mute")
			require.ErrorIs(t, s.UpdateMutes(ctx, func(alarm.Mutes) (alarm.Mutes, error) { return nil, refusal }), refusal)
			db.full = true
			require.NoError(t, s.TestWrite(ctx), "a change that refuses says nothing of the store")
			require.ErrorIs(t, write(), errFull)
			require.ErrorIs(t, s.TestWrite(ctx), errFull)
			db.full = false
			require.NoError(t, s.TestWrite(ctx))

			db.full, now = true, now.Add(time.Minute)
			assert.ErrorIs(t, s.TestWrite(ctx), errFull)
		})
	}
}

func TestAStoreThatWasOnlyProbedIsStillEmpty(t *testing.T) {
	from, to := newPlace(t, "sqlite"), newPlace(t, "sqlite")
	require.NoError(t, store.New(to.db, to.Options).TestWrite(t.Context()))
	apply(t, projectorOn(from.db), created("pod"))
	_, err := store.Copy(t.Context(), from.Options, to.destination(false))
	assert.NoError(t, err)
}
