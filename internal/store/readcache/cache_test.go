package readcache

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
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
