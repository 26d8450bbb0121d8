package totals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	// UpdateEvery is how often Update is worth calling.
	UpdateEvery = time.Hour
	// longestPass is how long one cluster's records may take to read. Those that expire sooner are not relied on.
	longestPass = 30 * time.Minute
	// lateFacts is how long after its first total a day is worked out again.
	lateFacts = 24 * time.Hour
	// longSilence is how long a feed is silent before its last, unfinished day is totalled.
	longSilence = 24 * time.Hour
)

var errTooSlow = errors.New("records may have expired while they were read")

// Update stores the totals that are due, for the clusters that are ours. Any number of processes may call it at once.
func Update(ctx context.Context, s *store.Store, isOurs func(fact.Cluster) bool) error {
	feeds, err := s.Feeds(ctx)
	for i := range feeds {
		feed := &feeds[i]
		if !isOurs(feed.Cluster) {
			continue
		}
		if failure := recordsAt(s, feed, longestPass).updateTotals(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("cluster %s: %w", feed.Cluster, failure))
		}
	}
	return err
}

// updateTotals reads the Node records once, however many days are due.
func (r records) updateTotals(ctx context.Context) error {
	due, err := r.dueDays(ctx)
	if err != nil {
		return err
	}
	counters := make([]*fleet.DayCounter, len(due))
	for i, covers := range due {
		counters[i] = fleet.NewDayCounter(covers)
	}
	unreadable, err := r.walkRuns(ctx, due, func(run fleet.Run) {
		for _, counter := range counters {
			counter.Add(run)
		}
	})
	if err != nil {
		return err
	}
	if r.store.Options().Now().Sub(r.now) > longestPass {
		return errTooSlow
	}
	for _, counter := range counters {
		day := counter.Day()
		day.Unreadable = unreadable
		if err := r.save(ctx, day); err != nil {
			return err
		}
	}
	return nil
}

// dueDays returns, oldest first, what the feed covers of each day that needs a new total.
func (r records) dueDays(ctx context.Context) ([]projection.Interval, error) {
	watched := fleet.Watched(r.feed)
	isSilent := r.now.Sub(r.feed.HeardAt) > longSilence
	var days []time.Time
	var due []projection.Interval
	for _, day := range daysIn(fleet.Overlap(watched, projection.Interval{From: r.nodesKeptFrom, To: projection.Forever})) {
		whole := fleet.DayOf(day)
		covers := fleet.Overlap(whole, watched)
		isOver := isSilent || covers.To.Equal(whole.To)
		if isOver && !covers.From.Before(r.nodesKeptFrom) {
			days = append(days, day)
			due = append(due, covers)
		}
	}
	err := r.store.WalkDailyTotals(ctx, r.feed.Cluster, days, func(stored *store.DailyTotal) {
		day := fleet.DayOf(stored.Covers.From)
		due = slices.DeleteFunc(due, func(covers projection.Interval) bool {
			return day.Contains(covers.From) && !r.isDue(stored, covers)
		})
	})
	return due, err
}

// isDue reports whether a stored total, or an empty one, should give way to one that covers a given time.
func (r records) isDue(stored *store.DailyTotal, covers projection.Interval) bool {
	switch {
	case stored.WorkedOut.IsZero():
		return true
	case covers.From.After(stored.Covers.From), covers.To.Before(stored.Covers.To):
		return false // The feed's record has been replaced, and knows less than it did.
	case fleet.Length(covers) > fleet.Length(stored.Covers):
		return true
	}
	return !stored.Final && r.now.Sub(stored.WorkedOut) >= lateFacts
}

func (r records) save(ctx context.Context, day fleet.Day) error {
	return r.store.UpdateDailyTotal(ctx, r.feed.Cluster, day.Covers.From, func(stored *store.DailyTotal) bool {
		if !r.isDue(stored, day.Covers) {
			return false // Another worker was first.
		}
		isSecondPass := fleet.Length(day.Covers) == fleet.Length(stored.Covers)
		stored.WorkedOut = fact.Instant(r.now)
		stored.Final = isSecondPass
		// A record that has been damaged since would take its hours with it.
		if !isSecondPass || day.Unreadable <= stored.Unreadable {
			stored.Day = day.WithStartsOf(&stored.Day, r.podsKeptFrom)
		}
		return true
	})
}
