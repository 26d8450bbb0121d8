package crontab_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/text/crontab"
)

func instant(t *testing.T, text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at
}

func TestTheFiringBefore(t *testing.T) {
	const newYork = "CRON_TZ=America/New_York "
	for name, c := range map[string]struct{ cron, at, want string }{
		"a firing":            {"0 9 * * MON", "2026-03-09T09:00:00+09:00", "2026-03-02T09:00:00+09:00"},
		"just after one":      {"0 9 * * MON", "2026-03-09T09:00:01+09:00", "2026-03-09T09:00:00+09:00"},
		"over a weekend":      {"0 9 * * 1-5", "2026-03-09T09:00:00+09:00", "2026-03-06T09:00:00+09:00"},
		"hourly":              {"@hourly", "2026-03-09T09:00:00+09:00", "2026-03-09T08:00:00+09:00"},
		"a short month":       {"@monthly", "2026-03-01T00:00:00+09:00", "2026-02-01T00:00:00+09:00"},
		"leap days":           {"0 0 29 2 *", "2028-02-29T00:00:00+09:00", "2024-02-29T00:00:00+09:00"},
		"either kind of day":  {"0 9 1 * MON", "2026-03-02T09:00:00+09:00", "2026-03-01T09:00:00+09:00"},
		"a zone of its own":   {"TZ=UTC @weekly", "2026-03-08T00:00:00Z", "2026-03-01T00:00:00Z"},
		"a day of 23 hours":   {newYork + "0 9 * * *", "2026-03-08T09:00:00-04:00", "2026-03-07T09:00:00-05:00"},
		"a time that is lost": {newYork + "30 2 * * *", "2026-03-09T02:30:00-04:00", "2026-03-07T02:30:00-05:00"},
		"a time told twice":   {newYork + "30 1 * * *", "2026-11-01T01:30:00-05:00", "2026-11-01T01:30:00-04:00"},
		"a lost midnight":     {"CRON_TZ=Africa/Cairo 0 9 * * FRI", "2026-05-01T09:00:00+03:00", "2026-04-24T09:00:00+03:00"},
		"half an hour twice":  {"CRON_TZ=Australia/Lord_Howe 0 9 * * *", "2026-04-06T09:00:00+10:30", "2026-04-05T09:00:00+10:30"},
		"an odd minute":       {"CRON_TZ=Asia/Kathmandu 7 9 * * *", "2026-03-09T09:06:59+05:45", "2026-03-08T09:07:00+05:45"},
	} {
		schedule, err := crontab.Parse(c.cron, time.FixedZone("+09:00", 9*3600))
		require.NoError(t, err, name)
		got := schedule.Before(instant(t, c.at))
		assert.Equal(t, instant(t, c.want).UTC(), got, name)
		assert.True(t, schedule.FiresAt(got), name)
		assert.False(t, schedule.FiresAt(got.Add(time.Second)), name)
	}
}

func TestAWrongScheduleIsRefusedWithItsReason(t *testing.T) {
	for text, want := range map[string]string{
		"weekly":                 "five cron fields",
		"0 0 9 * * MON":          "five cron fields",
		"@every 2h":              "five cron fields",
		"CRON_TZ=UTC":            "five cron fields",
		"CRON_TZ=UTC TZ=UTC":     "five cron fields",
		"CRON_TZ=Mars 0 9 * * *": "not a zone",
		"CRON_TZ= 0 9 * * *":     "not a zone",
		"0 24 * * *":             "field 2 is not a valid hour",
		", 9 * * *":              "field 1 is not a valid minute",
		"0 9 * * 7":              "field 5 is not a valid day of the week (0-6",
		"* 9 * * MON":            "more than once an hour",
		"*/30 * * * *":           "more than once an hour",
		"0 9 30 FEB *":           "never fire",
	} {
		_, err := crontab.Parse(text, time.UTC)
		assert.ErrorContains(t, err, want, text)
	}
}
