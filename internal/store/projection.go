package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/store/document"
)

// everything is the scope of the collections that are listed whole.
const everything = "all"

var podIndexes = map[projection.PodIndex]document.Index{
	projection.ByNode:              document.PodsByNode,
	projection.ByWorkload:          document.PodsByWorkload,
	projection.ByApp:               document.PodsByApp,
	projection.ByName:              document.PodsByName,
	projection.ByCluster:           document.PodsByCluster,
	projection.UIDlessEventsByNode: document.UIDlessEventsByNode,
	projection.UIDlessEventsByName: document.UIDlessEventsByName,
}

// scope starts every indexed value of a cluster, so that one equality picks both.
func scope(cluster fact.Cluster) string { return fact.NewID(cluster.String())[:12] + "/" }

func (s *Store) pods(collection document.Collection) table[projection.Pod] {
	return table[projection.Pod]{s, collection, func(pod *projection.Pod) document.Document {
		life, prefix := pod.Life(), scope(pod.Cluster)
		doc := document.Document{Until: pod.Until(life)}
		doc.Expires = s.expiry(doc.Until, s.options.PodRetention)
		for index, value := range pod.Indexes(life) {
			doc.Fields[podIndexes[index].Field] = prefix + podValue(pod, index, value, doc.Until)
		}
		return doc
	}}
}

func (s *Store) nodes() table[projection.Node] {
	return table[projection.Node]{s, document.Nodes, func(node *projection.Node) document.Document {
		return document.Document{
			Fields: document.Fields{document.Scope: scope(node.Cluster), document.Name: node.Name},
			Until:  node.Until(), Expires: s.expiry(node.KeptFrom(), s.options.NodeRetention),
		}
	}}
}

func (s *Store) feeds() table[projection.Feed] {
	return table[projection.Feed]{s, document.Feeds, func(*projection.Feed) document.Document {
		return document.Document{Fields: document.Fields{document.Scope: everything}}
	}}
}

// Feeds implements projection.View.
func (s *Store) Feeds(ctx context.Context) ([]projection.Feed, error) {
	feeds, err := s.feeds().find(ctx, document.AllFeeds, time.Time{}, everything)
	slices.SortFunc(feeds, func(a, b projection.Feed) int { return cmp.Compare(a.Cluster.String(), b.Cluster.String()) })
	return feeds, err
}

// Feed implements projection.View.
func (s *Store) Feed(ctx context.Context, cluster fact.Cluster) (projection.Feed, error) {
	found, err := s.cached(cluster).feeds().get(ctx, cluster.String()) // The cache checks its stamp, and keeps no copy.
	feed := found[cluster.String()]
	feed.Cluster = cluster
	return feed, err
}

// Nodes implements projection.View.
func (s *Store) Nodes(ctx context.Context, cluster fact.Cluster, names []string) (map[string]projection.Node, error) {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = projection.NodeKey(cluster, name)
	}
	found, err := s.cached(cluster).nodes().get(ctx, keys...)
	byName := make(map[string]projection.Node, len(found))
	for _, node := range found {
		byName[node.Name] = node
	}
	return byName, err
}

// NodesNamed implements projection.View.
func (s *Store) NodesNamed(ctx context.Context, names ...string) ([]projection.Node, error) {
	return s.nodes().find(ctx, document.NodesByName, time.Time{}, names...)
}

// NodesSince implements projection.View.
func (s *Store) NodesSince(ctx context.Context, cluster fact.Cluster, since time.Time) ([]projection.Node, error) {
	return s.nodes().find(ctx, document.NodesByCluster, since, scope(cluster))
}

// Pods implements projection.View.
func (s *Store) Pods(ctx context.Context, query projection.PodQuery) ([]projection.Pod, error) {
	index := podIndexes[query.Index]
	return s.cached(query.Cluster).pods(index.Collection).find(ctx, index, query.Since, podValues(query)...)
}

// UpdatePods changes the records under the given projection.PodKeys, which
// all have a UID or all lack one. The change may run more than once, and returns
// whether it changed the record.
func (s *Store) UpdatePods(ctx context.Context, uidless bool, keys []string, change func(key string, pod *projection.Pod) bool) error {
	if uidless {
		return s.pods(document.UIDlessEvents).update(ctx, keys, change)
	}
	return s.pods(document.Pods).update(ctx, keys, change)
}

// UpdateNodes is UpdatePods for projection.NodeKeys.
func (s *Store) UpdateNodes(ctx context.Context, keys []string, change func(key string, node *projection.Node) bool) error {
	return s.nodes().update(ctx, keys, change)
}

// UpdateFeed changes a cluster's feed record. The change may run more than once.
func (s *Store) UpdateFeed(ctx context.Context, cluster fact.Cluster, change func(*projection.Feed)) error {
	_, err := s.feeds().updateOne(ctx, cluster.String(), func(feed *projection.Feed) bool {
		feed.Cluster = cluster
		change(feed)
		feed.Compact()
		return true
	})
	return err
}

// Route is where a lost VM's entry went.
type Route struct {
	At time.Time `json:"at"`
	route.Decision
}

func (s *Store) routes() table[Route] {
	return table[Route]{s, document.Routes, func(r *Route) document.Document {
		doc := document.Document{Until: r.At, Expires: s.expiry(r.At, s.options.NodeRetention)}
		if r.Skipped != "" {
			doc.Fields[document.Scope] = shard(everything, r.At.String(), r.At)
		}
		return doc
	}}
}

// UpdateRoutes is UpdatePods for the routes of losses, by loss ID.
func (s *Store) UpdateRoutes(ctx context.Context, lossIDs []string, change func(lossID string, route *Route) bool) error {
	return s.routes().update(ctx, lossIDs, change)
}

// Skipped counts, by reason, the lost VMs that went to no episode.
func (s *Store) Skipped(ctx context.Context, since time.Time) (map[fact.Reason]int, error) {
	skipped := map[fact.Reason]int{}
	count := func(routes []Route) error {
		for _, r := range routes {
			skipped[r.Skipped]++
		}
		return nil
	}
	for _, value := range withShards(everything) {
		if err := s.routes().walk(ctx, document.SkippedRoutes, since, value, count); err != nil {
			return nil, err
		}
	}
	return skipped, nil
}
