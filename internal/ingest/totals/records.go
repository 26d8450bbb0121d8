// Package totals keeps each cluster's Node-hours by the day, so that they outlive its Node records.
package totals

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// records are one cluster's Node and Pod records, as they are at one time.
type records struct {
	store *store.Store
	feed  *projection.Feed
	now   time.Time
	// Nothing that ended at or after these event times has expired. Nor has a total of a later day.
	nodesKeptFrom, podsKeptFrom, totalsKeptFrom time.Time
}

// recordsAt leaves out what expires within a margin.
func recordsAt(s *store.Store, feed *projection.Feed, margin time.Duration) records {
	options := s.Options()
	now := options.Now()
	eventTime := now
	// No live feed is this far behind, as its facts would be stale. These are old logs, whose retention began when they were stored.
	if lag := feed.HeardAt.Sub(feed.Newest); lag > options.PodRetention {
		eventTime = now.Add(-lag)
	}
	return records{
		store: s.Uncached(), feed: feed, now: now,
		nodesKeptFrom:  eventTime.Add(margin - options.NodeRetention),
		podsKeptFrom:   eventTime.Add(margin - options.PodRetention),
		totalsKeptFrom: eventTime.Add(-options.EpisodeRetention),
	}
}

// walkRuns visits the runs that reach into some stretches, which are in order. It counts the damaged Node records.
func (r records) walkRuns(ctx context.Context, stretches []projection.Interval, visit func(fleet.Run)) (unreadable int, err error) {
	if len(stretches) == 0 {
		return 0, nil
	}
	meter := fleet.NewMeter(r.store, r.feed, stretches, r.podsKeptFrom)
	err = r.store.WalkNodesSince(ctx, r.feed.Cluster, stretches[0].From, func(nodes []projection.Node) error {
		return meter.Read(ctx, nodes, visit)
	})
	return meter.Unreadable(), err
}

// daysIn lists the start of each day in UTC that an interval reaches into.
func daysIn(in projection.Interval) (days []time.Time) {
	if fleet.Length(in) <= 0 {
		return nil
	}
	for day := fleet.DayOf(in.From).From; day.Before(in.To); day = day.Add(fleet.DayLength) {
		days = append(days, day)
	}
	return days
}
