// Package timetext reads times and durations as people type them.
package timetext

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

var (
	zoned = []string{
		"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
		"2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04Z07", "20060102T1504Z07",
	}
	nameAfterOffset = regexp.MustCompile(`([+-]\d\d:?\d\d) [a-z]+$`)
	zoneless        = []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02"}
	units           = strings.NewReplacer(
		"seconds", "s", "second", "s", "secs", "s", "sec", "s", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"hours", "h", "hour", "h", "days", "d", "day", "d", "weeks", "w", "week", "w", " ", "",
	)
)

// Parse reads RFC 3339, the same with spaces or without seconds, "now", or a
// duration and "ago". A time without an offset is in now's zone.
func Parse(text string, now time.Time) (time.Time, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if lower == "now" {
		return now, nil
	}
	if span, ok := strings.CutSuffix(lower, "ago"); ok {
		d, err := ParseDuration(span)
		return now.Add(-d), err
	}
	if date, clock, spaced := strings.Cut(lower, " "); spaced && !strings.Contains(date, "t") {
		lower = date + "t" + clock
	}
	lower = nameAfterOffset.ReplaceAllString(lower, "$1")
	compact := strings.ToUpper(strings.NewReplacer(" ", "", "utc+", "+", "utc-", "-", "utc", "z").Replace(lower))
	for _, layout := range zoned {
		if t, err := time.Parse(layout, compact); err == nil {
			return t, nil
		}
	}
	for _, layout := range zoneless {
		if t, err := time.ParseInLocation(layout, compact, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf(`cannot read the time %q: write 2026-03-03T02:13:11Z, "2026-03-03 11:13 +09:00" or "2h ago"`, text)
}

// ParseDuration reads Go's durations, and also days and weeks.
func ParseDuration(text string) (time.Duration, error) {
	compact := units.Replace(strings.ToLower(text))
	if d, err := time.ParseDuration(compact); err == nil && d >= 0 {
		return d, nil
	}
	d, err := model.ParseDuration(compact)
	if err != nil {
		return 0, fmt.Errorf("cannot read the duration %q: write 90s, 10m, 2h or 7d", strings.TrimSpace(text))
	}
	return time.Duration(d), nil
}

// Duration is a time.Duration for flags and settings.
type Duration time.Duration

// Get converts d.
func (d Duration) Get() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return model.Duration(d).String() }

// Type implements pflag.Value.
func (Duration) Type() string { return "duration" }

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	parsed, err := ParseDuration(text)
	*d = Duration(parsed)
	return err
}
