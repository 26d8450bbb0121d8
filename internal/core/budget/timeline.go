package budget

import (
	"slices"
	"time"
)

// Week is the period after which most schedules repeat.
const Week = 7 * 24 * time.Hour

// Window is the time from Start up to, but not including, End.
type Window struct{ Start, End time.Time }

// windows returns when a budget is active within a range, merged and in order.
func (e entry) windows(within Window) []Window {
	if e.schedule == nil || e.neverComes() {
		return []Window{within}
	}
	var windows []Window
	for hit := e.schedule.Next(within.Start.Add(-e.duration)); e.duration > 0 && !hit.IsZero() && hit.Before(within.End); hit = e.schedule.Next(hit) {
		w := Window{Start: hit, End: hit.Add(e.duration)}
		if w.Start.Before(within.Start) {
			w.Start = within.Start
		}
		if last := len(windows) - 1; last >= 0 && !w.Start.After(windows[last].End) {
			w.Start, windows = windows[last].Start, windows[:last]
		}
		if !w.End.Before(within.End) {
			return append(windows, Window{Start: w.Start, End: within.End})
		}
		windows = append(windows, w)
	}
	return windows
}

// referenceYear stands for any time. It is a leap year, and is taken from its first Monday.
var referenceYear = time.Date(2028, time.January, 3, 0, 0, 0, 0, time.UTC)

func (e entry) neverComes() bool { return e.schedule != nil && e.schedule.Next(referenceYear).IsZero() }

// Windows returns when the budget at an index is active within a range.
func (p Policy) Windows(index int, within Window) []Window {
	return p.entries[index].windows(within)
}

// budgetSet has a bit for each budget of a policy.
type budgetSet uint64

func (s budgetSet) has(index int) bool { return s&(1<<index) != 0 }

// span is a stretch of time with one set of active budgets.
type span struct {
	Window
	active budgetSet
}

// spans cuts a range wherever a budget starts or stops. The policy must have no faults.
func (p Policy) spans(within Window) []span {
	type toggle struct {
		at     time.Time
		budget budgetSet
	}
	toggles := []toggle{{at: within.End}}
	for i, e := range p.entries {
		for _, w := range e.windows(within) {
			toggles = append(toggles, toggle{w.Start, 1 << i}, toggle{w.End, 1 << i})
		}
	}
	slices.SortFunc(toggles, func(a, b toggle) int { return a.at.Compare(b.at) })
	var spans []span
	start, active := within.Start, budgetSet(0)
	for _, t := range toggles {
		if t.at.After(start) {
			spans, start = append(spans, span{Window{start, t.at}, active}), t.at
		}
		active ^= t.budget
	}
	return spans
}

// covering returns the budgets that apply to a reason.
func (p Policy) covering(reason Reason) budgetSet {
	var set budgetSet
	for i, e := range p.entries {
		if e.covers(reason) {
			set |= 1 << i
		}
	}
	return set
}

// Changes returns the start of a range, and each instant in it at which a limit can change.
func (p Policy) Changes(within Window) []time.Time {
	if len(p.faults) > 0 {
		return []time.Time{within.Start}
	}
	var changes []time.Time
	for _, s := range p.spans(within) {
		changes = append(changes, s.Start)
	}
	return changes
}
