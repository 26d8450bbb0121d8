package dip

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// addUnreadable gives each family the Pods that were found by one of its values.
// A damaged record has lost the labels that would tell its family for certain.
func addUnreadable(evidence map[Family]*Evidence, index projection.PodIndex, unreadable []*placement.Pod) {
	for _, pod := range unreadable {
		value := pod.Indexes(pod.Life)[index]
		for family, e := range evidence {
			if family.indexValues()[index] == value {
				e.Unreadable = append(e.Unreadable, pod)
			}
		}
	}
}

// noteUnreadable is for the records of the family's Pods and Nodes that could not be read.
func (s *search) noteUnreadable(d *Dip) {
	var sureAt time.Time
	for _, pod := range s.Unreadable {
		sureAt = projection.Latest(sureAt, pod.UnknownUntil(pod.Life))
	}
	if !sureAt.IsZero() && !sureAt.Before(d.From.Add(-s.rules.LookBack)) {
		d.Complete, d.Doubt = false, cmp.Or(d.Doubt, projection.Unreadable)
	}
	if sureAt.After(d.From) {
		d.doubt(projection.Unreadable, d.From, sureAt)
	}
	// A Node's record can hide a hit, but never a Pod that is ready. So an outage is no less sure.
	if s.onUnreadableNode {
		d.Complete, d.Doubt = false, cmp.Or(d.Doubt, projection.Unreadable)
	}
}

// nodeOf returns a Pod's Node. If that has no loss any more, since its record was damaged, a stored hit stands for the loss.
// Otherwise a Pod that died without a word would count as ready again.
func (e Evidence) nodeOf(pod *placement.Pod, stored map[string][]Hit, lookBack time.Duration) placement.Node {
	node, hits := e.Nodes[pod.Node], stored[pod.Node]
	if len(node.Losses) > 0 || len(hits) == 0 {
		return node
	}
	// In a drain each Pod has its own time. A dip lists only so many hits, and the last stands for the rest.
	h := hits[len(hits)-1]
	if i := slices.IndexFunc(hits, func(h Hit) bool { return h.Pod == pod.Name }); i >= 0 {
		h = hits[i]
	}
	loss := &fact.Loss{ID: h.Node, At: h.At, Cause: h.Cause}
	return placement.ReduceNode(projection.Node{
		Name: h.Node, Unreadable: true, Episodes: map[string]string{loss.ID: h.Episode},
		Events: []fact.Event{{ID: loss.ID, Kind: fact.NodeLost, At: loss.At, Loss: loss}},
	}, lookBack)
}

func hitsByNode(dips []Dip) map[string][]Hit {
	hits := map[string][]Hit{}
	for i := range dips {
		for _, h := range dips[i].Hits {
			hits[h.Node] = append(hits[h.Node], h)
		}
	}
	return hits
}

// hidesHit reports whether a Pod's damaged record keeps one of a stored dip's hits from being found again.
func (s *search) hidesHit(d Dip) bool {
	return slices.ContainsFunc(s.Unreadable, func(pod *placement.Pod) bool {
		return slices.ContainsFunc(d.Hits, func(h Hit) bool { return h.Pod == pod.Name && h.Node == pod.Node })
	})
}

// afterLastCount is from when a dip that cannot be found again is followed on.
func (d *Dip) afterLastCount() time.Time {
	if len(d.Counts) == 0 {
		return d.From.Add(time.Microsecond)
	}
	return d.Counts[len(d.Counts)-1].At.Add(time.Microsecond)
}
