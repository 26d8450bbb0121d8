package projection

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// readinessEventsInMemory is far more than a store keeps. A store has the answers that it
// gave before it had to forget, and a replay has only the records.
const readinessEventsInMemory = 5000

// Memory is a whole projection without a store. Nothing in it expires.
// It may be read concurrently, but not while it is being changed.
type Memory struct {
	bucket, pulseGap time.Duration
	clusters         map[fact.Cluster]*memoryCluster
}

type memoryCluster struct {
	feed  Feed
	nodes map[string]*Node
	pods  map[string]*Pod
	// index is built at the first query after a change.
	index    map[indexKey][]indexedPod
	indexing sync.Mutex
}

type indexKey struct {
	index PodIndex
	value string
}

type indexedPod struct {
	pod   *Pod
	until time.Time
}

// NewMemory returns an empty projection.
func NewMemory(bucket, pulseGap time.Duration) *Memory {
	return &Memory{bucket: bucket, pulseGap: pulseGap, clusters: map[fact.Cluster]*memoryCluster{}}
}

// Add applies one fact.
func (m *Memory) Add(f fact.Fact) Outcome {
	c := m.clusterToChange(f.Cluster)
	outcome := Added
	switch {
	case f.Kind.AboutNode():
		outcome = c.node(f.Name).Add(f, m.bucket)
	case f.Kind.AboutPod():
		key := f.UID
		if key == "" {
			key = PodKey(f)
		}
		pod := c.pods[key]
		if pod == nil {
			pod = &Pod{}
			c.pods[key] = pod
		}
		outcome, c.index = pod.add(f, readinessEventsInMemory), nil
		if f.Pod.Node != "" && outcome != Conflict {
			c.node(f.Pod.Node)
		}
	}
	if outcome != Conflict {
		c.feed.Observe(f, m.pulseGap)
	}
	return outcome
}

// Trust records a trust time for the cluster.
func (m *Memory) Trust(cluster fact.Cluster, at time.Time) { m.clusterToChange(cluster).feed.Trust(at) }

// RollBack records what the cluster's trust times leave in doubt.
func (m *Memory) RollBack(cluster fact.Cluster, rollback *Rollback) {
	m.clusterToChange(cluster).feed.Rollback = rollback
}

// UIDlessEvents returns the records of the cluster's events that did not say which Pod they meant.
func (m *Memory) UIDlessEvents(cluster fact.Cluster) []Pod {
	var records []Pod
	for _, pod := range m.cluster(cluster).pods {
		if pod.UID == "" {
			records = append(records, *pod)
		}
	}
	return records
}

// JoinedPods returns all of the cluster's Pod records, with the events that lack a UID joined to their Pods.
func (m *Memory) JoinedPods(cluster fact.Cluster) []Pod {
	records := m.cluster(cluster).pods
	pods := make([]Pod, 0, len(records))
	var refusals []Pod
	for _, pod := range records {
		switch {
		case pod.IsRefusal():
			refusals = append(refusals, *pod)
		case pod.UID != "":
			pods = append(pods, *pod)
		}
	}
	return append(attachUIDlessEvents(pods, m.UIDlessEvents(cluster)), refusals...)
}

// LostNodes returns the names of the lost Nodes, by episode ID.
func (m *Memory) LostNodes() map[string][]string {
	lost := map[string][]string{}
	for _, c := range m.clusters {
		for name, node := range c.nodes {
			for _, episode := range node.Episodes {
				lost[episode] = append(lost[episode], name)
			}
		}
	}
	return lost
}

// cluster returns an empty projection for a cluster that is not known.
func (m *Memory) cluster(id fact.Cluster) *memoryCluster {
	if c := m.clusters[id]; c != nil {
		return c
	}
	return &memoryCluster{feed: Feed{Cluster: id}, nodes: map[string]*Node{}, pods: map[string]*Pod{}}
}

// clusterToChange adds the cluster if it is not known.
func (m *Memory) clusterToChange(id fact.Cluster) *memoryCluster {
	c := m.clusters[id]
	if c == nil {
		c = m.cluster(id)
		m.clusters[id] = c
	}
	return c
}

func (c *memoryCluster) node(name string) *Node {
	node := c.nodes[name]
	if node == nil {
		node = &Node{Cluster: c.feed.Cluster, Name: name}
		c.nodes[name] = node
	}
	return node
}

// Feeds implements View.
func (m *Memory) Feeds(context.Context) ([]Feed, error) {
	var feeds []Feed
	for _, c := range m.clusters {
		if c.feed.Source != "" || len(c.feed.Trusted) > 0 {
			feeds = append(feeds, c.feed)
		}
	}
	slices.SortFunc(feeds, func(a, b Feed) int { return cmp.Compare(a.Cluster.String(), b.Cluster.String()) })
	return feeds, nil
}

// Feed implements View.
func (m *Memory) Feed(_ context.Context, cluster fact.Cluster) (Feed, error) {
	return m.cluster(cluster).feed, nil
}

// Nodes implements View.
func (m *Memory) Nodes(_ context.Context, cluster fact.Cluster, names []string) (map[string]Node, error) {
	c, nodes := m.cluster(cluster), map[string]Node{}
	for _, name := range names {
		if node := c.nodes[name]; node != nil {
			nodes[name] = *node
		}
	}
	return nodes, nil
}

// NodesNamed implements View.
func (m *Memory) NodesNamed(_ context.Context, names ...string) ([]Node, error) {
	var nodes []Node
	for _, c := range m.clusters {
		for _, name := range names {
			if node := c.nodes[name]; node != nil {
				nodes = append(nodes, *node)
			}
		}
	}
	return nodes, nil
}

// NodesSince implements View.
func (m *Memory) NodesSince(_ context.Context, cluster fact.Cluster, since time.Time) ([]Node, error) {
	var nodes []Node
	for _, node := range m.cluster(cluster).nodes {
		if !node.Until().Before(since) {
			nodes = append(nodes, *node)
		}
	}
	return nodes, nil
}

// Pods implements View.
func (m *Memory) Pods(_ context.Context, query PodQuery) ([]Pod, error) {
	index := m.cluster(query.Cluster).indexed()
	var found []*Pod
	for _, value := range query.Values {
		for _, entry := range index[indexKey{query.Index, value}] {
			if !entry.until.Before(query.Since) {
				found = append(found, entry.pod)
			}
		}
	}
	pods := make([]Pod, len(found))
	for i, pod := range found {
		pods[i] = *pod
	}
	return pods, nil
}

func (c *memoryCluster) indexed() map[indexKey][]indexedPod {
	c.indexing.Lock()
	defer c.indexing.Unlock()
	if c.index == nil {
		c.index = make(map[indexKey][]indexedPod, len(c.pods))
		for _, pod := range c.pods {
			life := pod.Life()
			for index, value := range pod.Indexes(life) {
				key := indexKey{index, value}
				c.index[key] = append(c.index[key], indexedPod{pod, pod.Until(life)})
			}
		}
	}
	return c.index
}
