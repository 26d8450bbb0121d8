package report

import (
	"slices"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Every mark of completeness in a report comes from the three questions in this file.

// sawAllLosses reports whether no loss of a cluster can be missing from a period.
func (r *Report) sawAllLosses(p *period, feed *projection.Feed) bool {
	if len(feed.Pulses) == 0 || r.inputIsDamaged || !r.isKept(p.From) {
		return false
	}
	return len(p.gapsOf(r.options.PulseGap, *feed)) == 0
}

// sawAllDips reports whether no dip of a cluster can be missing. The counts of one that was seen may still be wrong.
func (r *Report) sawAllDips(p *period, feed *projection.Feed) bool {
	cluster := feed.Cluster
	isBlind := slices.ContainsFunc(r.BlindSpots, func(spot blindspot.Spot) bool { return spot.Cluster == cluster })
	// A loss of no known cluster may have been in any of its project.
	hasUnjudged := p.unjudged[cluster] || p.unjudged[fact.UnknownCluster(cluster.Project)]
	return r.sawAllLosses(p, feed) && !isBlind && !hasUnjudged && !slices.Contains(r.lateLogs, cluster)
}

// sawAllNodes reports whether a feed's Node-hours are right.
func (r *Report) sawAllNodes(p *period, feed *projection.Feed) bool {
	hasGaps := len(p.gapsOf(r.options.PulseGap, *feed)) > 0
	return fleet.KnowsAllNodes(feed, p.Interval) && !hasGaps && !r.inputIsDamaged && !slices.Contains(r.lateLogs, feed.Cluster)
}

// markCompleteness answers them for all clusters together, and for each service.
func (r *Report) markCompleteness(p *period) {
	f, hasFeeds := &p.Figures, len(r.feeds) > 0
	f.WatchedShare, _ = p.watchedShares(r.options.PulseGap, r.feeds)
	f.LossesComplete = hasFeeds
	f.Complete = hasFeeds && len(p.unjudged) == 0
	f.NodeHoursComplete = hasFeeds && p.unmeasured == 0 && p.unreadableNodes == 0
	for i := range r.feeds {
		feed := &r.feeds[i]
		p.hasAllDips[feed.Cluster] = r.sawAllDips(p, feed)
		f.LossesComplete = f.LossesComplete && r.sawAllLosses(p, feed)
		f.Complete = f.Complete && p.hasAllDips[feed.Cluster]
		f.NodeHoursComplete = f.NodeHoursComplete && r.sawAllNodes(p, feed)
	}
	for _, service := range p.services {
		service.Complete = service.Complete && p.hasAllDips[service.Cluster]
		f.Complete = f.Complete && service.Complete
	}
}

// feedOf is nil for a cluster from which nothing has arrived.
func (r *Report) feedOf(cluster fact.Cluster) *projection.Feed {
	if i := slices.IndexFunc(r.feeds, func(feed projection.Feed) bool { return feed.Cluster == cluster }); i >= 0 {
		return &r.feeds[i]
	}
	return nil
}
