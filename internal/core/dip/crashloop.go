package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// TrialTime is how long a Pod that is starting, and crash-loops, must stay ready for that to count.
const TrialTime = time.Minute

// dropFalseStarts leaves out the moments for which a Pod was ready between crashes, until it first stays so.
// A container without a readiness probe is ready for as long as it runs.
func (r *replica) dropFalseStarts() {
	if !r.CrashLooped {
		return
	}
	var kept []projection.Interval
	for _, ready := range r.serving {
		started := r.startedBefore(ready.From)
		isStarting := len(kept) == 0 || kept[len(kept)-1].From.Before(started)
		trialEnd := ready.From.Add(TrialTime)
		failedSoon := ready.To.Before(trialEnd) && ready.To.Before(r.stopsCountingAt(ready.From))
		if isStarting && failedSoon && r.crashLoopedIn(started, trialEnd) {
			continue
		}
		if isStarting && r.crashLoopedIn(started, ready.From) {
			r.trials = append(r.trials, ready.From)
		}
		kept = append(kept, ready)
	}
	r.serving = kept
}

// unknownReadiness is Forgotten, with the time before it in which a crash that was forgotten would have undone a start.
func (r *replica) unknownReadiness() projection.Interval {
	unknown := r.Forgotten
	if r.CrashLooped && !unknown.From.IsZero() {
		unknown.From = unknown.From.Add(-TrialTime)
	}
	return unknown
}

// startedBefore is when the Pod was created or, if a loss took it before t, had to start again.
func (r *replica) startedBefore(t time.Time) time.Time {
	if earlier, _ := slices.BinarySearchFunc(r.downs, t, time.Time.Compare); earlier > 0 {
		return projection.Latest(r.Created, r.downs[earlier-1])
	}
	return r.Created
}

func (r *replica) crashLoopedIn(from, to time.Time) bool {
	span := projection.Interval{From: from, To: to}
	return slices.ContainsFunc(r.EventsIn(span), func(e fact.Event) bool { return e.Pod.Held == fact.CrashLoop })
}

// awaitTrials holds back the all-clear of a dip that has ended, until the Pods that came out of a crash loop have stayed ready.
func awaitTrials(d *Dip, changes []change, c clock) {
	if d.Open() {
		return
	}
	var lastTrialEnd time.Time
	for _, change := range changes {
		if change.kind == becameReady && slices.ContainsFunc(change.pod.trials, change.at.Equal) {
			lastTrialEnd = change.at.Add(TrialTime)
		}
	}
	if !lastTrialEnd.After(d.Tracking.EndKnown) {
		return
	}
	d.Tracking.EndKnown = d.oncePassed(lastTrialEnd, c)
	d.Tracking.Until = projection.Latest(d.Tracking.Until, d.Tracking.EndKnown)
	// Meanwhile it is no ground for an alarm either.
	d.Tracking.Unsure = append(d.Tracking.Unsure, projection.Interval{From: d.To, To: d.Tracking.EndKnown})
}
