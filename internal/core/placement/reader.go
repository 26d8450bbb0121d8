package placement

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// NodesPerRead is how many Nodes' Pods are held in memory at once.
const NodesPerRead = 30

// Reader reads one cluster's Pods and Nodes for one answer. It reads each Node only once.
type Reader struct {
	view     projection.View
	cluster  fact.Cluster
	lookBack time.Duration
	nodes    map[string]Node
}

// NewReader takes the look-back of ReduceNode.
func NewReader(view projection.View, cluster fact.Cluster, lookBack time.Duration) *Reader {
	return &Reader{view: view, cluster: cluster, lookBack: lookBack, nodes: map[string]Node{}}
}

// Nodes returns the named Nodes, among all that have been read.
func (r *Reader) Nodes(ctx context.Context, names []string) (map[string]Node, error) {
	var unread []string
	for _, name := range names {
		if _, read := r.nodes[name]; !read && name != "" {
			r.nodes[name] = Node{}
			unread = append(unread, name)
		}
	}
	records, err := r.view.Nodes(ctx, r.cluster, unread)
	for name, record := range records {
		r.nodes[name] = ReduceNode(record, r.lookBack)
	}
	return r.nodes, err
}

// Pods returns the Pods that have one of the values in an index, and had not ended before since.
func (r *Reader) Pods(ctx context.Context, index projection.PodIndex, values []string, since time.Time) ([]*Pod, error) {
	records, err := projection.FindPods(ctx, r.view, projection.PodQuery{Cluster: r.cluster, Index: index, Values: values, Since: since})
	return Reduce(records), err
}
