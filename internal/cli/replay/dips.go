package replay

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// findDips returns every cluster's dips, with the unlisted records of other hits.
func (x *Export) findDips(ctx context.Context, feeds []projection.Feed) ([]dip.Dip, error) {
	var all []dip.Dip
	var mu sync.Mutex
	keep := func(revisions []dip.Revision) error {
		mu.Lock()
		defer mu.Unlock()
		for _, revision := range revisions {
			all = append(all, revision.After...)
		}
		return nil
	}
	var group errgroup.Group
	cores := runtime.GOMAXPROCS(0)
	group.SetLimit(cores)
	for _, feed := range feeds {
		if !x.options.Router.Ours(feed.Cluster) {
			continue
		}
		hit, err := x.familiesHit(ctx, &feed)
		if err != nil {
			return nil, err
		}
		for families := range slices.Chunk(slices.Sorted(maps.Keys(hit)), len(hit)/cores+1) {
			share := dip.Changes{}
			for _, family := range families {
				share[family] = hit[family]
			}
			finder := x.finder(&feed)
			group.Go(func() error { return finder.Revise(ctx, share, keep) })
		}
	}
	err := group.Wait()
	slices.SortFunc(all, dip.Compare)
	return all, err
}

func (x *Export) finder(feed *projection.Feed) dip.Finder {
	return dip.Finder{Reader: x.archive(feed.Cluster).Reader(), Records: dip.List{}, Rules: x.options.Rules.Rules, Feed: feed}
}

// archive is for when the projection has all of the cluster's Pods.
func (x *Export) archive(cluster fact.Cluster) *placement.Archive {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.archives == nil {
		x.archives = map[fact.Cluster]*placement.Archive{}
	}
	if x.archives[cluster] == nil {
		x.archives[cluster] = placement.NewArchive(x.Memory, cluster, x.options.Rules.LookBack)
	}
	return x.archives[cluster]
}

func (x *Export) familiesHit(ctx context.Context, feed *projection.Feed) (dip.Changes, error) {
	nodes, err := x.archive(feed.Cluster).Nodes(ctx)
	if err != nil {
		return nil, err
	}
	firstLoss := map[string]time.Time{}
	for _, node := range nodes {
		if len(node.Losses) > 0 {
			firstLoss[node.Name] = node.Losses[0].At
		}
	}
	return x.finder(feed).FamiliesOn(ctx, firstLoss)
}

// findIncidents groups each cluster's outages, and says who a live install would have notified of them.
func (x *Export) findIncidents(dips []dip.Dip, feeds []projection.Feed) ([]incident.Group, []alarm.Sent) {
	var groups []incident.Group
	sent := []alarm.Sent{}
	outages := map[fact.Cluster][]dip.Dip{}
	for _, d := range dip.Outages(dips) {
		outages[d.ClusterID()] = append(outages[d.ClusterID()], d)
	}
	for _, feed := range feeds {
		for _, group := range incident.Regroup(outages[feed.Cluster], nil, x.options.QuietPeriod) {
			groups = append(groups, group)
			sent = append(sent, x.options.Policy.WouldHaveSent(group, feed.Newest)...)
		}
	}
	slices.SortFunc(groups, func(a, b incident.Group) int { return incident.Compare(a.Incident, b.Incident) })
	slices.SortStableFunc(sent, func(a, b alarm.Sent) int { return a.At.Compare(b.At) })
	return groups, sent
}
