package projection

import (
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// FewestInFullNode is fewer events, and fewer losses, than a Node record has once Compact has dropped a loss.
const FewestInFullNode = 10

// Forget drops the generations that ended before the given time, with their losses.
func (n *Node) Forget(before time.Time) {
	var cut time.Time
	forgotten := map[string]bool{}
	for _, g := range n.Generations() {
		if g.Ended.Before(before) {
			cut, forgotten[g.UID] = g.Ended, true
		}
	}
	n.Events = slices.DeleteFunc(n.Events, func(e fact.Event) bool {
		if e.UID != "" {
			return forgotten[e.UID]
		}
		return e.At.Before(cut) || e.At.Equal(cut) && e.Kind == fact.NodeDeleted
	})
	n.forgetEpisodes()
}

// forgetEpisodes drops those of the losses that have no event left.
func (n *Node) forgetEpisodes() {
	newest := n.newestDescriptions()
	maps.DeleteFunc(n.Episodes, func(id, _ string) bool { return newest[id] == "" })
}

// newestDescriptions gives, by loss ID, the ID of the event that stands.
func (n *Node) newestDescriptions() map[string]string {
	newest := map[string]string{}
	for _, e := range n.Events {
		if e.Loss != nil {
			newest[e.Loss.ID] = e.ID
		}
	}
	return newest
}

// Compact bounds a record that is to be stored. It drops the descriptions that newer ones have replaced, and then
// the oldest events but for the start of the Node that is there. It returns the time of the latest loss to go, or zero.
func (n *Node) Compact() (lastDropped time.Time) {
	if len(n.Events) <= FewestInFullNode {
		return lastDropped
	}
	excess := bulk.Of(n) - bulk.Record
	if excess <= 0 {
		return lastDropped
	}
	newest := n.newestDescriptions()
	n.Events = slices.DeleteFunc(n.Events, func(e fact.Event) bool {
		if excess <= 0 || e.Loss == nil || newest[e.Loss.ID] == e.ID {
			return false
		}
		excess -= bulk.Of(e)
		return true
	})
	present, _ := GenerationAt(n.Generations(), Forever.Add(-time.Nanosecond))
	n.Events = slices.DeleteFunc(n.Events, func(e fact.Event) bool {
		if excess <= 0 || e.Loss == nil && e.UID == present.UID && e.At.Equal(present.Created) {
			return false
		}
		excess -= bulk.Of(e)
		if e.Loss != nil {
			excess -= len(e.Loss.ID) + len(n.Episodes[e.Loss.ID])
			lastDropped = Latest(lastDropped, e.Loss.At)
		}
		return true
	})
	n.forgetEpisodes()
	return lastDropped
}
