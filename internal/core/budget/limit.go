package budget

import (
	"cmp"
	"slices"
	"time"
)

// State says what kind of answer a Limit is.
type State string

// The states of a Limit.
const (
	// Limited means that a budget caps how many Nodes may go at once.
	Limited State = "limited"
	// Unlimited means that no budget applies. Karpenter does not fall back to 10%.
	Unlimited State = "unlimited"
	// Broken means that a budget cannot be parsed, so Karpenter allows nothing.
	Broken State = "broken"
)

// Limit is how many of a pool's Nodes may be disrupted at once.
type Limit struct {
	State State
	// Nodes is the cap. It is 0 when Broken, and has no meaning when Unlimited.
	Nodes int
	// By is the strictest budget or, when Broken, the first one at fault.
	By Budget
	// Default reports that By is Karpenter's default of 10%.
	Default bool
}

// At returns the limit for one reason at an instant, in a pool of total Nodes.
func (p Policy) At(t time.Time, reason Reason, total int) Limit {
	if len(p.faults) > 0 {
		return Limit{State: Broken, By: p.entries[p.faults[0].Index].Budget}
	}
	limit := Limit{State: Unlimited}
	for _, e := range p.inForce(t, reason) {
		if nodes := e.size.of(total); limit.State == Unlimited || nodes < limit.Nodes {
			limit = Limit{State: Limited, Nodes: nodes, By: e.Budget, Default: p.IsDefault()}
		}
	}
	return limit
}

func (p Policy) inForce(t time.Time, reason Reason) []entry {
	var active []entry
	for _, e := range p.entries {
		if e.covers(reason) && e.activeAt(t) {
			active = append(active, e)
		}
	}
	return active
}

// Contenders returns the budgets that could be the strictest for a reason over
// some instants, in a pool of unknown size: at most one count and one percentage.
func (p Policy) Contenders(reason Reason, instants ...time.Time) []Budget {
	if len(p.faults) > 0 {
		return nil
	}
	var active, best []entry
	for _, t := range instants {
		active = append(active, p.inForce(t, reason)...)
	}
	for _, e := range active {
		if !slices.ContainsFunc(best, func(b entry) bool { return b.size.neverAbove(e.size) }) {
			best = append(slices.DeleteFunc(best, func(b entry) bool { return e.size.neverAbove(b.size) }), e)
		}
	}
	budgets := make([]Budget, len(best))
	for i, e := range best {
		budgets[i] = e.Budget
	}
	return budgets
}

// DependsOnTotal reports whether the budget's limit changes with the size of the pool.
func (b Budget) DependsOnTotal() bool {
	s, err := parseSize(cmp.Or(b.Nodes, defaultNodes))
	return err == nil && s.percent && s.amount > 0
}
