package timetext_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/text/timetext"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	want := time.Date(2026, 3, 3, 2, 13, 0, 0, time.UTC)
	now := want.Add(2 * time.Hour).In(time.FixedZone("KST", 9*60*60))
	for _, text := range []string{
		"2026-03-03T02:13:00Z", "2026-03-03t02:13:00.000z", " 2026-03-03 02:13:00Z ", "2026-03-03 02:13 UTC", "20260303T0213Z",
		"2026-03-03T11:13:00+09:00", "2026-03-03 11:13:00 +09:00", "2026-03-03 11:13 +0900", "2026-03-02 21:13:00-05",
		"2026-03-03 02:13:00 +0000 UTC", "2026-03-03 11:13:00 +0900 KST", "2026-03-03T11:13:00 +09:00",
		"2026-03-03 11:13", "2026-03-03T11:13:00", "2h ago", "2 hours ago", "1h60m ago", "120 min ago",
	} {
		got, err := timetext.Parse(text, now)
		require.NoError(t, err, text)
		assert.True(t, want.Equal(got), "%s gave %s", text, got)
	}
	for _, text := range []string{"", "03/03/2026", "02:13", "2026-03-03 11:13 CST", "2 ago", "-2h ago", "yesterday"} {
		_, err := timetext.Parse(text, now)
		assert.Error(t, err, text)
	}
}

func TestDurationsMayHaveDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "1.5s": 1500 * time.Millisecond, "0": 0, "2 weeks": 336 * time.Hour} {
		got, err := timetext.ParseDuration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
}
