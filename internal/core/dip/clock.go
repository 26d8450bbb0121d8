package dip

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// clock measures event time, and leaves out the stretches in which the feed said nothing.
type clock struct {
	feed *projection.Feed
	// now is how far time has got.
	now time.Time
	// gaps are in order. That of a stalled feed ends at Forever.
	gaps []projection.Interval
}

// newClock takes the wall time, which is zero in replay, and the newest time that any other source has reached.
func newClock(feed *projection.Feed, wall, elsewhere time.Time, pulseGap time.Duration) clock {
	c := clock{feed: feed, now: EventTime(feed, wall), gaps: feed.GapsSoFar(pulseGap)}
	if feed.IsBehind(projection.Latest(wall, elsewhere), pulseGap) {
		c.gaps = append(c.gaps, projection.Interval{From: feed.Newest, To: projection.Forever})
	}
	return c
}

// EventTime is how far time has got for a cluster. A feed that has never had pulses goes by the wall clock, if there is one.
func EventTime(feed *projection.Feed, wall time.Time) time.Time {
	if len(feed.Pulses) == 0 {
		return projection.Latest(feed.Newest, wall)
	}
	return feed.Newest
}

func (c clock) hasPassed(t time.Time) bool { return c.now.After(t) }

// after is the time at which the feed has shown so much since from.
func (c clock) after(from time.Time, length time.Duration) time.Time {
	for _, gap := range c.gaps {
		if !gap.To.After(from) {
			continue
		}
		seen := max(gap.From.Sub(from), 0)
		if seen >= length {
			break
		}
		from, length = gap.To, length-seen
	}
	return projection.Earliest(from.Add(length), projection.Forever)
}

// seen is how much of the time between the two the feed has shown.
func (c clock) seen(from, to time.Time) time.Duration {
	var total time.Duration
	for _, gap := range c.gaps {
		if gap.Overlaps(projection.Interval{From: from, To: to}) {
			total += max(gap.From.Sub(from), 0)
			from = gap.To
		}
	}
	return total + max(to.Sub(from), 0)
}

func (c clock) gapsIn(in projection.Interval) []projection.Interval {
	var gaps []projection.Interval
	for _, gap := range c.gaps {
		if gap.Overlaps(in) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// sawEverything is when nothing between the two times can still be missing.
// After a gap that takes a new list of the cluster.
func (c clock) sawEverything(from, to time.Time) time.Time {
	for _, gap := range c.gapsIn(projection.Interval{From: from, To: to}) {
		to = projection.Latest(to, c.feed.TrustedAfter(gap))
	}
	return projection.Earliest(to, projection.Forever)
}
