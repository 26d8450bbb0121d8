package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/auditlog"
)

// cleanUpLag is how long a lost VM's Node object may linger.
const cleanUpLag = time.Hour

// findDrains plays what upstream audit events showed through the watcher's own tracker, in event order.
func (x *Export) findDrains(ctx context.Context) error {
	slices.SortStableFunc(x.sightings, func(a, b auditlog.Sighting) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	tracker := drain.NewTracker(x.auditCluster, fact.FromLog)
	var losses []fact.Fact
	wholePools := map[string]bool{}
	for _, s := range x.sightings {
		switch o := s.Observation.(type) {
		case drain.Pool:
			// A budget is a share of the pool, and the log knows the size only of a pool that it saw created.
			if wholePools[o.Name] = wholePools[o.Name] || s.Created; !wholePools[o.Name] && !o.Gone {
				continue
			}
		case drain.Eviction:
			var err error
			if o.Node, err = x.nodeOf(ctx, o, s.At); err != nil {
				return err
			}
			s.Observation = o
		}
		losses = append(losses, tracker.Losses(s.At)...)
		tracker.Observe(s.At, s.Observation)
	}
	x.sightings = nil
	return x.addDrains(ctx, append(losses, tracker.Losses(projection.Forever)...))
}

// nodeOf finds where the Pod that bore a name at a time was placed.
func (x *Export) nodeOf(ctx context.Context, e drain.Eviction, at time.Time) (string, error) {
	records, err := projection.FindPods(ctx, x, projection.PodQuery{Cluster: x.auditCluster, Index: projection.ByName, Values: []string{e.Namespace + "/" + e.Pod}})
	var latest projection.Life
	for _, pod := range placement.Reduce(records) {
		if !pod.Placed.After(at) && pod.Placed.After(latest.Placed) {
			latest = pod.Life
		}
	}
	return latest.Node, err
}

// addDrains leaves out the end of a Node whose VM's loss is already known, and
// takes the zone and pool of a Node that the log never showed from the snapshot.
func (x *Export) addDrains(ctx context.Context, losses []fact.Fact) error {
	for _, f := range losses {
		records, err := x.Nodes(ctx, f.Cluster, []string{f.Name})
		if err != nil {
			return err
		}
		lookBack := x.options.Rules.LookBack
		node := placement.ReduceNode(records[f.Name], lookBack)
		g, _ := projection.GenerationAt(node.Generations, f.Loss.At.Add(-time.Nanosecond))
		followsVM := slices.ContainsFunc(node.Losses, func(l placement.Loss) bool {
			lag := f.Loss.At.Sub(l.At)
			ofVM := l.Cause == fact.SpotPreemption || l.Cause == fact.HostError
			return ofVM && l.NodeUID == "" && l.ID != f.Loss.ID && l.Generation.Created.Equal(g.Created) && lag >= -lookBack && lag <= cleanUpLag
		})
		if followsVM && (!f.Loss.Voluntary || f.Loss.Drain == nil) || g.Node != nil && g.Node.Serverless {
			continue
		}
		if g.Node != nil {
			f.Loss.Zone, f.Loss.Pool = cmp.Or(f.Loss.Zone, g.Node.Zone), cmp.Or(f.Loss.Pool, g.Node.Pool)
		}
		x.add(f)
	}
	return nil
}
