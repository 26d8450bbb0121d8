package totals

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// Usage is what a feed's Nodes did in a window: from daily totals where they exist, and from Node records for the rest.
// It writes nothing.
func Usage(ctx context.Context, s *store.Store, feed *projection.Feed, window projection.Interval) (fleet.Usage, error) {
	r := recordsAt(s, feed, 0)
	usage := fleet.NewUsage()
	var totalled []projection.Interval
	err := s.WalkDailyTotals(ctx, feed.Cluster, r.daysThatMayHaveTotals(window), func(total *store.DailyTotal) {
		usage.AddDay(&total.Day, window)
		totalled = append(totalled, total.Covers)
	})
	if err != nil {
		return fleet.Usage{}, err
	}

	var recorded []projection.Interval
	for _, rest := range fleet.Without(fleet.Overlap(window, fleet.Watched(feed)), totalled) {
		kept := fleet.Overlap(rest, projection.Interval{From: r.nodesKeptFrom, To: projection.Forever})
		usage.Missing += fleet.Length(rest) - fleet.Length(kept)
		if fleet.Length(kept) > 0 {
			recorded = append(recorded, kept)
		}
	}
	unreadable, err := r.walkRuns(ctx, recorded, func(run fleet.Run) {
		for _, stretch := range recorded {
			usage.AddRun(run, stretch)
		}
	})
	if err != nil {
		return fleet.Usage{}, err
	}
	usage.Unreadable = max(usage.Unreadable, unreadable)
	return usage, nil
}

// daysThatMayHaveTotals does not go by the feed's start, which is forgotten if its record is damaged.
func (r records) daysThatMayHaveTotals(window projection.Interval) []time.Time {
	options := r.store.Options()
	// A total's retention counts from its last write, which can be as late as its Node records last.
	possible := projection.Interval{From: r.totalsKeptFrom.Add(-options.NodeRetention), To: r.now}
	return daysIn(fleet.Overlap(window, possible))
}
