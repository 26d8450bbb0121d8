package store

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store/document"
)

func readFormat1[R any](t *testing.T, collection document.Collection, body string) (record R) {
	upgraded, err := migrations.upgrade(document.Document{Collection: collection, Format: 1, Body: []byte(body)})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(upgraded, &record))
	return record
}

func TestAFormat1EntryKeepsWhenItWokePeople(t *testing.T) {
	posted := time.Date(2026, 3, 3, 2, 13, 0, 0, time.UTC)
	for fields, want := range map[string]time.Time{
		`"told":"raised"`: posted,
		`"told":"raised","alert":{"ts":"1772504280.000000"}`:    posted.Add(5 * time.Minute),
		`"told":"recovered","alert":{"ts":"1772504280.000000"}`: {},
		`"draft":{"alarm":"raised"}`:                            {},
	} {
		entry := readFormat1[outbox.Entry](t, document.Outbox, `{"post":{"ts":"1.0"},"postedAt":"2026-03-03T02:13:00Z",`+fields+`}`)
		assert.Equal(t, want, entry.AlarmRaisedAt, fields)
		assert.Equal(t, "1.0", entry.Post.TS)
	}
}

func TestAFormat1FeedNeedsARefreshUntilItIsTrustedAgain(t *testing.T) {
	feed := readFormat1[projection.Feed](t, document.Feeds, `{"cluster":"a/b/c","trusted":["2026-03-03T02:13:00Z"]}`)
	assert.True(t, feed.NeedsRefresh)
	assert.Len(t, feed.Trusted, 1)
	feed.Trust(time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC))
	assert.False(t, feed.NeedsRefresh)
}
