package dip

import (
	"cmp"
	"slices"
	"time"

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

func (e Evidence) isOnUnreadableNode() bool {
	return slices.ContainsFunc(e.Pods, func(pod *placement.Pod) bool { return e.Nodes[pod.Node].Unreadable })
}

// hidesHit reports whether a damaged record keeps one of a stored dip's hits from being found again.
func (s *search) hidesHit(d Dip) bool {
	return slices.ContainsFunc(d.Hits, func(h Hit) bool {
		// The next fact about a Node begins its record anew, without the loss.
		if node, read := s.Nodes[h.Node]; read && len(node.Losses) == 0 {
			return true
		}
		return slices.ContainsFunc(s.Unreadable, func(pod *placement.Pod) bool { return pod.Name == h.Pod })
	})
}

// afterLastCount is from when a dip that cannot be found again is followed on.
func (d *Dip) afterLastCount() time.Time {
	if len(d.Counts) == 0 {
		return d.From.Add(time.Microsecond)
	}
	return d.Counts[len(d.Counts)-1].At.Add(time.Microsecond)
}
