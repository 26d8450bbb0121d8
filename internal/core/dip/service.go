package dip

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// changeKind is something that happens to a replica. Changes at one instant apply in this order.
type changeKind int

const (
	wasHit changeKind = iota
	left
	givenUp
	created
	createRefused
	becameReady
)

type change struct {
	at   time.Time
	kind changeKind
	pod  *replica
	// hit is set for wasHit.
	hit *hit
}

// service is the history of one workload's Pods, or of twins'.
type service struct {
	name      string
	workloads []Workload
	changes   []change
	ready     timeline
	// standardReady counts the standard twin's Pods on standard Nodes. It is nil without twins.
	standardReady timeline
	forgotten     []projection.Interval

	// present holds the Pods that were created, and had not left, before changes[next].
	present map[*replica]bool
	next    int
}

func newService(name string, workloads []Workload, replicas []*replica) *service {
	s := &service{name: name, workloads: workloads, ready: countReady(replicas), present: map[*replica]bool{}}
	for _, r := range replicas {
		s.addChanges(r)
		if !r.Forgotten.From.IsZero() {
			s.forgotten = append(s.forgotten, r.unknownReadiness())
		}
	}
	slices.SortFunc(s.changes, func(a, b change) int {
		if byTime := a.at.Compare(b.at); byTime != 0 {
			return byTime
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.pod.Name, b.pod.Name), cmp.Compare(a.pod.UID, b.pod.UID))
	})
	return s
}

func countReady(replicas []*replica) timeline {
	var all []projection.Interval
	for _, r := range replicas {
		all = append(all, r.serving...)
	}
	return countOver(all)
}

func (s *service) addChanges(r *replica) {
	add := func(kind changeKind, at time.Time) {
		if !at.Equal(projection.Forever) {
			s.changes = append(s.changes, change{at: at, kind: kind, pod: r})
		}
	}
	if r.IsRefusal() {
		for _, e := range r.Events {
			add(createRefused, e.At)
		}
		return
	}
	if r.leftAt.After(r.Created) {
		add(created, r.Created)
		add(left, r.leftAt)
	}
	add(givenUp, r.givenUpAt())
	if r.missing { // Its controller has had time to make another, if it still wants one.
		add(givenUp, r.Deleted)
	}
	for _, stretch := range r.serving {
		add(becameReady, stretch.From)
	}
	for _, h := range r.hits() {
		if !h.draining {
			s.changes = append(s.changes, change{at: h.at, kind: wasHit, pod: r, hit: &h})
		}
	}
}

// changesFrom returns the changes at or after t.
func (s *service) changesFrom(t time.Time) []change {
	return s.changes[sort.Search(len(s.changes), func(i int) bool { return !s.changes[i].at.Before(t) }):]
}

// changesIn includes both ends of the interval.
func (s *service) changesIn(in projection.Interval) []change {
	changes := s.changesFrom(in.From)
	return changes[:len(changes)-len(s.changesFrom(in.To.Add(time.Nanosecond)))]
}

// presentBefore returns the Pods that were there just before t. It is quick when asked in time order.
func (s *service) presentBefore(t time.Time) map[*replica]bool {
	if s.next > 0 && !s.changes[s.next-1].at.Before(t) {
		s.present, s.next = map[*replica]bool{}, 0
	}
	for ; s.next < len(s.changes) && s.changes[s.next].at.Before(t); s.next++ {
		switch c := s.changes[s.next]; c.kind {
		case created:
			s.present[c.pod] = true
		case left:
			delete(s.present, c.pod)
		default:
		}
	}
	return s.present
}

// wantedBefore leaves out of presentBefore the Pods that an earlier loss took, and that linger although they were replaced.
func (s *service) wantedBefore(t time.Time) (wanted []*replica) {
	present := s.presentBefore(t)
	var lastCreated time.Time
	for pod := range present {
		lastCreated = projection.Latest(lastCreated, pod.Created)
	}
	for pod := range present {
		if !pod.downSince(t).Before(lastCreated) {
			wanted = append(wanted, pod)
		}
	}
	return wanted
}
