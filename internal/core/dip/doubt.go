package dip

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Reasons why a dip's counts may be wrong, beside those of the feed.
const (
	FeedStalled  projection.CoverageGap = "feed-stalled"
	NoPodCreates projection.CoverageGap = "no-pod-creates"
	// NeedsRefresh concerns the Pods of a Rollout or an operator that were stored before an upgrade.
	NeedsRefresh projection.CoverageGap = "needs-refresh"
	// TooManyFlaps means that a Pod's readiness changed more often than its record can hold.
	TooManyFlaps projection.CoverageGap = "too-many-flaps"
	// MayHaveRestarted means that Kubernetes has kept a hit Pod, in a feed that cannot show it ready again.
	MayHaveRestarted projection.CoverageGap = "may-have-restarted"
)

const (
	// maxGaps bounds those that a dip names.
	maxGaps = 20
	// evictionTime is how long Kubernetes takes, by default and at most, to delete the Pods of a Node that stays dead.
	evictionTime = 7 * time.Minute
)

// noteDoubts says why the dip's counts may be wrong, and when they were too unsure to notify anybody.
func noteDoubts(d *Dip, s *service, changes []change, c clock) {
	span := d.Span()
	doubt := func(why projection.CoverageGap, from, to time.Time) {
		d.Doubt = cmp.Or(d.Doubt, why)
		d.Tracking.Unsure = append(d.Tracking.Unsure, projection.Interval{From: from, To: to})
	}
	// once is t when the feed has passed it, and Forever until then.
	once := func(t time.Time) time.Time {
		if t.Before(span.To) && !c.hasPassed(t) {
			d.awaitDeadline(t)
			return projection.Forever
		}
		return t
	}
	switch why := c.feed.CoverageGapAt(d.From); why {
	case projection.NotBootstrapped:
		doubt(why, d.From, c.feed.NextTrusted(d.From))
	case projection.FeedGap:
		// Pods from the gap may be serving unseen, but a replacement that is held up is trouble all the same.
		doubt(why, d.From, projection.Earliest(c.feed.NextTrusted(d.From), once(firstHeldUp(d, changes))))
	}
	gaps := c.gapsIn(span)
	for _, gap := range gaps[max(len(gaps)-maxGaps, 0):] {
		named, why := Gap(gap), projection.FeedGap
		if gap.To.Equal(projection.Forever) {
			named.To, why = time.Time{}, FeedStalled
			if !c.hasPassed(span.To) {
				d.awaitDeadline(span.To) // The doubt is over once the feed has passed the dip.
			}
		}
		d.Gaps = append(d.Gaps, named)
		doubt(why, gap.From, projection.Earliest(c.feed.TrustedAfter(gap), signOfTrouble(changes, gap.To)))
	}
	if c.feed.Lacks(fact.PodCreated) {
		doubt(NoPodCreates, d.From, projection.Forever)
	}
	if kind := d.Kind(); c.feed.NeedsRefresh && kind != fact.Deployment && kind != fact.StatefulSet {
		doubt(NeedsRefresh, d.From, projection.Forever)
	}
	justBefore := projection.Interval{From: d.From.Add(-time.Nanosecond), To: span.To}
	if i := slices.IndexFunc(s.forgotten, justBefore.Overlaps); i >= 0 {
		doubt(TooManyFlaps, d.From, projection.Forever)
	}
	if d.BoundOnly {
		if at := once(firstKeptPod(changes)); at.Before(span.To) {
			doubt(MayHaveRestarted, at, projection.Forever)
		}
	}
	d.Complete = d.Doubt == ""
}

// signOfTrouble is the time of the first fact after a gap that shows a replacement which is still not ready.
func signOfTrouble(changes []change, gapEnd time.Time) time.Time {
	sign := projection.Forever
	for _, c := range changes {
		if c.kind != created && c.kind != createRefused {
			continue
		}
		i := slices.IndexFunc(c.pod.Events, func(e fact.Event) bool {
			return !e.At.Before(gapEnd) && e.At.Before(c.pod.Terminating) && (e.Pod.Held != "" || e.Pod.Ready == fact.NotReady && !e.Pod.Finished)
		})
		if i >= 0 {
			sign = projection.Earliest(sign, c.pod.Events[i].At)
		}
	}
	return sign
}

// firstHeldUp is when a create was first refused, or a replacement had first met an obstacle for a while.
func firstHeldUp(d *Dip, changes []change) time.Time {
	first := projection.Forever
	if i := slices.IndexFunc(changes, func(c change) bool { return c.kind == createRefused }); i >= 0 {
		first = changes[i].at
	}
	for _, r := range d.Replacements {
		if len(r.Held) > 0 {
			first = projection.Earliest(first, r.Held[0].At.Add(schedulerRetry))
		}
	}
	return first
}

// firstKeptPod is when a hit Pod should have been deleted, and had been neither deleted nor replaced.
func firstKeptPod(changes []change) time.Time {
	var waiting []change
	for _, c := range changes {
		switch {
		case c.kind == wasHit && c.pod.leftAt.After(c.at.Add(evictionTime)):
			waiting = append(waiting, c)
		case c.kind == created && len(waiting) > 0 && c.at.Before(waiting[0].at.Add(evictionTime)):
			waiting = waiting[1:]
		}
	}
	if len(waiting) == 0 {
		return projection.Forever
	}
	return waiting[0].at.Add(evictionTime)
}
