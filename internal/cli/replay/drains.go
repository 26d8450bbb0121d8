package replay

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// firstReport is how long a kubelet that has started may take to report on its Pods.
const firstReport = time.Minute

// findDrains plays what the logs showed through the watcher's own tracker, in event order.
func (x *Export) findDrains(ctx context.Context) error {
	clusters := slices.DeleteFunc(slices.Collect(maps.Keys(x.sightings)), func(c fact.Cluster) bool { return !x.options.Router.Ours(c) })
	losses := make([][]fact.Fact, len(clusters))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, cluster := range clusters {
		group.Go(func() (err error) {
			losses[i], err = x.player(cluster).play(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	x.sightings = nil
	for i, cluster := range clusters {
		if err := x.addLosses(ctx, cluster, losses[i]); err != nil {
			return err
		}
	}
	return nil
}

func (x *Export) player(cluster fact.Cluster) *player {
	p := &player{view: x, pods: x.archive(cluster), cluster: cluster, seen: x.sightings[cluster], deleting: map[string]bool{}, wholePools: map[string]bool{}}
	p.tracker = drain.NewTracker(cluster, fact.FromLog, x.options.Drains, p.hasPods)
	if x.rolledBack[cluster] != nil {
		p.listed = x.listed.Leaving
	} else if x.listed != nil && x.listedCluster == cluster {
		p.earlier = x.listed
	}
	return p
}

// player gives a tracker one cluster's sightings, and looks up in the projection what a watcher would have known.
type player struct {
	view    projection.View
	pods    *placement.Archive
	cluster fact.Cluster
	seen    *clusterSightings
	tracker *drain.Tracker
	// listed are the Nodes that a later snapshot shows on their way out.
	listed []drain.Node
	// earlier is a snapshot from before the logs, or nil.
	earlier *snapshot.Snapshot
	// deleting has the UIDs of the Nodes whose delete the tracker knows of.
	deleting map[string]bool
	// wholePools are those that the log saw created. A budget is a share of the pool, whose size is otherwise not known.
	wholePools map[string]bool
}

func (p *player) play(ctx context.Context) ([]fact.Fact, error) {
	feed, err := p.view.Feed(ctx, p.cluster)
	if err != nil {
		return nil, err
	}
	if err := p.addListedNodes(ctx); err != nil {
		return nil, err
	}
	p.addEarlierStates(feed.Oldest)
	p.seen.sort()
	p.seen.addUnloggedStops(p.listed, feed.Newest)
	var losses []fact.Fact
	for _, s := range p.seen.changes {
		losses = append(losses, p.tracker.Losses(s.At)...)
		p.observe(s)
		for _, node := range p.tracker.TakeSilent() {
			p.tellHeartbeats(node, s.At)
		}
	}
	for _, node := range p.listed {
		p.tellUnloggedDelete(node, feed.Newest)
	}
	losses = slices.Concat(losses, p.tracker.Losses(feed.Newest), p.tracker.Losses(projection.Forever))
	return losses, nil
}

// addListedNodes tells of the Nodes that are older than the log, as far as a snapshot or a Pod's binding does.
func (p *player) addListedNodes(ctx context.Context) error {
	nodes, err := p.view.NodesSince(ctx, p.cluster, time.Time{})
	for _, node := range nodes {
		known := drain.History{Name: node.Name}
		if generations := node.Generations(); len(generations) > 0 {
			first := generations[0]
			if first.SawCreation {
				continue
			}
			if known.UID = first.UID; first.Node != nil {
				known.Machine = *first.Node
			}
		}
		p.tracker.Found(time.Time{}, known)
	}
	return err
}

// addEarlierStates tells of the cordons, stops and deletes that a snapshot from before the logs shows.
func (p *player) addEarlierStates(logsBegin time.Time) {
	if p.earlier == nil {
		return
	}
	for _, node := range p.earlier.Leaving {
		if logsBegin.Sub(p.earlier.At) > reportLag {
			node.Health = drain.Health{} // It may have come back before the logs.
		}
		p.tracker.Found(p.earlier.At, node)
		p.deleting[node.UID] = !node.Deleted.IsZero()
	}
}

func (p *player) observe(s drainsigns.Sighting) {
	switch o := s.Observation.(type) {
	case drain.Node:
		if o.Gone {
			p.tellUnloggedDelete(o, s.At)
		}
		p.deleting[o.UID] = !o.Deleted.IsZero()
	case drain.Pool:
		p.wholePools[o.Name] = p.wholePools[o.Name] || s.Created
		if !p.wholePools[o.Name] && !o.Gone {
			return
		}
	case drain.Eviction:
		if o.Node == "" {
			o.Node = p.pods.NodeOf(o.Namespace+"/"+o.Pod, s.At)
		}
		s.Observation = o
	case drain.Registration:
		o.PodsRestarted = p.podsRestarted(o.Node, s.At)
		s.Observation = o
	}
	p.tracker.Observe(s.At, s.Observation)
}

// podsOn returns the Pods that a Node had at some time between the two.
func (p *player) podsOn(node string, from, to time.Time) []*placement.Pod {
	return p.pods.Pods(projection.ByNode, []string{node}, projection.Interval{From: from, To: to})
}

func (p *player) hasPods(node string, at time.Time) bool {
	return slices.ContainsFunc(p.podsOn(node, at, at), func(pod *placement.Pod) bool {
		isThere := !pod.Refused && !pod.Placed.After(at) && !pod.Terminating.Before(at) && !pod.Ended.Before(at)
		return isThere && !pod.Owner.StaysWithNode()
	})
}

// podsRestarted reports whether every Pod that was ready on a Node stopped being so just after its kubelet started.
// A kubelet that starts on a running machine leaves some ready.
func (p *player) podsRestarted(node string, at time.Time) bool {
	stopped := 0
	for _, pod := range p.podsOn(node, at, at) {
		if !pod.ReadyAt(at) {
			continue
		}
		if !pod.TurnsUnreadyIn(projection.Interval{From: at, To: at.Add(firstReport)}) {
			return false
		}
		stopped++
	}
	return stopped > 0
}

// tellHeartbeats gives the tracker the last signs of life of a Node that has fallen silent.
func (p *player) tellHeartbeats(node string, at time.Time) {
	renewed, known := p.seen.lastRenewal(node, at)
	if !known {
		return
	}
	for _, pod := range p.podsOn(node, renewed, at) {
		for _, e := range pod.EventsIn(projection.Interval{To: at}) {
			if e.Kind == fact.PodStatus && (e.Pod.Running || e.Pod.Ready == fact.Ready) {
				p.tracker.Observe(at, drain.Heartbeat{Node: node, At: e.At})
			}
		}
	}
	p.tracker.Observe(at, drain.Heartbeat{Node: node, At: renewed, Lease: true})
}

// addLosses leaves a loss that has a notice as a live log feed tells it, which knows nothing of a Node's health.
func (x *Export) addLosses(ctx context.Context, cluster fact.Cluster, losses []fact.Fact) error {
	byNode := map[string][]fact.Fact{}
	for _, f := range losses {
		byNode[f.Name] = append(byNode[f.Name], f)
	}
	for name, facts := range byNode {
		records, err := x.Nodes(ctx, cluster, []string{name})
		if err != nil {
			return err
		}
		noticed := withNotice(records[name], facts)
		for _, f := range facts {
			// A notice that came much later dates nothing, and joins only a Node that is known to have stopped.
			if at, joined := noticed[f.Loss.ID]; joined && !at.Equal(f.Loss.At) {
				f.Loss.NotReady, f.Loss.Back = false, time.Time{}
			}
			x.add(f)
		}
	}
	return nil
}

// withNotice returns, by ID, the joint instant of each observed loss that the record has a notice of.
func withNotice(record projection.Node, observed []fact.Fact) map[string]time.Time {
	record.Events = slices.Clone(record.Events)
	for _, f := range observed {
		record.Events = append(record.Events, f.Event)
	}
	noticed := map[string]time.Time{}
	for _, loss := range record.Losses() {
		noticed[loss.ObservedID] = loss.At
	}
	return noticed
}
