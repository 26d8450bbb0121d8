package report

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// noticeLead is how long the notice of a lost VM can come before its cluster's own facts.
const noticeLead = time.Minute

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

// gapsOf lists those of the feeds, oldest first. A feed may fall a little short of the window's
// edges, as one that lags does, unless a loss shows that it missed something there.
func (p *period) gapsOf(pulseGap time.Duration, feeds ...projection.Feed) []Gap {
	slack := min(pulseGap, max(p.length()/10, noticeLead))
	gaps := []Gap{}
	for _, feed := range feeds {
		add := func(kind GapKind, from, to time.Time) {
			if from, to = projection.Latest(from, p.From), projection.Earliest(to, p.To); from.Before(to) {
				gaps = append(gaps, Gap{feed.Cluster, kind, projection.Interval{From: from, To: to}})
			}
		}
		for _, gap := range feed.Gaps() {
			add(Hole, gap.From, gap.To)
		}
		lost, hasLosses := p.lossTimes[feed.Cluster]
		first := startOf(feed)
		missedStart := !first.Before(p.To) || hasLosses && lost.From.Before(fleet.Watched(&feed).From)
		if missedStart || first.Sub(p.From) > slack {
			add(NotYetFed, p.From, first)
		}
		missedEnd := feed.IsBehind(p.From, 0) || hasLosses && feed.IsBehind(lost.To, noticeLead)
		if missedEnd || feed.IsBehind(p.To, slack) {
			add(Silent, feed.Newest, p.To)
		}
	}
	slices.SortStableFunc(gaps, func(a, b Gap) int { return a.From.Compare(b.From) })
	return gaps
}

// startOf is the first pulse or, in a feed without pulses, the first fact.
func startOf(feed projection.Feed) time.Time {
	if len(feed.Pulses) > 0 {
		return feed.Pulses[0].From
	}
	return feed.Oldest
}

// lengthOf counts once the time that several gaps share.
func lengthOf(gaps []Gap) (length time.Duration) {
	var reached time.Time
	for _, gap := range gaps {
		if gap.To.After(reached) {
			length += gap.To.Sub(projection.Latest(gap.From, reached))
			reached = gap.To
		}
	}
	return length
}

// watchedShares gives the mean and the highest of the feeds' shares of the window.
func (p *period) watchedShares(pulseGap time.Duration, feeds []projection.Feed) (mean, best float64) {
	if len(feeds) == 0 {
		return 0, 0
	}
	for _, feed := range feeds {
		share := 1 - float64(lengthOf(p.gapsOf(pulseGap, feed)))/float64(max(p.length(), 1))
		mean, best = mean+share, max(best, share)
	}
	return mean / float64(len(feeds)), best
}

func countPulseless(feeds []projection.Feed) (count int) {
	for _, feed := range feeds {
		if len(feed.Pulses) == 0 {
			count++
		}
	}
	return count
}

// gapCaveats say why the feeds may have missed losses.
func (r *Report) gapCaveats() (caveats []string) {
	if len(r.feeds) == 0 {
		caveats = append(caveats, "Nothing has arrived from any cluster's own log or watcher, so losses may be missing.")
	}
	if len(r.Gaps) > 0 {
		caveats = append(caveats, "A feed was missing for "+span(lengthOf(r.Gaps).Seconds())+" of this window, so losses may be missing.")
	}
	if pulseless := countPulseless(r.feeds); pulseless > 0 {
		caveats = append(caveats, "Gaps cannot be told for "+plural(pulseless, "cluster")+" without pulses, so losses may be missing.")
	}
	return caveats
}
