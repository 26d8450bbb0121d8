package placement

import (
	"context"
	"slices"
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
	// archive, if it is set, answers in place of view.
	archive *Archive
}

// NewReader takes the look-back of ReduceNode.
func NewReader(view projection.View, cluster fact.Cluster, lookBack time.Duration) *Reader {
	return &Reader{view: view, cluster: cluster, lookBack: lookBack, nodes: map[string]Node{}}
}

// Nodes returns the named Nodes, among all that have been read.
func (r *Reader) Nodes(ctx context.Context, names []string) (map[string]Node, error) {
	if r.archive != nil {
		return r.archive.Nodes(ctx)
	}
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
	return r.PodsDuring(ctx, index, values, projection.Interval{From: since, To: projection.Forever})
}

// PodsDuring is Pods since the start of a time. It may leave out the Pods of which there was no sign by its end.
func (r *Reader) PodsDuring(ctx context.Context, index projection.PodIndex, values []string, during projection.Interval) ([]*Pod, error) {
	pods, _, err := r.PodsAndUnreadable(ctx, index, values, during)
	return pods, err
}

// PodsAndUnreadable is PodsDuring, and also returns the Pods that have lost events to a damaged record.
// They are left out of the others, unless a list of the cluster has shown them since.
func (r *Reader) PodsAndUnreadable(ctx context.Context, index projection.PodIndex, values []string, during projection.Interval) (pods, unreadable []*Pod, err error) {
	if r.archive != nil {
		return r.archive.Pods(index, values, during), nil, nil
	}
	records, err := projection.FindPods(ctx, r.view, projection.PodQuery{Cluster: r.cluster, Index: index, Values: values, Since: during.From})
	pods = slices.DeleteFunc(Reduce(records), func(pod *Pod) bool {
		until := pod.UnknownUntil(pod.Life)
		if !until.IsZero() {
			unreadable = append(unreadable, pod)
		}
		return until.Equal(pod.Ended)
	})
	return pods, unreadable, err
}
