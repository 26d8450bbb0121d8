package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/store/document"
)

// dipsPerWrite keeps a transaction well under Firestore's request limit.
const dipsPerWrite = 60

// storedDip has no Dip once late facts have shown that there was none.
type storedDip struct {
	Dip      *dip.Dip     `json:"dip,omitempty"`
	Tracking dip.Tracking `json:"tracking"`
}

// unwrap returns false for the stand-in of a damaged record.
func (stored storedDip) unwrap() (d dip.Dip, readable bool) {
	if stored.Dip == nil {
		return dip.Dip{}, false
	}
	d = *stored.Dip
	d.Tracking = stored.Tracking
	return d, true
}

func (s *Store) dips() table[storedDip] {
	return table[storedDip]{s, document.Dips, func(stored *storedDip) document.Document {
		d, tracking := stored.Dip, stored.Tracking
		if d == nil {
			return document.Document{Expires: s.now().Add(-time.Second)}
		}
		cluster := scope(d.ClusterID())
		doc := document.Document{
			Fields: document.Fields{document.Scope: cluster, document.Workload: cluster + string(tracking.Family), document.Name: tracking.Incident},
			Until:  tracking.Until, Expires: s.expiry(tracking.Until, s.options.EpisodeRetention),
		}
		if d.Outage != "" {
			doc.Fields[document.App] = cluster
		}
		if tracking.Unlisted {
			doc.Expires = s.expiry(tracking.Until, s.options.PodRetention)
		}
		return doc
	}}
}

// DipsOf implements dip.Records.
func (s *Store) DipsOf(ctx context.Context, cluster fact.Cluster, families []dip.Family, since time.Time) ([]dip.Dip, error) {
	values := make([]string, len(families))
	for i, family := range families {
		values[i] = scope(cluster) + string(family)
	}
	return s.findDips(ctx, document.DipsByFamily, since, values...)
}

// DipsSince implements dip.Records.
func (s *Store) DipsSince(ctx context.Context, cluster fact.Cluster, since time.Time) ([]dip.Dip, error) {
	return s.findDips(ctx, document.DipsByCluster, since, scope(cluster))
}

// OutagesSince is DipsSince for the dips that broke their rule.
func (s *Store) OutagesSince(ctx context.Context, cluster fact.Cluster, since time.Time) ([]dip.Dip, error) {
	return s.findDips(ctx, document.OutagesByCluster, since, scope(cluster))
}

// OutagesOf returns the outages of the incidents with the given IDs, in order.
func (s *Store) OutagesOf(ctx context.Context, incidents ...string) ([]dip.Dip, error) {
	return s.findDips(ctx, document.OutagesByIncident, time.Time{}, incidents...)
}

// SaveDips writes some dips, and removes others by their IDs. A few of them change in one transaction.
func (s *Store) SaveDips(ctx context.Context, guard Guard, dips []dip.Dip, remove []string) error {
	// Removals come last, so that a reader never misses a dip whose start has moved.
	var ids []string
	changed := map[string]storedDip{}
	for _, d := range dips {
		d.Signals = nil // They have a collection of their own.
		ids = append(ids, d.Tracking.ID)
		changed[d.Tracking.ID] = storedDip{Dip: &d, Tracking: d.Tracking}
	}
	ids = append(ids, remove...)
	for chunk := range slices.Chunk(ids, dipsPerWrite) {
		err := s.transact(ctx, s.check(guard), s.dips().edit(chunk, func(id string, stored *storedDip) bool {
			*stored = changed[id]
			return true
		}))
		if err != nil {
			return fmt.Errorf("save dips: %w", err)
		}
	}
	return nil
}
