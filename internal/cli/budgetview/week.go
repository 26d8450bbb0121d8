package budgetview

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
)

const unlimited = "unlimited"

// Week is the pools' limits from one Monday to the next, on a local clock.
type Week struct {
	Zone  string     `json:"timezone"`
	Pools []PoolWeek `json:"pools"`
	start time.Time
}

// PoolWeek is one pool's Week.
type PoolWeek struct {
	Name string `json:"name"`
	// Nodes is nil when the pool's size is not known.
	Nodes   *int       `json:"nodes"`
	Budgets []Schedule `json:"budgets"`
	Grids   []Grid     `json:"week"`

	policy budget.Policy
	// off has the reasons that the pool's other settings rule out.
	off []budget.Reason
}

// Grid is the limits of the reasons that fare alike.
type Grid struct {
	Reasons []budget.Reason `json:"reasons"`
	Days    [7]Day          `json:"days"`
}

// Day is one local day.
type Day struct {
	Date  string   `json:"date"`
	Hours [24]Hour `json:"hours"`
}

// Hour is the strictest limit in one local hour.
type Hour struct {
	// Limit is a number or "unlimited" or, in a pool of unknown size, a text such
	// as "10%" or "min(5, 10%)". It is empty for an hour that the clock skips.
	Limit string `json:"limit"`
	// Partial means that the limit is higher for some of the hour.
	Partial bool `json:"partial,omitempty"`
}

// WeekOf draws the week that holds now, in now's time zone.
func WeekOf(pools []Pool, now time.Time, reasons []budget.Reason) Week {
	year, month, day := now.Date()
	week := Week{Zone: zoneName(now), start: time.Date(year, month, day-(int(now.Weekday())+6)%7, 0, 0, 0, 0, now.Location())}
	for _, pool := range pools {
		pw := PoolWeek{Name: pool.Name, Nodes: pool.Total, policy: pool.Budgets, Budgets: schedules(pool.Budgets, week.start, now)}
		changes := pool.Budgets.Changes(budget.Window{Start: week.start, End: week.start.AddDate(0, 0, 7)})
		for _, reason := range reasons {
			days := pool.days(week.start, reason, changes)
			if i := slices.IndexFunc(pw.Grids, func(g Grid) bool { return g.Days == days }); i >= 0 {
				pw.Grids[i].Reasons = append(pw.Grids[i].Reasons, reason)
			} else {
				pw.Grids = append(pw.Grids, Grid{Reasons: []budget.Reason{reason}, Days: days})
			}
			if !slices.Contains(pool.Reasons, reason) {
				pw.off = append(pw.off, reason)
			}
		}
		week.Pools = append(week.Pools, pw)
	}
	return week
}

func zoneName(now time.Time) string {
	if name := now.Location().String(); name != "Local" {
		return name
	}
	return now.Format("MST")
}

// days walks the week in real time, so that a clock change skips or repeats an hour as it should.
func (p Pool) days(start time.Time, reason budget.Reason, changes []time.Time) (days [7]Day) {
	var instants [7][24][]time.Time
	note := func(t time.Time) {
		t = t.In(start.Location())
		day := (t.Weekday() + 6) % 7
		instants[day][t.Hour()] = append(instants[day][t.Hour()], t)
	}
	// Some zones move their clocks by half an hour.
	for t, end := start, start.AddDate(0, 0, 7); t.Before(end); t = t.Add(30 * time.Minute) {
		note(t)
	}
	for _, t := range changes {
		note(t)
	}
	for d := range days {
		days[d].Date = start.Add(12*time.Hour).AddDate(0, 0, d).Format(time.DateOnly)
		for h, within := range instants[d] {
			if len(within) > 0 {
				strictest := p.strictest(reason, within...)
				days[d].Hours[h] = Hour{strictest, slices.ContainsFunc(within, func(t time.Time) bool { return p.strictest(reason, t) != strictest })}
			}
		}
	}
	return days
}

func (p Pool) strictest(reason budget.Reason, instants ...time.Time) string {
	if len(p.Budgets.Faults()) > 0 {
		return "0"
	}
	contenders := p.Budgets.Contenders(reason, instants...)
	switch {
	case len(contenders) == 0:
		return unlimited
	case p.Total != nil:
		var limits []int
		for _, t := range instants {
			if limit := p.Budgets.At(t, reason, *p.Total); limit.State == budget.Limited {
				limits = append(limits, limit.Nodes)
			}
		}
		return strconv.Itoa(slices.Min(limits))
	case len(contenders) == 1:
		return contenders[0].Nodes
	}
	sizes := []string{contenders[0].Nodes, contenders[1].Nodes}
	if contenders[0].DependsOnTotal() {
		slices.Reverse(sizes)
	}
	return "min(" + strings.Join(sizes, ", ") + ")"
}
