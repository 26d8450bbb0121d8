package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// rebootLength is how long a Node may take to go down and come back, and to report the Pods that this ended.
	rebootLength = 5 * time.Minute
	// maxHolds keeps a loss's record small.
	maxHolds = 10
)

// node is one Node UID and what has been seen of it.
type node struct {
	Node
	seen, forgotten bool
	claim           *claim
	decision        *decision
	// loss is the one in progress, and losses counts that and the earlier ones.
	loss   *loss
	losses int

	// These times are exact. Each is zero if the change was not seen.
	cordonedAt, downAt, backAt, withdrawnAt, deletedAt, changedAt time.Time
	// evictions holds the last few moments' evictions, for a start that is heard of after them.
	evictions []time.Time
}

func (n *node) deleting() bool {
	return !n.deletedAt.IsZero() || n.claim != nil && !n.claim.deletedAt.IsZero()
}

func (o Node) applyTo(t *Tracker, at time.Time) {
	n := t.node(o.Name, o.UID, at)
	if n.Gone {
		return
	}
	was, first := n.Node, !n.seen
	n.Node, n.seen = o, true
	n.Gone = false // deleteNode sets it, once the loss has begun.
	if o.Cordoned && !was.Cordoned && !t.listing {
		n.cordonedAt = at
	}
	t.followHealth(n, was, first, at)
	t.followTaint(n, was, at)
	t.adoptClaim(n, at)
	if l := n.loss; l != nil {
		l.sign = max(l.sign, o.Sign)
		if l.reversible() && !o.Cordoned && !n.deleting() && o.Deleted.IsZero() && !o.Gone {
			l.abandoned = at
			t.endLoss(n)
		}
	}
	if !o.Deleted.IsZero() || o.Gone {
		t.deleteNode(n, at, "", o.Gone)
	}
}

func (t *Tracker) followHealth(n *node, was Node, first bool, at time.Time) {
	switch {
	case !n.Down:
		n.downAt = time.Time{}
		if was.Down && n.loss != nil && !n.loss.drains {
			n.backAt = at
			t.endLoss(n)
		}
	case first && n.DownSince.Sub(n.Created) > time.Minute: // Otherwise it has never been ready.
		n.downAt = t.timeOfChange(at, n.DownSince)
	case !first && !was.Down:
		n.downAt = at
	}
	if n.ShuttingDown && !was.ShuttingDown {
		t.beginLoss(n, shutDown, at, time.Time{})
	}
}

// followTaint reads Karpenter's taint, which is a choice only if it comes before the deletion.
func (t *Tracker) followTaint(n *node, was Node, at time.Time) {
	switch {
	case n.deleting():
	case was.Disrupted && !n.Disrupted:
		n.withdrawDecision(at)
	case n.Disrupted && !was.Disrupted && !t.listing && t.timeOfChange(at, n.Deleted).Equal(at):
		t.decide(n, at, at, "")
	}
}

// withdrawDecision forgets a decision that Karpenter gave up before the drain began.
func (n *node) withdrawDecision(at time.Time) { n.decision, n.withdrawnAt = nil, at }

func (t *Tracker) deleteNode(n *node, at time.Time, by Actor, final bool) {
	if n.deletedAt.IsZero() {
		trigger := deleted
		if final && !n.deleting() {
			trigger = vanished
		}
		if t.beginLoss(n, trigger, at, n.Deleted) {
			n.loss.by = by
		}
		n.deletedAt = at
	}
	if final && !n.Gone {
		n.Gone = true
		t.gone = append(t.gone, n)
	}
}

func (d Deletion) applyTo(t *Tracker, at time.Time) {
	if d.Kind == KindClaim {
		c := t.claim(d.Name, at)
		c.deletedAt, c.by = cmp.Or(c.deletedAt, at), cmp.Or(c.by, d.By)
		t.followClaim(c, at)
		return
	}
	n := t.node(d.Name, d.UID, at)
	// The Node in the call's response has come first, and knew no caller.
	if n.loss != nil && n.loss.noticed.Equal(at) {
		n.loss.by = d.By
	}
	t.deleteNode(n, at, d.By, d.Final)
}

func (e Eviction) applyTo(t *Tracker, at time.Time) {
	n := t.liveNode(e.Node, at)
	if n == nil {
		return
	}
	if n.Cordoned {
		t.beginLoss(n, evicted, at, time.Time{})
	}
	l := n.loss
	if l == nil {
		n.evictions = append(slices.DeleteFunc(n.evictions, func(old time.Time) bool { return at.Sub(old) > stampSlack }), at)
		return
	}
	holds := slices.DeleteFunc(l.holds, func(h fact.Hold) bool { return h.Namespace == e.Namespace && h.Pod == e.Pod })
	if e.Refusal == nil {
		l.progressed = projection.Latest(l.progressed, at)
	} else if at.Sub(l.progressed) >= StuckAfter {
		holds = append(holds, *e.Refusal)
	}
	l.setHolds(holds)
}

func (h Holds) applyTo(t *Tracker, at time.Time) {
	if n := t.liveNode(h.Node, at); n != nil && n.loss != nil {
		n.loss.setHolds(h.By)
	}
}

func (l *loss) setHolds(holds []fact.Hold) {
	l.holds = slices.SortedFunc(slices.Values(holds), func(a, b fact.Hold) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod))
	})
	l.holds = l.holds[:min(len(l.holds), maxHolds)]
}

func (s Shutdown) applyTo(t *Tracker, at time.Time) {
	if n := t.liveNode(s.Node, at); n != nil && at.Sub(n.backAt) > rebootLength {
		t.beginLoss(n, shutDown, at, time.Time{})
	}
}

func (h History) applyTo(t *Tracker, at time.Time) {
	n := t.node(h.Name, h.UID, at)
	n.Machine, n.losses = h.Machine, len(h.Losses)
	if n.losses > 0 {
		last := h.Losses[n.losses-1]
		if last.Drain == nil && (!h.Missing || h.Heard.Sub(last.At) < rebootLength) || last.Drain != nil && last.Drain.Abandoned.IsZero() {
			n.loss = resumeLoss(last, at)
		}
	}
	if h.Missing {
		if n.loss == nil {
			t.beginLoss(n, missed, at, time.Time{})
		}
		n.Gone = true
		t.gone = append(t.gone, n)
	}
}
