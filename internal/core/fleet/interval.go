package fleet

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// Watched is the time from a feed's start to its newest fact. Nodes are counted only in that time, and not in its gaps.
func Watched(feed *projection.Feed) projection.Interval {
	from := feed.Oldest
	if from.IsZero() {
		from = firstSign(feed)
	}
	// The entries from before the start of a rollback are no whole log.
	from = projection.Latest(from, feed.Rollback.Start())
	return projection.Interval{From: projection.Earliest(from, feed.Newest), To: feed.Newest}
}

// firstSign is the earliest time that is left in a record which lacks its oldest fact.
func firstSign(feed *projection.Feed) time.Time {
	first := projection.Earliest(feed.Newest, feed.NextTrusted(time.Time{}))
	if len(feed.Pulses) > 0 {
		first = projection.Earliest(first, feed.Pulses[0].From)
	}
	return first
}

// Overlap is the time that two intervals have in common. Its Length is zero if there is none.
func Overlap(a, b projection.Interval) projection.Interval {
	from := projection.Latest(a.From, b.From)
	to := projection.Earliest(a.To, b.To)
	return projection.Interval{From: from, To: projection.Latest(from, to)}
}

// Length is how long an interval lasts.
func Length(in projection.Interval) time.Duration { return in.To.Sub(in.From) }

// Without returns what is left of an interval after some others, in the order of their starts, are taken out.
func Without(whole projection.Interval, parts []projection.Interval) (rest []projection.Interval) {
	from := whole.From
	for _, part := range parts {
		if before := Overlap(whole, projection.Interval{From: from, To: part.From}); Length(before) > 0 {
			rest = append(rest, before)
		}
		from = projection.Latest(from, part.To)
	}
	if from.Before(whole.To) {
		rest = append(rest, projection.Interval{From: from, To: whole.To})
	}
	return rest
}

// KnowsAllNodes reports whether a list of the cluster vouches for a window's Nodes, with no gap in between.
// Otherwise those older than the feed may be missing, and those that went in a gap may be counted on.
func KnowsAllNodes(feed *projection.Feed, window projection.Interval) bool {
	vouched := window
	switch feed.TrustGapAt(window.From, time.Time{}) {
	case projection.FeedGap:
		return false
	case projection.NotBootstrapped:
		// A later list will do, since the Nodes that went before it have their deletes.
		vouched.To = projection.Latest(window.To, feed.NextTrusted(window.From))
	default:
	}
	return !vouched.To.Equal(projection.Forever) && !slices.ContainsFunc(feed.Gaps(), vouched.Overlaps)
}
