package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// LeftoversEvery is how often ExpireLeftovers is worth calling.
	LeftoversEvery = 24 * time.Hour
	// leftoversReach is how far past the Pod retention it looks for Nodes that went, so that some calls may be missed.
	leftoversReach = 4 * LeftoversEvery
)

// ExpireLeftovers starts the retention of the Pods and Nodes that have certainly gone, although no fact ended them.
func (p Projector) ExpireLeftovers(ctx context.Context) error {
	feeds, err := p.Store.Feeds(ctx)
	for _, feed := range feeds {
		if !feed.Newest.IsZero() && p.Router.Ours(feed.Cluster) {
			search := leftovers{Projector: p, feed: &feed, before: feed.Newest.Add(-p.PodRetention)}
			err = errors.Join(err, search.run(ctx))
		}
	}
	return err
}

// leftovers is the search of one cluster.
type leftovers struct {
	Projector
	feed *projection.Feed
	// before is the time up to which no more facts are taken.
	before time.Time
}

func (l leftovers) run(ctx context.Context) error {
	since := l.before.Add(-leftoversReach)
	records, err := l.Store.NodesSince(ctx, l.feed.Cluster, since)
	if err != nil {
		return err
	}
	recent := projection.Interval{From: since, To: l.before}
	records = slices.DeleteFunc(records, func(record projection.Node) bool {
		generations := record.Generations()
		return len(generations) > 0 && !slices.ContainsFunc(generations, func(g projection.Generation) bool { return recent.Contains(g.Ended) })
	})
	for chunk := range slices.Chunk(records, placement.NodesPerRead) {
		if err := l.search(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (l leftovers) search(ctx context.Context, records []projection.Node) error {
	unended, err := l.unendedPods(ctx, records)
	if err != nil {
		return err
	}
	var gonePods []projection.Pod
	var goneNodes, liveNodes []string
	for _, record := range records {
		node := placement.ReduceNode(record, l.LookBack)
		var lastHeard time.Time
		for _, pod := range unended[node.Name] {
			if node.GoneBy(pod, l.feed).Before(l.before) {
				gonePods = append(gonePods, *pod.Pod)
			} else {
				lastHeard = projection.Latest(lastHeard, pod.LastHeard())
			}
		}
		switch key := projection.NodeKey(record.Cluster, record.Name); {
		case len(node.Generations) > 0:
		case showsLife(node, lastHeard):
			liveNodes = append(liveNodes, key)
		case len(node.Losses) > 0 || l.feed.CoverageGapAt(l.feed.Newest) == "":
			// A feed that has missed nothing since a list of the cluster knows the generation of every Node.
			goneNodes = append(goneNodes, key)
		}
	}
	return errors.Join(l.Store.ExpirePods(ctx, gonePods), l.Store.ExpireNodes(ctx, goneNodes), l.Store.RenewNodes(ctx, liveNodes))
}

// showsLife reports whether a Node has a Pod that was heard of after its last loss, given when one last was.
func showsLife(node placement.Node, lastHeard time.Time) bool {
	if len(node.Losses) == 0 {
		return !lastHeard.IsZero()
	}
	return lastHeard.After(node.Losses[len(node.Losses)-1].At)
}

// unendedPods returns, by Node name, the records that have no end, and so no expiry.
func (l leftovers) unendedPods(ctx context.Context, nodes []projection.Node) (map[string][]*placement.Pod, error) {
	names := make([]string, len(nodes))
	for i := range nodes {
		names[i] = nodes[i].Name
	}
	records, err := l.Store.Pods(ctx, projection.PodQuery{Cluster: l.feed.Cluster, Index: projection.ByNode, Values: names, Since: projection.Forever})
	byNode := map[string][]*placement.Pod{}
	for _, pod := range placement.Reduce(records) {
		byNode[pod.Node] = append(byNode[pod.Node], pod)
	}
	return byNode, err
}
