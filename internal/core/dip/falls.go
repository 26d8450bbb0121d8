package dip

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// longestGrace is how long a Pod is expected to take to stop, if its delete did not say.
const longestGrace = 10 * time.Minute

// fall is a Pod's leaving. It lowers wanted, from the time of its leaving, if no create follows.
type fall struct {
	at time.Time
	// certainAt is when a create would have come.
	certainAt time.Time
	// stuckAt is set if the controller waits for the Pod's object to go, and it has not. It is when that has taken too long.
	stuckAt time.Time
	// settled is set once it is certain.
	settled bool
}

func (l *ledger) beginFall(p *place, at time.Time) {
	p.fall = &fall{at: at, stuckAt: projection.Forever}
	l.vacant, l.falling = without(l.vacant, p), append(l.falling, p)
	l.expectCreateAfter(p, at)
	switch kind := p.pod.Owner.Kind; {
	case kind == fact.Deployment:
		l.allowForRecreate(p.pod.workload())
	case !kind.UsesReplicaSets() && p.pod.Unwanted.After(at):
		l.expectCreateAfter(p, p.pod.Deleted)
		if p.pod.Deleted.Equal(projection.Forever) {
			p.fall.stuckAt = l.clock.after(p.stoppedAt(), l.margin)
		}
	}
}

// expectCreateAfter keeps a fall uncertain until the margin has passed since a time.
func (l *ledger) expectCreateAfter(p *place, t time.Time) {
	p.fall.certainAt = projection.Latest(p.fall.certainAt, l.clock.sawEverything(p.fall.at, t.Add(l.margin)))
}

func (p *place) stoppedAt() time.Time {
	return projection.Earliest(p.pod.Ended, p.fall.at.Add(longestGrace))
}

// allowForRecreate is for a Deployment whose Pods are all leaving. Under the Recreate strategy it makes none until the last has stopped.
func (l *ledger) allowForRecreate(w Workload) {
	var lastStopped time.Time
	for pod, p := range l.open {
		if pod.workload() != w {
			continue
		}
		if p.fall == nil {
			return
		}
		lastStopped = projection.Latest(lastStopped, p.stoppedAt())
	}
	for _, p := range l.falling {
		if p.pod.workload() == w {
			l.expectCreateAfter(p, lastStopped)
		}
	}
}

// allowForNextOrdinal is for a Pod that has become ready. A StatefulSet may only now create those that come after it.
func (l *ledger) allowForNextOrdinal(ready *replica, at time.Time) {
	for _, p := range l.falling {
		if comesBefore(ready, p.pod) {
			l.expectCreateAfter(p, at)
		}
	}
}

// waitsForItsTurn reports whether a StatefulSet may be holding a create back, because an earlier Pod is not ready.
func (l *ledger) waitsForItsTurn(p *place) bool {
	if p.pod.Owner.Kind != fact.StatefulSet {
		return false
	}
	for pod := range l.open {
		if comesBefore(pod, p.pod) && !pod.servesAt(projection.Earliest(p.fall.certainAt, l.clock.now)) {
			return true
		}
	}
	return false
}

// comesBefore compares the ordinals of two Pods of one StatefulSet. It is false for any other two.
func comesBefore(a, b *replica) bool {
	if a.Owner.Kind != fact.StatefulSet || a.workload() != b.workload() {
		return false
	}
	first, firstErr := strconv.Atoi(strings.TrimPrefix(a.Name, a.Owner.Name+"-"))
	second, secondErr := strconv.Atoi(strings.TrimPrefix(b.Name, b.Owner.Name+"-"))
	return firstErr == nil && secondErr == nil && first < second
}

// keepWanting takes a refused create to mean that the Pods that left were meant to be replaced.
func (l *ledger) keepWanting(w Workload) {
	for _, p := range slices.Clone(l.falling) {
		if p.pod.workload() == w {
			p.fall = nil
			l.falling, l.vacant = without(l.falling, p), append(l.vacant, p)
		}
	}
}

// settleFalls lowers wanted for the Pods that no create had followed by t, as far as the feed has got.
func (l *ledger) settleFalls(t time.Time) {
	for _, p := range slices.Clone(l.falling) {
		isDue := !p.fall.settled && p.fall.certainAt.Before(t) && l.clock.hasPassed(p.fall.certainAt)
		if isDue && !l.waitsForItsTurn(p) {
			p.fall.settled = true
			l.close(p, p.fall.at)
			l.dropLaterOrdinals(p)
		}
	}
}

// dropLaterOrdinals is for a fall that is certain: a StatefulSet that no longer wants a Pod wants none after it.
func (l *ledger) dropLaterOrdinals(dropped *place) {
	if dropped.pod.Owner.Kind != fact.StatefulSet {
		return
	}
	for _, p := range slices.Concat(l.vacant, l.falling) {
		if p.pod == nil || !comesBefore(dropped.pod, p.pod) {
			continue
		}
		at := projection.Latest(dropped.fall.at, p.vacantSince)
		if p.fall != nil {
			at = p.fall.at
		}
		p.fall = &fall{at: at, certainAt: dropped.fall.certainAt, stuckAt: projection.Forever, settled: true}
		l.close(p, at)
	}
}

// mayBeScaleDown reports whether a fall that is not yet certain still gets the benefit of the doubt.
func (l *ledger) mayBeScaleDown(p *place) bool {
	switch {
	case l.clock.hasPassed(p.fall.stuckAt):
		return false
	case p.vacantSince.IsZero(), p.pod.Unwanted.Before(projection.Forever):
		return true
	}
	// A hit Pod that somebody deleted is more likely to be waiting than unwanted.
	return !l.waitsForItsTurn(p)
}

// nextDeadline is when a fall that is not yet certain changes by itself, or Forever.
func (l *ledger) nextDeadline(p *place) time.Time {
	deadline := projection.Forever
	for _, at := range []time.Time{p.fall.certainAt, p.fall.stuckAt} {
		if !l.clock.hasPassed(at) {
			deadline = projection.Earliest(deadline, at)
		}
	}
	return deadline
}

// lastSettled is when every fall up to t was certain.
func (l *ledger) lastSettled(t time.Time) time.Time {
	certain := t
	for _, p := range l.places {
		if p.fall != nil && p.fall.settled && !p.fall.at.After(t) {
			certain = projection.Latest(certain, p.fall.certainAt)
		}
	}
	return certain
}
