package drain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// causeWait holds back a loss whose cause nobody has named. The first description
	// picks the episode, and Karpenter's Event can trail its delete.
	causeWait = 1500 * time.Millisecond
	// stampSlack is how much older than a change, seen as it happens, its whole-second timestamp can be.
	stampSlack = 2 * time.Second
	// keepGoneNodesFor is how long a Node that is gone can still get its cause.
	keepGoneNodesFor = time.Minute
	// StuckAfter is how long a drain must go without removing a Pod to count as stuck.
	StuckAfter = 10 * time.Second
)

// Tracker follows the Nodes of one cluster. It is not safe for concurrent use.
type Tracker struct {
	cluster fact.Cluster
	source  fact.Source

	nodes  map[string]*node
	claims map[string]*claim
	pools  map[string]pool
	// listing is set while observations are states that were found, and not changes.
	listing bool

	changed map[*node]bool
	gone    []*node
	facts   []fact.Fact
}

// NewTracker returns a tracker that knows no Node.
func NewTracker(cluster fact.Cluster, source fact.Source) *Tracker {
	return &Tracker{
		cluster: cluster, source: source,
		nodes: map[string]*node{}, claims: map[string]*claim{}, pools: map[string]pool{}, changed: map[*node]bool{},
	}
}

// Observe takes a change. Changes must come in the order in which they happened.
func (t *Tracker) Observe(at time.Time, o Observation) { o.applyTo(t, at) }

// Found takes a state that a list showed, and that may be old. Give History first,
// then pools, Nodes, claims, notices and evictions.
func (t *Tracker) Found(at time.Time, o Observation) {
	t.listing = true
	o.applyTo(t, at)
	t.listing = false
}

// Losses returns a fact for each loss that is new or has changed. At the end of
// the input, pass projection.Forever to get those that still wait for a cause.
func (t *Tracker) Losses(now time.Time) []fact.Fact {
	for _, n := range slices.SortedFunc(maps.Keys(t.changed), byName) {
		if l := n.loss; l != nil {
			if _, stated := n.statedCause(); !stated && l.reported == nil && l.trigger != missed && now.Sub(l.noticed) < causeWait {
				continue
			}
			t.report(n)
		}
		delete(t.changed, n)
	}
	for ; len(t.gone) > 0 && now.Sub(t.gone[0].changedAt) > keepGoneNodesFor; t.gone = t.gone[1:] {
		t.forget(t.gone[0])
	}
	facts := t.facts
	t.facts = nil
	return facts
}

func byName(a, b *node) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID)) }

// Stall is a drain that has not removed a Pod for a while.
type Stall struct {
	Node      string
	Karpenter bool
}

// Stalls lists the drains whose Holds are worth looking up.
func (t *Tracker) Stalls(now time.Time) []Stall {
	var stalls []Stall
	for _, n := range t.nodes {
		if l := n.loss; l != nil && l.drains && !l.down && !n.Gone && now.Sub(l.progressed) >= StuckAfter {
			stalls = append(stalls, Stall{Node: n.Name, Karpenter: n.Karpenter && n.deleting()})
		}
	}
	return stalls
}

func (t *Tracker) markChanged(n *node, at time.Time) {
	t.changed[n] = true
	n.changedAt = projection.Latest(n.changedAt, at)
}

// node returns the Node of that name and UID, which may be new to us. An empty UID matches any.
func (t *Tracker) node(name, uid string, at time.Time) *node {
	n := t.nodes[name]
	if n == nil || uid != "" && n.UID != "" && n.UID != uid {
		n = &node{Node: Node{Name: name}}
		t.nodes[name] = n
	}
	n.UID = cmp.Or(n.UID, uid)
	t.markChanged(n, at)
	return n
}

// liveNode returns the Node of that name, or nil if there is none now.
func (t *Tracker) liveNode(name string, at time.Time) *node {
	n := t.nodes[name]
	if n == nil || n.Gone {
		return nil
	}
	t.markChanged(n, at)
	return n
}

func (t *Tracker) forget(n *node) {
	if t.nodes[n.Name] == n {
		delete(t.nodes, n.Name)
	}
	if c := n.claim; c != nil && c.Gone && t.claims[c.Name] == c {
		delete(t.claims, c.Name)
	}
	n.forgotten = true
}

// timeOfChange gives the time of a change that the object stamps in whole seconds: the
// exact time at which it was seen, unless that was clearly later.
func (t *Tracker) timeOfChange(seen, stamp time.Time) time.Time {
	if stamp.IsZero() || !t.listing && seen.Sub(stamp) <= stampSlack {
		return seen
	}
	return projection.Earliest(seen, stamp)
}
