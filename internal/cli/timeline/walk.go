package timeline

import (
	"context"
	"slices"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// eachIncident visits those that overlap the query's window, oldest first. The withdrawn ones are only counted.
func (r Reader) eachIncident(ctx context.Context, q Query, visit func(storedIncident) error) (withdrawn int, err error) {
	wanted := func(i incident.Incident) bool { return q.covers(i.ClusterID()) && !q.EndsBefore(i.Start) }
	var pages pagesByIncident
	err = r.Store.WalkIncidentsByStart(ctx, q.Since, wanted, func(found []incident.Incident) (err error) {
		standing := slices.DeleteFunc(found, incident.Incident.Withdrawn)
		withdrawn += len(found) - len(standing)
		if len(standing) == 0 {
			return nil
		}
		if pages == nil {
			if pages, err = r.pagesSince(ctx, standing[0].Start); err != nil {
				return err
			}
		}
		incidents, err := r.read(ctx, standing, pages)
		if err != nil {
			return err
		}
		return visitEach(incidents, visit)
	})
	return withdrawn, err
}

// eachDip also visits the dips that kept to their rule, which are by far the most.
func (r Reader) eachDip(ctx context.Context, q Query, visit func(dip.Dip) error) error {
	all, err := r.Store.Feeds(ctx)
	if err != nil {
		return err
	}
	var clusters []fact.Cluster
	feeds := map[fact.Cluster]*projection.Feed{}
	for _, feed := range all {
		feeds[feed.Cluster] = &feed
		if q.covers(feed.Cluster) {
			clusters = append(clusters, feed.Cluster)
		}
	}
	wanted := func(d dip.Dip) bool { return !d.Tracking.Unlisted && !q.EndsBefore(d.From) }
	return r.Store.WalkDipsByStart(ctx, clusters, q.Since, wanted, func(dips []dip.Dip) error {
		for i := range dips {
			dips[i].CatchUp(feeds[dips[i].ClusterID()])
		}
		if err := r.Store.AttachSignals(ctx, dips); err != nil {
			return err
		}
		return visitEach(dips, visit)
	})
}

func visitEach[Record any](page []Record, visit func(Record) error) error {
	for _, record := range page {
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}
