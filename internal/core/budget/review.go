package budget

import (
	"maps"
	"math/bits"
	"slices"
	"time"
)

// Review is what holds for a policy over time, in a pool of any size.
type Review struct {
	// TooDense means that the schedules fire too often in a year to follow, so nothing else is set.
	TooDense bool
	// AlwaysZero means that no instant allows a disruption for any of the reasons.
	AlwaysZero bool
	// Unlimited has the reasons that at some instant have no budget.
	Unlimited []Gap
	// NeverBinds has the budgets that could all be removed with no change.
	NeverBinds []Idle
	// NeverComes has the indexes of budgets scheduled for a date that does not exist.
	NeverComes []int
}

// Gap is the time in which a reason has no budget.
type Gap struct {
	Reason Reason
	// Weekly is its length in an average week.
	Weekly time.Duration
	// Start is an instant at which it begins, in UTC. Only the weekday and time mean anything.
	Start time.Time
}

// Idle is a budget that is never the strictest.
type Idle struct {
	Index int
	// Rival is a budget that overrules it, or -1 if it never applies.
	Rival int
}

// maxDailyHits keeps the sweep of a year to about a second.
const maxDailyHits = 2000

// Review judges a policy that has no faults, for the reasons that can occur in its pool.
func (p Policy) Review(reasons []Reason) Review {
	weeks := time.Duration(1)
	var review Review
	dailyHits := 0
	for i, e := range p.entries {
		if e.schedule != nil {
			dailyHits += bits.OnesCount64(e.schedule.Minute&everyMinute) * bits.OnesCount64(e.schedule.Hour&everyHour)
		}
		if e.neverComes() {
			review.NeverComes = append(review.NeverComes, i)
		} else if !e.weekly() {
			weeks = 53
		}
	}
	if weeks > 1 && dailyHits > maxDailyHits {
		return Review{TooDense: true}
	}
	spans := p.spans(Window{referenceYear, referenceYear.Add(weeks * Week)})

	review.AlwaysZero = true
	for _, reason := range reasons {
		gap, covering := Gap{Reason: reason, Start: referenceYear}, p.covering(reason)
		for i, s := range spans {
			review.AlwaysZero = review.AlwaysZero && p.anyZero(s.active&covering)
			if s.active&covering != 0 {
				continue
			}
			gap.Weekly += s.End.Sub(s.Start) / weeks
			if i > 0 && spans[i-1].active&covering != 0 && gap.Start.Equal(referenceYear) {
				gap.Start = s.Start
			}
		}
		if gap.Weekly = gap.Weekly.Round(time.Second); gap.Weekly > 0 {
			review.Unlimited = append(review.Unlimited, gap)
		}
	}
	review.NeverBinds = p.idle(spans)
	return review
}

func (p Policy) anyZero(set budgetSet) bool {
	for i, e := range p.entries {
		if set.has(i) && e.size.amount == 0 {
			return true
		}
	}
	return false
}

// idle goes from the last budget to the first, so that of two equals the later is blamed.
func (p Policy) idle(spans []span) []Idle {
	contests := map[budgetSet]bool{}
	for _, reason := range Reasons() {
		covering := p.covering(reason)
		for _, s := range spans {
			contests[s.active&covering] = true
		}
	}
	ordered := slices.Sorted(maps.Keys(contests))
	var idle []Idle
	var removed budgetSet
	for i := range slices.Backward(p.entries) {
		rival, binds := -1, false
		for _, contest := range ordered {
			if contest.has(i) && !binds {
				rival = p.overruling(i, contest&^removed)
				binds = rival < 0
			}
		}
		if !binds {
			idle, removed = append(idle, Idle{Index: i, Rival: rival}), removed|1<<i
		}
	}
	slices.Reverse(idle)
	return idle
}

// overruling returns another budget of the set that is never above the one at index, or -1.
func (p Policy) overruling(index int, among budgetSet) int {
	for i, e := range p.entries {
		if i != index && among.has(i) && e.size.neverAbove(p.entries[index].size) {
			return i
		}
	}
	return -1
}
