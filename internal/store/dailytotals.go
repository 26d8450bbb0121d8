package store

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/store/document"
)

// totalsPerRead bounds the totals that are in memory at once.
const totalsPerRead = 32

// DailyTotal is what a cluster's Nodes did in one day in UTC.
type DailyTotal struct {
	Cluster fact.Cluster `json:"cluster"`
	fleet.Day
	// WorkedOut is the wall time at which the Node records were read.
	WorkedOut time.Time `json:"workedOut"`
	// Final is set once they have been read again for late facts.
	Final bool `json:"final,omitempty"`
}

func (s *Store) dailyTotals() table[DailyTotal] {
	return table[DailyTotal]{s, document.DailyTotals, func(total *DailyTotal) document.Document {
		end := fleet.DayOf(total.Covers.From).To
		return document.Document{Expires: s.expiry(end, s.options.EpisodeRetention)}
	}}
}

func dailyTotalKey(cluster fact.Cluster, day time.Time) string {
	return cluster.String() + "/" + day.UTC().Format(time.DateOnly)
}

// WalkDailyTotals visits, in the order given, the totals that exist of the days that contain the times.
func (s *Store) WalkDailyTotals(ctx context.Context, cluster fact.Cluster, days []time.Time, visit func(*DailyTotal)) error {
	for chunk := range slices.Chunk(days, totalsPerRead) {
		keys := make([]string, len(chunk))
		for i, day := range chunk {
			keys[i] = dailyTotalKey(cluster, day)
		}
		found, err := s.dailyTotals().get(ctx, keys...)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if total, exists := found[key]; exists {
				visit(&total)
			}
		}
	}
	return nil
}

// UpdateDailyTotal changes the total of the day that contains a time, or an empty one.
// The change may run more than once, and returns whether it changed the record.
func (s *Store) UpdateDailyTotal(ctx context.Context, cluster fact.Cluster, day time.Time, change func(*DailyTotal) bool) error {
	_, err := s.dailyTotals().updateOne(ctx, dailyTotalKey(cluster, day), func(total *DailyTotal) bool {
		if !change(total) {
			return false
		}
		total.Cluster = cluster
		total.Compact()
		return true
	})
	return err
}
