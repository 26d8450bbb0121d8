package projection

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Unreadable is the gap that a damaged record in the store leaves.
const Unreadable CoverageGap = "unreadable-record"

// The IDs of the events that stand for those which could not be read. Being events, they stay in a record that later facts are added to.
const (
	lostEventsID  = "unreadable"
	lostUIDlessID = "unreadable-without-uid"
)

// StandIn returns what takes the place of a damaged record. The record and the life hold what the
// store's indexes still say: the names, the Node, the owner and the end.
func (p Pod) StandIn(life Life, now time.Time) Pod {
	lost := fact.Event{ID: lostEventsID, Kind: fact.PodSeen, At: life.Ended, Pod: &fact.Pod{Node: life.Node, Owner: life.Owner}}
	switch {
	case p.UID == "" && life.Node != "":
		lost.ID, lost.Kind = lostUIDlessID, fact.PodBound
	case p.UID == "":
		lost.ID = lostUIDlessID
	case life.Ended.Equal(Forever):
		lost.At = now
	default:
		lost.Pod.Finished = true
	}
	p.Events = []fact.Event{lost}
	return p
}

// UnknownUntil is zero unless some of the Pod's events could not be read. Then it is when
// the Pod ended or, if that is sooner, from when a list of the cluster has made up for them.
func (p *Pod) UnknownUntil(life Life) time.Time {
	lost := p.firstAt(func(e fact.Event) bool { return e.ID == lostEventsID || e.ID == lostUIDlessID })
	if lost.Equal(Forever) {
		return time.Time{}
	}
	if slices.ContainsFunc(p.Events, func(e fact.Event) bool { return e.ID == lostUIDlessID }) {
		return life.Ended
	}
	listed := p.firstAt(func(e fact.Event) bool {
		return e.Kind == fact.PodSeen && e.ID != lostEventsID && e.Pod.Owner.Kind != ""
	})
	readinessKnown := p.firstAt(func(e fact.Event) bool { return e.Pod.Ready != "" })
	return Earliest(life.Ended, Latest(lost, Latest(listed, readinessKnown)))
}

func (p *Pod) firstAt(matches func(fact.Event) bool) time.Time {
	if i := slices.IndexFunc(p.Events, matches); i >= 0 {
		return p.Events[i].At
	}
	return Forever
}
