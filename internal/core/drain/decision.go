package drain

import (
	"cmp"
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// decisionLength is how long Karpenter may take to taint all the Nodes of one decision.
const decisionLength = 5 * time.Second

// decision is Karpenter's choice of a Node, with its pool as it was then.
type decision struct {
	at, noticed time.Time
	reason      budget.Reason
	// budgets is nil when the NodePool of that time is not known.
	budgets           *budget.Policy
	total, disrupting int
}

type pool struct {
	Pool
	goneAt time.Time
}

func (p Pool) applyTo(t *Tracker, at time.Time) {
	next := pool{Pool: p}
	if p.Gone {
		next.goneAt = cmp.Or(t.pools[p.Name].goneAt, at)
	}
	t.pools[p.Name] = next
}

func (t *Tracker) poolGoneBy(name string, at time.Time) bool {
	p := t.pools[name]
	return p.Gone && p.goneAt.Before(at)
}

// decide notes that Karpenter has chosen a Node, or adds to what is known of that.
func (t *Tracker) decide(n *node, decided, now time.Time, reason budget.Reason) {
	if n.decision == nil {
		n.decision = &decision{at: decided, noticed: now}
		t.countPool(n.Machine.Pool, now)
	}
	d := n.decision
	d.at, d.reason = projection.Earliest(d.at, decided), cmp.Or(d.reason, reason)
	if t.listing && t.pools[n.Machine.Pool].Edited.After(decided) {
		d.budgets = nil
	}
}

// countPool counts a pool as Karpenter does, for the decisions that were just made in it.
func (t *Tracker) countPool(name string, now time.Time) {
	var fresh []*node
	total, disrupting := 0, 0
	for _, n := range t.nodes {
		if n.Gone || !n.Karpenter || n.Machine.Pool != name {
			continue
		}
		if n.decision != nil && now.Sub(n.decision.noticed) <= decisionLength {
			fresh = append(fresh, n)
		}
		if !n.Initialized && n.decision == nil || n.claim != nil && n.claim.Terminating {
			continue
		}
		total++
		if n.Down || n.Disrupted || n.decision != nil || n.deleting() {
			disrupting++
		}
	}
	p, known := t.pools[name]
	for _, n := range fresh {
		d := n.decision
		if d.total == 0 {
			d.total = total
			if known {
				d.budgets = &p.Budgets
			}
		}
		d.disrupting = max(d.disrupting, disrupting)
		t.markChanged(n, now)
	}
}

// budget is the budget that was in force, or nil if that is not known.
func (d *decision) budget() *fact.Budget {
	if d.budgets == nil || d.reason == "" {
		return nil
	}
	b := &fact.Budget{PoolNodes: d.total, Disrupting: d.disrupting}
	switch limit := d.budgets.At(d.at, d.reason, d.total); limit.State {
	case budget.Limited:
		b.Limit, b.Nodes, b.Schedule, b.Default = &limit.Nodes, limit.By.Nodes, limit.By.Schedule, limit.Default
	case budget.Broken:
		b.Limit = new(0)
	case budget.Unlimited:
	}
	return b
}
