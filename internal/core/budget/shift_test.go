package budget_test

import (
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/budget"
)

func scheduled(schedule, duration string) budget.Policy {
	return budget.Parse([]budget.Budget{{Schedule: schedule, Duration: duration}})
}

func TestAsLocalTime(t *testing.T) {
	const seoul, delhi, denver = 9 * time.Hour, 5*time.Hour + 30*time.Minute, -7 * time.Hour
	for _, tc := range []struct {
		schedule string
		offset   time.Duration
		want     []string
	}{
		{"0 1 * * *", seoul, []string{"0 16 * * *"}},
		{"0 1 * * mon-fri", seoul, []string{"0 16 * * sun-thu"}},
		{"0 22 * * fri,sat", denver, []string{"0 5 * * sun,sat"}},
		{"@daily", delhi, []string{"30 18 * * *"}},
		{"0 1,12 * * mon", seoul, []string{"0 3 * * mon", "0 16 * * sun"}},
		{"0 0 24 12 *", seoul, []string{"0 15 23 12 *"}},
		{"@monthly", seoul, nil},
	} {
		assert.Equal(t, tc.want, scheduled(tc.schedule, "1h").AsLocalTime(0, tc.offset), tc.schedule)
	}
}

var someSchedules = []string{
	"0 1 * * *", "55 23 * * sat", "*/20 8-17 * * 1-5", "15,45 */5 * * sun,wed", "0 3 15 * tue", "0 22 2-27/5 3,9 *", "0 4 1-31 * mon", "@weekly",
}

func TestRewrittenSchedulesFireWhenTheLocalOneWould(t *testing.T) {
	from := time.Date(2026, 2, 20, 0, 0, 0, 0, time.UTC)
	hits := func(schedule string, zone *time.Location) (times []int64) {
		parsed, err := cron.ParseStandard(schedule)
		require.NoError(t, err)
		for hit := parsed.Next(from.In(zone)); hit.Before(from.AddDate(0, 0, 35)); hit = parsed.Next(hit) {
			times = append(times, hit.Unix())
		}
		return times
	}
	for _, schedule := range someSchedules {
		for _, minutes := range []int{-600, -210, 0, 345, 540, 840} {
			var got []int64
			for _, rewritten := range scheduled(schedule, "1h").AsLocalTime(0, time.Duration(minutes)*time.Minute) {
				got = append(got, hits(rewritten, time.UTC)...)
			}
			assert.ElementsMatch(t, hits(schedule, time.FixedZone("", minutes*60)), got, "%q at %d minutes", schedule, minutes)
		}
	}
}

func TestWindowsAgreeWithTheLimitAtEachInstant(t *testing.T) {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	week := budget.Window{Start: start, End: start.Add(budget.Week)}
	for _, schedule := range append([]string{"0 0 30 2 *"}, someSchedules...) {
		for _, duration := range []string{"0m", "10m", "5h", "49h"} {
			policy := scheduled(schedule, duration)
			windows := policy.Windows(0, week)
			for at := week.Start; at.Before(week.End); at = at.Add(5 * time.Minute) {
				for len(windows) > 0 && !at.Before(windows[0].End) {
					windows = windows[1:]
				}
				inWindow := len(windows) > 0 && !at.Before(windows[0].Start)
				require.Equal(t, inWindow, policy.At(at, budget.Empty, 10).State == budget.Limited, "%q for %s at %s", schedule, duration, at)
			}
		}
	}
}
