package main

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/cli/budgetview"
	"github.com/nodefall/nodefall/internal/core/budget"
)

// schedulesOf gives this week's hours as `budget` words them, in UTC and in now's zone.
func schedulesOf(set *manifest.Set, now time.Time) []check.Schedule {
	var pools []budgetview.Pool
	for _, pool := range set.NodePools {
		scheduled := slices.ContainsFunc(pool.Budgets.Budgets(), func(b budget.Budget) bool { return b.Schedule != "" })
		// A pool with a fault keeps to none of its hours, and has a finding.
		if scheduled && len(pool.Budgets.Faults()) == 0 {
			pools = append(pools, budgetview.Pool{NodePool: pool})
		}
	}
	utc, local := budgetview.WeekOf(pools, now.UTC(), nil), budgetview.WeekOf(pools, now, nil)
	clockChange := nextClockChange(now)
	var schedules []check.Schedule
	for i, pool := range local.Pools {
		schedule := check.Schedule{NodePool: pool.Name, Zone: local.Zone, ClockChange: clockChange}
		for j, b := range pool.Budgets {
			if b.Schedule != "" {
				schedule.Budgets = append(schedule.Budgets, check.Hours{Nodes: b.Nodes, UTC: utc.Pools[i].Budgets[j].Covers, Local: b.Covers})
			}
		}
		schedules = append(schedules, schedule)
	}
	return schedules
}

// nextClockChange returns the date on which now's zone next changes its offset, or "" if it keeps it for a year.
func nextClockChange(now time.Time) string {
	_, offset := now.Zone()
	for hour := now.Truncate(time.Hour); hour.Before(now.AddDate(1, 0, 0)); {
		hour = hour.Add(time.Hour)
		if _, then := hour.Zone(); then != offset {
			return hour.Format(time.DateOnly)
		}
	}
	return ""
}
