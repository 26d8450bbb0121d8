package store_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

func damage(t *testing.T, db document.Database, collection document.Collection, key string) document.Ref {
	doc := get(t, db, collection, key)
	doc.Body = doc.Body[1:]
	put(t, db, collection, doc)
	return doc.Ref()
}

func inspect(t *testing.T, s *store.Store) store.Inspection {
	found, err := s.Inspect(t.Context())
	require.NoError(t, err)
	return found
}

func TestRepairLeavesNothingDamagedAndKeepsANewerFormat(t *testing.T) {
	onEach(t, func(t *testing.T, db document.Database) {
		p := projectorOn(db)
		apply(t, p, created("good"), created("bad"), created("mended"))
		sound := get(t, db, document.Pods, cluster.String()+"/mended")
		damage(t, db, document.Pods, cluster.String()+"/bad")
		damage(t, db, document.Pods, sound.Key)
		for _, collection := range document.Collections {
			put(t, db, collection, document.Document{Key: "junk", Format: 1, Body: []byte("[")})
		}
		newer := document.Document{Collection: document.Pods, Key: "newer", Format: 99, Body: []byte("[")}
		put(t, db, document.Pods, newer)

		before := inspect(t, p.Store)
		assert.Len(t, before.Damaged, 2+len(document.Collections))
		put(t, db, document.Pods, sound)
		require.NoError(t, p.Store.Repair(t.Context(), before.Damaged))

		after := inspect(t, p.Store)
		assert.Empty(t, after.Damaged)
		assert.Len(t, after.Newer, 1)
		assert.Equal(t, newer, get(t, db, document.Pods, newer.Key))
		assert.Equal(t, map[fact.Cluster][]string{cluster: {"shop/bad"}}, after.UnlistedPods)
		assert.Equal(t, map[string]time.Time{"good": {}, "mended": {}, "bad": projection.Forever}, unknownUntil(t, p.Store))
	})
}

type tooLargeToScan struct{ document.Database }

func (tooLargeToScan) Scan(context.Context, func(document.Document) error) error {
	return context.DeadlineExceeded
}

func TestALeadFindsADamagedRecordThatTheScanDoesNotReach(t *testing.T) {
	db := newPlace(t, "sqlite").db
	p := projectorOn(db)
	apply(t, p, created("bad"))
	ref := damage(t, db, document.Pods, cluster.String()+"/bad")
	require.NoError(t, p.Store.AddLead(t.Context(), ref))
	require.NoError(t, p.Store.AddLead(t.Context(), document.Ref{Collection: document.Pods, Key: "gone"}))
	assert.Len(t, inspect(t, p.Store).Damaged, 1)

	found, err := projectorOn(tooLargeToScan{db}).Store.Inspect(t.Context())
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Len(t, found.Damaged, 1)
	assert.Equal(t, ref, found.Damaged[0].Ref)
}

func TestOneRecordThatIsReadOftenDoesNotCrowdOthersOutOfTheLog(t *testing.T) {
	now := origin
	var told []string
	report := store.Sparingly(func() time.Time { return now }, func(u store.Unreadable) { told = append(told, u.Key) })
	for range 100 {
		report(store.Unreadable{Ref: document.Ref{Key: "a"}})
	}
	report(store.Unreadable{Ref: document.Ref{Key: "b"}})
	now = now.Add(time.Hour)
	report(store.Unreadable{Ref: document.Ref{Key: "a"}})
	assert.Equal(t, []string{"a", "b", "a"}, told)
}
