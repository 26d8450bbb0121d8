package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

var errReachedLiveNodes = errors.New("reached the live Nodes")

// WalkNodesSince is NodesSince, a page at a time. It visits each name once, even if that ends or is reused meanwhile.
func (s *Store) WalkNodesSince(ctx context.Context, cluster fact.Cluster, since time.Time, visit func([]projection.Node) error) error {
	visited := map[string]bool{}
	pages := 0
	visitNew := func(nodes []projection.Node) error {
		pages++
		nodes = slices.DeleteFunc(nodes, func(node projection.Node) bool { return visited[node.Name] })
		for i := range nodes {
			visited[nodes[i].Name] = true
		}
		return visit(nodes)
	}
	err := s.nodes().walk(ctx, document.NodesByCluster, since, scope(cluster), visitNew)
	if err != nil || pages == 1 {
		return err
	}
	// Live Nodes come last, so one that has ended meanwhile has moved behind the walk.
	err = s.nodes().walk(ctx, document.NodesByCluster, since, scope(cluster), func(nodes []projection.Node) error {
		hasLiveNode := slices.ContainsFunc(nodes, isLiveNode)
		if err := visitNew(nodes); err != nil || !hasLiveNode {
			return err
		}
		return errReachedLiveNodes
	})
	if errors.Is(err, errReachedLiveNodes) {
		return nil
	}
	return err
}

func isLiveNode(node projection.Node) bool {
	return !node.Unreadable && node.Until().Equal(projection.Forever)
}
