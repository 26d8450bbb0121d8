package watch

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/apicall"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
)

// Resource is a resource that the watcher follows.
type Resource string

// The resources.
const (
	Nodes      Resource = "nodes"
	Pods       Resource = "pods"
	NodeClaims Resource = "nodeclaims"
	NodePools  Resource = "nodepools"
	Events     Resource = "events"
)

// Change is what the allow-list keeps of one change to an object. The zero Change is of no interest.
type Change struct {
	observation drain.Observation
	pod         *apicall.Object
	deleted     bool
}

// Trim reads an object's JSON. The error never quotes it.
func Trim(resource Resource, event watch.EventType, object []byte) (Change, error) {
	gone := event == watch.Deleted
	switch resource {
	case Nodes:
		node, err := drainsigns.DecodeNode(object)
		node.Gone = gone
		return Change{observation: node}, err
	case NodeClaims:
		claim, err := drainsigns.DecodeClaim(object)
		claim.Gone = gone
		return Change{observation: claim}, err
	case NodePools:
		pool, err := drainsigns.DecodePool(object)
		pool.Gone = pool.Gone || gone
		return Change{observation: pool}, err
	case Events:
		if notice, ok := drainsigns.DecodeNotice(object); ok && !gone {
			return Change{observation: notice}, nil
		}
	case Pods:
		pod := new(apicall.Object)
		if json.Unmarshal(object, pod) != nil {
			return Change{}, errors.New("a field has the wrong type")
		}
		if pod.Spec.NodeName != "" {
			return Change{pod: pod, deleted: gone}, nil
		}
	}
	return Change{}, nil
}

// Mirror turns a cluster's changes into facts. It has no clock and does no I/O.
type Mirror struct {
	cluster fact.Cluster
	tracker *drain.Tracker
	nodes   map[string]string   // UIDs by name
	pods    map[string]podState // by UID
	// now is the time of the last change. No two changes share one.
	now   time.Time
	facts []fact.Fact
}

// podState is all that is cached of a bound Pod.
type podState struct {
	ready                                   fact.Readiness
	running, finished, stopped, terminating bool
}

func stateOf(pod *apicall.Object) podState {
	status := pod.DescribeStatus()
	return podState{
		ready: status.Ready, running: status.Running, finished: status.Finished, stopped: status.Stop != "",
		terminating: pod.Metadata.Deletion != "",
	}
}

// NewMirror returns the mirror of an empty cluster.
func NewMirror(cluster fact.Cluster) *Mirror {
	return &Mirror{cluster: cluster, tracker: drain.NewTracker(cluster, fact.FromWatch), nodes: map[string]string{}, pods: map[string]podState{}}
}

// Apply takes the next change.
func (m *Mirror) Apply(at time.Time, c Change) {
	m.advance(at)
	if c.pod != nil {
		m.applyPod(c.pod, c.deleted)
	}
	if node, ok := c.observation.(drain.Node); ok {
		m.applyNode(node)
	}
	if c.observation != nil {
		m.tracker.Observe(m.now, c.observation)
	}
}

// Pulse says that every change up to a time has been applied.
func (m *Mirror) Pulse(at time.Time) {
	m.advance(at)
	m.emit(fact.Fact{Event: fact.Event{Kind: fact.Pulse}})
}

// Take returns the facts that are ready by now.
func (m *Mirror) Take(now time.Time) []fact.Fact {
	facts := m.facts
	m.facts = nil
	return append(facts, m.tracker.Losses(now)...)
}

func (m *Mirror) advance(at time.Time) {
	m.now = projection.Latest(fact.Instant(at), m.now.Add(time.Microsecond))
}

func (m *Mirror) emit(f fact.Fact) {
	f.Source, f.Cluster, f.At = fact.FromWatch, m.cluster, m.now
	f.ID = fact.NewID("watch", string(f.Kind), f.UID, strconv.FormatInt(m.now.UnixMicro(), 10))
	if sealed := []fact.Fact{f}; fact.ValidateAndCopy(sealed) == nil { // An API server admits no name that fails.
		m.facts = append(m.facts, sealed...)
	}
}

func (m *Mirror) applyNode(node drain.Node) {
	if m.nodes[node.Name] != node.UID {
		m.nodes[node.Name] = node.UID
		m.emit(fact.Fact{Name: node.Name, Event: fact.Event{Kind: fact.NodeCreated, UID: node.UID, Node: &node.Machine}})
		m.advance(m.now)
	}
	if node.Gone {
		delete(m.nodes, node.Name)
		m.emit(fact.Fact{Name: node.Name, Event: fact.Event{Kind: fact.NodeDeleted, UID: node.UID}})
	}
}

func (m *Mirror) applyPod(pod *apicall.Object, deleted bool) {
	meta, node := &pod.Metadata, pod.Spec.NodeName
	emit := func(kind fact.Kind, says fact.Pod) {
		m.emit(fact.Fact{Namespace: meta.Namespace, Name: meta.Name, Event: fact.Event{Kind: kind, UID: meta.UID, Pod: &says}})
	}
	was, known := m.pods[meta.UID]
	is := stateOf(pod)
	if !known {
		emit(fact.PodBound, fact.Pod{Node: node, NodeUID: m.nodes[node], Owner: pod.DescribePod().Owner})
	}
	// Only what changed is news: a controller writes back the phase of a Pod whose Node is long dead.
	news := fact.Pod{Running: is.running && !was.running, Finished: is.finished && !was.finished}
	if is.ready != was.ready && (is.ready == fact.Ready || was.ready == fact.Ready) {
		news.Ready = is.ready
	}
	if !was.stopped {
		news.Stop = pod.DescribeStatus().Stop
	}
	if news != (fact.Pod{}) {
		emit(fact.PodStatus, news)
	}
	if news.Stop == fact.StopShutdown {
		m.tracker.Observe(m.now, drain.Shutdown{Node: node})
	}
	if (is.terminating || deleted) && !was.terminating && !was.finished {
		emit(fact.PodTerminating, fact.Pod{Deadline: m.now.Add(graceOf(pod))})
		if eviction, ok := evictionOf(pod); ok {
			m.tracker.Observe(m.now, eviction)
		}
	}
	if deleted {
		delete(m.pods, meta.UID)
		emit(fact.PodDeleted, fact.Pod{})
	} else {
		m.remember(meta.UID, is)
	}
}

// remember copies the UID, which shares its memory with the whole Pod.
func (m *Mirror) remember(uid string, state podState) { m.pods[strings.Clone(uid)] = state }

func graceOf(pod *apicall.Object) time.Duration {
	if pod.Metadata.Grace == nil {
		return 0
	}
	return pod.Metadata.Grace.Seconds()
}

// evictionOf tells a drain's eviction from a rollout's delete.
func evictionOf(pod *apicall.Object) (drain.Eviction, bool) {
	if target := pod.Status.Condition("DisruptionTarget"); target.Status != "True" || target.Reason != "EvictionByEvictionAPI" {
		return drain.Eviction{}, false
	}
	return drain.Eviction{Node: strings.Clone(pod.Spec.NodeName), Namespace: strings.Clone(pod.Metadata.Namespace), Pod: strings.Clone(pod.Metadata.Name)}, true
}
