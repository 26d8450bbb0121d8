package fleet

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// Watched is the time in which a feed ran, gaps included. Nodes are counted only in that time.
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
