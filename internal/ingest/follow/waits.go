package follow

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// announce asks for every fact about the families, before their Pods are read.
func (p *pass) announce(ctx context.Context, changes dip.Changes) error {
	var newlyActive []store.FollowedFamily
	for family := range changes {
		if _, active := p.active[family]; !active {
			newlyActive = append(newlyActive, store.FollowedFamily{Cluster: p.feed.Cluster, Family: family, Until: projection.Forever})
		}
	}
	if len(newlyActive) == 0 {
		return nil
	}
	if err := p.Store.UpdateFollowedCluster(ctx, p.guard, p.feed.Cluster, func(c *store.FollowedCluster) { c.Active = true }); err != nil {
		return err
	}
	return p.Store.SaveFollowedFamilies(ctx, p.guard, newlyActive)
}

// followedAfter says what a family waits for, once it has been worked out again because of news at a time.
func (p *pass) followedAfter(revision dip.Revision, newsAt time.Time) store.FollowedFamily {
	// The dips that were not read had ended by this time.
	f := store.FollowedFamily{Cluster: p.feed.Cluster, Family: revision.Family, Until: p.unexpired(newsAt.Add(-p.Rules.Reach()))}
	for _, d := range revision.After {
		f.Until = projection.Latest(f.Until, d.Tracking.Until)
		f.Deadline = projection.Sooner(f.Deadline, d.Tracking.Deadline)
	}
	if f.Until.Equal(projection.Forever) {
		p.active[f.Family] = f
	} else {
		delete(p.active, f.Family)
		p.until = projection.Latest(p.until, f.Until)
	}
	return f
}

// finish stores what the cluster waits for now, and returns the wall time of the next pass, if one is needed.
// It comes last, after the wakes, since it is what tells a repeated pass that a deadline or a change of coverage has been dealt with.
func (p *pass) finish(ctx context.Context, followed []store.FollowedFamily) (time.Time, error) {
	if err := p.Store.SaveFollowedFamilies(ctx, p.guard, followed); err != nil {
		return time.Time{}, err
	}
	wakeAt, nextPass := p.deadlines()
	err := p.Store.UpdateFollowedCluster(ctx, p.guard, p.feed.Cluster, func(c *store.FollowedCluster) {
		c.Cluster, c.Coverage, c.FeedBehind = p.feed.Cluster, p.coverage(), p.feedBehind()
		c.Active, c.Until = len(p.active) > 0, projection.Latest(c.Until, p.until)
		c.SetWait(WorkflowID(c.Cluster), wakeAt)
	})
	if err != nil {
		return time.Time{}, err
	}
	// No starter tells of what the feed did before that write.
	feed, err := p.Store.Feed(ctx, p.feed.Cluster)
	if _, differs := feed.Coverage(p.Rules.PulseGap).DiffersFrom(p.coverage()); differs || !wakeAt.IsZero() && !feed.Newest.Before(wakeAt) {
		nextPass = p.now
	}
	return nextPass, err
}

// deadlines returns the event time at which the feed must wake us, and the wall time at which a timer must.
func (p *pass) deadlines() (wakeAt, nextPass time.Time) {
	for _, f := range p.active {
		wakeAt = projection.Sooner(wakeAt, f.Deadline)
	}
	if !wakeAt.IsZero() {
		wakeAt = wakeAt.Add(time.Microsecond) // A deadline must be passed, and not only reached.
	}
	switch {
	case len(p.active) == 0:
		return time.Time{}, time.Time{}
	case len(p.feed.Pulses) == 0:
		return wakeAt, wakeAt
	case p.feedBehind():
		return projection.Sooner(wakeAt, CaughtUpAt(p.now, p.Rules.PulseGap)), time.Time{}
	}
	// Only a timer can notice that the feed has stalled.
	return wakeAt, p.feed.Newest.Add(p.Rules.PulseGap + time.Second)
}

// CaughtUpAt is how far a feed that is behind must get before it is worth asking again whether it still is.
func CaughtUpAt(now time.Time, pulseGap time.Duration) time.Time { return now.Add(-pulseGap) }
