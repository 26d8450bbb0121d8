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
)

// maxGaps bounds those that a dip names.
const maxGaps = 20

// noteDoubts says why the dip's counts may be wrong, and when they were too unsure to notify anybody.
func noteDoubts(d *Dip, s *service, changes []change, c clock) {
	span := d.Span()
	doubt := func(why projection.CoverageGap, from, to time.Time) {
		d.Doubt = cmp.Or(d.Doubt, why)
		d.Tracking.Unsure = append(d.Tracking.Unsure, projection.Interval{From: from, To: to})
	}
	if why := c.feed.CoverageGapAt(d.From); why != "" {
		doubt(why, d.From, c.feed.NextTrusted(d.From))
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
	if kind := d.Workloads[0].Kind; c.feed.NeedsRefresh && kind != fact.Deployment && kind != fact.StatefulSet {
		doubt(NeedsRefresh, d.From, projection.Forever)
	}
	justBefore := projection.Interval{From: d.From.Add(-time.Nanosecond), To: span.To}
	if i := slices.IndexFunc(s.forgotten, justBefore.Overlaps); i >= 0 {
		doubt(TooManyFlaps, d.From, projection.Forever)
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
