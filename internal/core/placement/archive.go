package placement

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Archive is one cluster's whole history, for a replay. It works each Pod and Node out once, at the first question
// about any, and sees no later change. A question about a moment costs the same however long the history is.
// It is safe for concurrent use. Callers must not change the Pods and Nodes that it returns.
type Archive struct {
	memory   *projection.Memory
	cluster  fact.Cluster
	lookBack time.Duration

	// pods are in the order of their first signs.
	pods func() []*Pod

	mu      sync.Mutex
	indexes map[projection.PodIndex]map[string]*shelf
	nodes   map[string]Node
}

// shelf holds the Pods with one value in an index.
type shelf struct {
	pods []*Pod
	// spans run from each Pod's first sign to its end.
	spans projection.Spans
}

// NewArchive takes the look-back of ReduceNode.
func NewArchive(memory *projection.Memory, cluster fact.Cluster, lookBack time.Duration) *Archive {
	a := &Archive{memory: memory, cluster: cluster, lookBack: lookBack, indexes: map[projection.PodIndex]map[string]*shelf{}}
	a.pods = sync.OnceValue(func() []*Pod { return inOrder(Reduce(memory.JoinedPods(cluster))) })
	return a
}

func inOrder(pods []*Pod) []*Pod {
	type keyed struct {
		firstSign int64
		pod       *Pod
	}
	all := make([]keyed, len(pods))
	for i, pod := range pods {
		all[i] = keyed{pod.Extent().From.UnixMicro(), pod}
	}
	slices.SortFunc(all, func(a, b keyed) int {
		if a.firstSign != b.firstSign {
			return cmp.Compare(a.firstSign, b.firstSign)
		}
		return cmp.Compare(a.pod.UID, b.pod.UID)
	})
	for i := range all {
		pods[i] = all[i].pod
	}
	return pods
}

// Reader reads from the archive.
func (a *Archive) Reader() *Reader { return &Reader{archive: a} }

// Nodes returns all of the cluster's Nodes, by name.
func (a *Archive) Nodes(ctx context.Context) (map[string]Node, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.nodes != nil {
		return a.nodes, nil
	}
	records, err := a.memory.NodesSince(ctx, a.cluster, time.Time{})
	if err != nil {
		return nil, err
	}
	a.nodes = make(map[string]Node, len(records))
	for _, record := range records {
		a.nodes[record.Name] = ReduceNode(record, a.lookBack)
	}
	return a.nodes, nil
}

// Pods returns those that have one of the values in an index, and were there at some instant of a time.
func (a *Archive) Pods(index projection.PodIndex, values []string, during projection.Interval) []*Pod {
	shelves := a.index(index)
	var pods []*Pod
	for _, value := range values {
		if s := shelves[value]; s != nil {
			for _, i := range s.spans.Touching(during) {
				pods = append(pods, s.pods[i])
			}
		}
	}
	return pods
}

// NodeOf finds where the Pod that bore a namespace/name at a time was placed. It is empty if none had been.
func (a *Archive) NodeOf(name string, at time.Time) string {
	s := a.index(projection.ByName)[name]
	if s == nil {
		return ""
	}
	later := sort.Search(len(s.pods), func(i int) bool { return s.pods[i].Extent().From.After(at) })
	for _, pod := range slices.Backward(s.pods[:later]) {
		if !pod.Placed.After(at) {
			return pod.Node
		}
	}
	return ""
}

// index builds one when it is first asked for.
func (a *Archive) index(index projection.PodIndex) map[string]*shelf {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.indexes[index] == nil {
		a.indexes[index] = shelve(a.pods(), index)
	}
	return a.indexes[index]
}

func shelve(pods []*Pod, index projection.PodIndex) map[string]*shelf {
	shelves := map[string]*shelf{}
	for _, pod := range pods {
		value, indexed := pod.ValueIn(index, &pod.Life)
		if !indexed {
			continue
		}
		if shelves[value] == nil {
			shelves[value] = &shelf{}
		}
		shelves[value].pods = append(shelves[value].pods, pod)
	}
	for _, s := range shelves {
		spans := make([]projection.Interval, len(s.pods))
		for i, pod := range s.pods {
			spans[i] = projection.Interval{From: pod.Extent().From, To: pod.Ended}
		}
		s.spans = projection.NewSpans(spans)
	}
	return shelves
}
