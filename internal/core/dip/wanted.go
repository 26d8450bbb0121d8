package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// place is a stretch in which a service wanted one Pod.
type place struct {
	pod      *replica
	from, to time.Time
	// vacantSince is when a loss took the Pod, which stays wanted until it is replaced.
	vacantSince time.Time
	// fall is set once the Pod has left for another reason, and has not been replaced.
	fall *fall
}

// fall is a Pod's leaving. It lowers wanted, from the time of its leaving, if no create follows.
type fall struct {
	at time.Time
	// certainAt is when a create would have come.
	certainAt time.Time
}

// ledger follows what a service wants, from the start of a dip.
type ledger struct {
	clock  clock
	margin time.Duration

	places []*place
	// open holds the places that are still wanted, by Pod. vacant and falling hold some of them, oldest first.
	open            map[*replica]*place
	vacant, falling []*place
}

// followWanted reads the service's changes until it is sure that ready Pods have reached the target, or wanted.
// missing is the number of Pods that were wanted, and did not exist, at the start.
func followWanted(s *service, start time.Time, target, missing int, c clock, margin time.Duration) *ledger {
	l := &ledger{clock: c, margin: margin, open: map[*replica]*place{}}
	for _, pod := range s.wantedBefore(start) {
		l.want(pod, time.Time{})
	}
	for range missing {
		p := &place{to: projection.Forever, vacantSince: start}
		l.places, l.vacant = append(l.places, p), append(l.vacant, p)
	}
	wholeAt := projection.Forever
	changes := s.changesFrom(start)
	for i, change := range changes {
		l.settleFalls(change.at)
		// A Pod that left before the service was whole can still move the end.
		if change.at.After(wholeAt) && (len(l.falling) == 0 || l.falling[0].fall.at.After(wholeAt)) {
			return l
		}
		l.apply(change)
		lastOfInstant := i+1 == len(changes) || changes[i+1].at.After(change.at)
		if lastOfInstant && s.ready.at(change.at) >= min(target, len(l.open)+missing) {
			wholeAt = projection.Earliest(wholeAt, change.at)
		}
	}
	l.settleFalls(projection.Forever)
	return l
}

func (l *ledger) want(pod *replica, from time.Time) {
	l.open[pod] = &place{pod: pod, from: from, to: projection.Forever}
	l.places = append(l.places, l.open[pod])
}

func (l *ledger) apply(c change) {
	p := l.open[c.pod]
	isVacant := p != nil && slices.Contains(l.vacant, p)
	inUse := p != nil && !isVacant && p.fall == nil
	switch {
	case c.kind == created:
		l.replace(c.pod, c.at)
		l.want(c.pod, c.at)
	case c.kind == createRefused:
		l.keepWanting(c.pod.workload())
	case c.kind == wasHit && inUse:
		p.vacantSince = c.at
		l.vacant = append(l.vacant, p)
	case c.kind == left && inUse, c.kind == givenUp && isVacant:
		l.beginFall(p, c.at)
	case c.kind == becameReady && isVacant:
		p.vacantSince = time.Time{}
		l.vacant = without(l.vacant, p)
	case c.kind == becameReady && p == nil:
		l.want(c.pod, c.at) // It was replaced, and has come back all the same.
	}
}

// replace gives a new Pod the place of an old one: its namesake's, else a hit Pod's, else that of one that left.
func (l *ledger) replace(pod *replica, at time.Time) {
	candidates := slices.Concat(l.vacant, l.falling)
	i := slices.IndexFunc(candidates, func(p *place) bool { return p.pod != nil && p.pod.Name == pod.Name })
	if i < 0 {
		i = slices.IndexFunc(candidates, func(p *place) bool { return p.pod == nil || p.pod.workload() == pod.workload() })
	}
	if i >= 0 {
		candidates[i].fall = nil
		l.close(candidates[i], at)
	}
}

// keepWanting takes a refused create to mean that the Pods that left were meant to be replaced.
func (l *ledger) keepWanting(w Workload) {
	for _, p := range slices.Clone(l.falling) {
		if p.pod.workload() == w && p.pod.Unwanted.Equal(projection.Forever) {
			p.fall = nil
			l.falling, l.vacant = without(l.falling, p), append(l.vacant, p)
		}
	}
}

func (l *ledger) beginFall(p *place, at time.Time) {
	gone := at
	if !p.pod.Owner.Kind.UsesReplicaSets() && p.pod.Unwanted.After(at) {
		gone = projection.Latest(at, p.pod.Deleted)
	}
	p.fall = &fall{at: at, certainAt: l.clock.sawEverything(at, gone.Add(l.margin))}
	l.vacant, l.falling = without(l.vacant, p), append(l.falling, p)
}

// settleFalls lowers wanted for the Pods that no create had followed by t, as far as the feed has got.
func (l *ledger) settleFalls(t time.Time) {
	for _, p := range slices.Clone(l.falling) {
		if p.fall.certainAt.Before(t) && l.clock.hasPassed(p.fall.certainAt) {
			l.close(p, p.fall.at)
		}
	}
}

func (l *ledger) close(p *place, at time.Time) {
	p.to = at
	delete(l.open, p.pod)
	l.vacant, l.falling = without(l.vacant, p), without(l.falling, p)
}

func without(places []*place, p *place) []*place {
	return slices.DeleteFunc(places, func(other *place) bool { return other == p })
}

// certainAt is when every fall up to t was certain.
func (l *ledger) certainAt(t time.Time) time.Time {
	certain := t
	for _, p := range l.places {
		if p.fall != nil && !p.fall.at.After(t) && p.to.Equal(p.fall.at) {
			certain = projection.Latest(certain, p.fall.certainAt)
		}
	}
	return certain
}

// wanted counts the places over time. With hopeful, a fall that is not yet certain counts too.
func (l *ledger) wanted(hopeful bool) timeline {
	stretches := make([]wantedStretch, 0, len(l.places))
	for _, p := range l.places {
		stretch := wantedStretch{pod: p.pod, Interval: projection.Interval{From: p.from, To: p.to}}
		if hopeful && p.fall != nil {
			stretch.To = p.fall.at
		}
		stretches = append(stretches, stretch)
	}
	return countWithoutSurge(stretches)
}
