package follow

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// gather says which families must be worked out again, and from when.
func (p *pass) gather(ctx context.Context, news []News) (dip.Changes, error) {
	changes := dip.Changes{}
	nodes, lostNodes := map[string]time.Time{}, map[string]time.Time{}
	allSince := projection.Forever
	for _, n := range news {
		changes.Add(n.Family, n.Since)
		noteEarliest(nodes, n.Node, n.Since)
		noteEarliest(lostNodes, n.LostNode, n.Since)
		if n.All {
			allSince = projection.Earliest(allSince, n.Since)
		}
		if n.Episode != "" {
			p.wake[n.Episode] = true
		}
	}

	before, err := p.Store.FollowedCluster(ctx, p.feed.Cluster)
	if err != nil {
		return nil, err
	}
	if since, differs := p.coverage().DiffersFrom(before.Coverage); differs && before.Cluster != (fact.Cluster{}) {
		allSince = projection.Earliest(allSince, since)
		if err := p.wakeEpisodesSince(ctx, since); err != nil {
			return nil, err
		}
	}
	if err := p.addFollowed(ctx, changes, allSince, before.FeedBehind != p.feedBehind()); err != nil {
		return nil, err
	}
	return changes, p.addFamiliesOn(ctx, changes, nodes, lostNodes)
}

func noteEarliest(times map[string]time.Time, name string, at time.Time) {
	if known, ok := times[name]; name != "" && (!ok || at.Before(known)) {
		times[name] = at
	}
}

func (p *pass) coverage() projection.Coverage { return p.feed.Coverage(p.Rules.PulseGap) }

func (p *pass) feedBehind() bool { return p.feed.IsBehind(p.now, p.Rules.PulseGap) }

// unexpired leaves out the time of which the Pods are no longer known.
func (p *pass) unexpired(since time.Time) time.Time {
	return projection.Latest(since, projection.Latest(p.feed.StaleBefore(p.now, p.Rules.PodRetention), time.Unix(0, 0)))
}

// wakeEpisodesSince is for a change of coverage, which also changes how sure an episode is of its Pods.
func (p *pass) wakeEpisodesSince(ctx context.Context, since time.Time) error {
	ids, err := p.Store.EpisodeIDs(ctx, p.feed.Cluster, p.unexpired(since))
	for _, id := range ids {
		p.wake[id] = true
	}
	return err
}

// addFollowed adds every family that is followed since a time, and the active ones that are due.
func (p *pass) addFollowed(ctx context.Context, changes dip.Changes, since time.Time, stallChanged bool) error {
	since = p.unexpired(since)
	followed, err := p.Store.FollowedFamiliesSince(ctx, p.feed.Cluster, since)
	p.active = map[dip.Family]store.FollowedFamily{}
	eventTime := dip.EventTime(p.feed, p.now)
	for _, f := range followed {
		if f.Until.Equal(projection.Forever) {
			p.active[f.Family] = f
		}
		switch {
		case !since.Equal(projection.Forever):
			changes.Add(f.Family, since)
		case stallChanged, !f.Deadline.IsZero() && eventTime.After(f.Deadline):
			changes.Add(f.Family, eventTime)
		}
	}
	return err
}

func (p *pass) addFamiliesOn(ctx context.Context, changes dip.Changes, nodes, lostNodes map[string]time.Time) error {
	hit, err := p.finder.FamiliesOn(ctx, lostNodes)
	if err != nil {
		return err
	}
	for family, since := range hit {
		changes.Add(family, since)
	}
	nearby, err := p.finder.FamiliesOn(ctx, nodes)
	if err != nil {
		return err
	}
	followed, err := p.Store.FollowedFamilies(ctx, p.feed.Cluster, slices.Collect(maps.Keys(nearby)))
	for family, f := range followed {
		if !nearby[family].After(f.Until) {
			changes.Add(family, nearby[family])
		}
	}
	return err
}
