package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// withoutFalseStarts leaves out the moments for which a new Pod was ready between two crashes.
func (r *replica) withoutFalseStarts(ready []projection.Interval, margin time.Duration) []projection.Interval {
	for len(ready) > 0 {
		first := ready[0]
		failedSoon := first.To.Before(first.From.Add(margin)) && first.To.Before(r.stopsCountingAt(first.From))
		if !failedSoon || !r.crashLoopedBefore(first.From) {
			break
		}
		ready = ready[1:]
	}
	return ready
}

func (r *replica) crashLoopedBefore(t time.Time) bool {
	return slices.ContainsFunc(r.Events, func(e fact.Event) bool { return e.Pod.Held == fact.CrashLoop && e.At.Before(t) })
}

// awaitSteadyPods holds back the all-clear of a dip that has ended, until the Pods that came out of a crash loop have stayed ready.
func awaitSteadyPods(d *Dip, changes []change, c clock, margin time.Duration) {
	steadyAt := d.Tracking.EndKnown
	for _, change := range changes {
		if change.kind == becameReady && change.at.Equal(change.pod.firstReady()) && change.pod.crashLoopedBefore(change.at) {
			steadyAt = projection.Latest(steadyAt, change.at.Add(margin))
		}
	}
	if d.Open() || steadyAt.Equal(d.Tracking.EndKnown) {
		return
	}
	if !c.hasPassed(steadyAt) {
		d.awaitDeadline(steadyAt)
		steadyAt = projection.Forever
	}
	d.Tracking.EndKnown, d.Tracking.Until = steadyAt, projection.Latest(d.Tracking.Until, steadyAt)
	d.Tracking.Unsure = append(d.Tracking.Unsure, projection.Interval{From: d.To, To: steadyAt})
}
