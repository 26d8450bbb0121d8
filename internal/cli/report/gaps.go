package report

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// GapKind says why a cluster was not watched.
type GapKind string

// The kinds of gap.
const (
	NotYetFed GapKind = "before-the-feed"
	Hole      GapKind = "gap"
	Silent    GapKind = "silent"
)

// Gap is a part of the window in which a cluster's losses may have been missed.
type Gap struct {
	Cluster fact.Cluster `json:"cluster"`
	Kind    GapKind      `json:"kind"`
	projection.Interval
}

func (r *Report) findGaps(feeds []projection.Feed, pulseGap time.Duration) {
	r.Gaps = []Gap{}
	pulseless := 0
	for _, feed := range feeds {
		add := func(kind GapKind, from, to time.Time) {
			if from, to = projection.Latest(from, r.From), projection.Earliest(to, r.To); from.Before(to) {
				r.Gaps = append(r.Gaps, Gap{feed.Cluster, kind, projection.Interval{From: from, To: to}})
			}
		}
		for _, gap := range feed.Gaps() {
			add(Hole, gap.From, gap.To)
		}
		if len(feed.Pulses) == 0 {
			pulseless++
			continue
		}
		if first := feed.Pulses[0].From; first.Sub(r.From) > pulseGap {
			add(NotYetFed, r.From, first)
		}
		if r.To.Sub(feed.Newest) > pulseGap {
			add(Silent, feed.Newest, r.To)
		}
	}
	slices.SortStableFunc(r.Gaps, func(a, b Gap) int { return a.From.Compare(b.From) })

	if len(feeds) == 0 {
		r.Caveats = append(r.Caveats, "Nothing has arrived from any cluster's own log or watcher, so losses may be missing.")
	}
	if len(r.Gaps) > 0 {
		r.Caveats = append(r.Caveats, "A feed was missing for "+span(r.unwatched())+" of this window, so losses may be missing.")
	}
	if pulseless > 0 {
		r.Caveats = append(r.Caveats, "Gaps cannot be told for "+plural(pulseless, "cluster")+" without pulses, so losses may be missing.")
	}
}

// unwatched is the seconds in which any cluster had a gap.
func (r *Report) unwatched() (seconds float64) {
	reached := r.From
	for _, gap := range r.Gaps {
		if gap.To.After(reached) {
			seconds, reached = seconds+gap.To.Sub(projection.Latest(gap.From, reached)).Seconds(), gap.To
		}
	}
	return seconds
}
