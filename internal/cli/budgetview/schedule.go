package budgetview

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
)

// Schedule is a budget with its times on the local clock.
type Schedule struct {
	budget.Budget
	// Covers says when it is active, such as "10:00 to 15:00 every day".
	Covers string `json:"covers"`
	// Written says what the schedule would cover if it were read as local time.
	Written string `json:"written,omitempty"`
	// Meant has the UTC schedules that would cover Written, for each offset that the zone has in a year.
	Meant []Rewrite `json:"meant,omitempty"`
}

// Rewrite is a schedule in UTC for one offset of a zone.
type Rewrite struct {
	Offset string `json:"offset"`
	// Schedules needs a budget each. It is empty if cron cannot say it.
	Schedules []string `json:"schedules"`
}

const always = "every hour"

func schedules(policy budget.Policy, weekStart, now time.Time) []Schedule {
	all := []Schedule{}
	for i, b := range policy.Budgets() {
		s := Schedule{Budget: b, Covers: "nothing: it cannot be parsed"}
		if !slices.ContainsFunc(policy.Faults(), func(f budget.Fault) bool { return f.Index == i }) {
			s.Covers = coverage(policy, i, weekStart)
			s.Meant = rewrites(policy, i, now)
		}
		if s.Covers == always {
			s.Meant = nil
		}
		if s.Meant != nil {
			year, month, day := weekStart.Date()
			s.Written = coverage(policy, i, time.Date(year, month, day, 0, 0, 0, 0, time.UTC))
		}
		all = append(all, s)
	}
	return all
}

// rewrites returns nothing if the zone makes no difference to the schedule.
func rewrites(policy budget.Policy, index int, now time.Time) []Rewrite {
	var found []Rewrite
	differs := false
	for months := range 12 {
		then := now.AddDate(0, months, 0)
		_, seconds := then.Zone()
		offset := then.Format("UTC-07:00")
		if !slices.ContainsFunc(found, func(r Rewrite) bool { return r.Offset == offset }) {
			shifted := policy.AsLocalTime(index, time.Duration(seconds)*time.Second)
			found = append(found, Rewrite{Offset: offset, Schedules: append([]string{}, shifted...)})
			differs = differs || !slices.Equal(shifted, policy.AsLocalTime(index, 0))
		}
	}
	if !differs {
		return nil
	}
	return found
}

// coverage says in words when a budget is active, on weekStart's clock.
func coverage(policy budget.Policy, index int, weekStart time.Time) string {
	zone, weekEnd := weekStart.Location(), weekStart.AddDate(0, 0, 7)
	// The margins keep the week's own windows from being cut short.
	around := budget.Window{Start: weekStart.AddDate(0, 0, -7), End: weekEnd.AddDate(0, 0, 7)}
	if !policy.Weekly(index) {
		around.Start = weekStart
	}
	windows := policy.Windows(index, around)
	// For dates, look further until the first window has ended. A leap day can be four years off.
	for !policy.Weekly(index) && around.End.Before(weekStart.AddDate(4, 0, 7)) && (len(windows) == 0 || windows[0].End.Equal(around.End)) {
		around.End = around.End.Add(around.End.Sub(around.Start))
		windows = policy.Windows(index, around)
	}
	switch {
	case len(windows) == 0:
		return "no time at all"
	case windows[0].Start.Equal(around.Start) && windows[0].End.Equal(around.End):
		return always
	case !policy.Weekly(index):
		const layout = "2 Jan 2006 15:04"
		return windows[0].Start.In(zone).Format(layout) + " to " + windows[0].End.In(zone).Format(layout) + " and later dates"
	}
	var clocks []string
	daysOf := map[string][]string{}
	for _, w := range windows {
		start, end := w.Start.In(zone), w.End.In(zone)
		if start.Before(weekStart) || !start.Before(weekEnd) {
			continue
		}
		clock, days := start.Format("15:04")+" to "+end.Format("15:04"), []string{start.Format("Mon")}
		if end.Sub(start) >= 24*time.Hour {
			clock, days = start.Format("Mon 15:04")+" to "+end.Format("Mon 15:04"), nil
		}
		if daysOf[clock] == nil {
			clocks = append(clocks, clock)
		}
		daysOf[clock] = append(daysOf[clock], days...)
	}
	return joinClocks(clocks, daysOf)
}

func joinClocks(clocks []string, daysOf map[string][]string) string {
	const most = 3
	var parts []string
	for _, clock := range clocks[:min(most, len(clocks))] {
		switch days := daysOf[clock]; len(days) {
		case 0:
			parts = append(parts, clock)
		case 7:
			parts = append(parts, clock+" every day")
		default:
			parts = append(parts, clock+" on "+strings.Join(days, ", "))
		}
	}
	if len(clocks) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(clocks)-most))
	}
	return strings.Join(parts, "; ")
}
