package readcache

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/store/document"
)

func TestWhatNobodyAsksForAgainLeavesTheCache(t *testing.T) {
	now := time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)
	cache := New(func() time.Time { return now })
	for range 100 {
		now = now.Add(time.Hour)
		cache.put(question{value: now.String()}, entry{readAt: now})
	}
	assert.Equal(t, 6, cache.entries.Len())
	assert.Equal(t, 6*bytesPerEntry, cache.bytes)
}

func TestDamageThatIsNotMetAgainLeavesTheCache(t *testing.T) {
	now := time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)
	cache := New(func() time.Time { return now })
	for range 100 {
		now = now.Add(time.Hour)
		cache.Forget(document.Ref{Collection: document.Pods, Key: now.String()})
	}
	assert.LessOrEqual(t, len(cache.damagedAt), 12)
	assert.Contains(t, cache.damagedAt, document.Ref{Collection: document.Pods, Key: now.Add(-5 * time.Hour).String()})
}
