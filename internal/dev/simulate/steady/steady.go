// Package steady plays a cluster that neither grows nor shrinks, for as many days as are asked for.
// Each day has the same number of rollouts, Jobs, losses and outages. Nodes and a StatefulSet's Pods keep their names.
package steady

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

const (
	// turn is the time from one loss to the next. All that a turn sets off is over within it.
	turn = 10 * time.Minute
	// LossesPerDay is how many Nodes a day loses.
	LossesPerDay = int(24 * time.Hour / turn)
	jobsPerTurn  = 4
)

// Options say what kind of cluster it is.
type Options struct {
	// Nodes is at least two. There are twice as many services.
	Nodes int
	// Drains has Nodes drained, in an upstream audit log. Otherwise they are preempted, in GKE's entries.
	Drains bool
	// NoStatuses leaves out the kubelets' patches, as GKE does without its Data Access log.
	NoStatuses bool
}

// Cluster is one that has got as far as some day.
type Cluster struct {
	*simulate.Cluster
	options  Options
	turns    int
	nodes    []*simulate.Node
	services []*service
	agent    *service
	// placed counts the Pods that have been given a Node.
	placed int
}

type service struct {
	*simulate.Workload
	kind     fact.OwnerKind
	replicas []*replica
}

// replica is a Pod, and the position of its Node.
type replica struct {
	*simulate.Pod
	node int
}

// New returns the cluster prod, with all its Nodes and Pods made just before origin.
func New(origin time.Time, options Options) *Cluster {
	c := &Cluster{Cluster: simulate.New("prod", origin), options: options}
	c.Upstream = options.Drains
	c.agent = &service{Workload: c.Workload(fact.DaemonSet, "kube-system", "agent")}
	c.nodes, c.agent.replicas = make([]*simulate.Node, options.Nodes), make([]*replica, options.Nodes)
	for i := range c.nodes {
		c.startNode(i, -2*time.Minute)
	}
	for i := range 2 * options.Nodes {
		c.addService(i)
	}
	return c
}

func (c *Cluster) startNode(i int, at time.Duration) {
	c.nodes[i] = c.Node(fmt.Sprint("gke-prod-spot-", i), string(rune('a'+i%3)), at)
	c.agent.replicas[i] = c.start(c.agent.Create(at+time.Second), i, at+time.Second, 2*time.Second)
}

// addService makes every fifth a StatefulSet. Every twelfth has one Pod, and is down whenever that is hit.
func (c *Cluster) addService(i int) {
	s := &service{kind: fact.Deployment}
	if i%5 == 0 {
		s.kind = fact.StatefulSet
	}
	s.Workload = c.Workload(s.kind, fmt.Sprint("team-", i%7), fmt.Sprint("service-", i))
	replicas := 3
	if i%12 == 1 {
		replicas = 1
	}
	for range replicas {
		s.replicas = append(s.replicas, c.start(s.Create(-time.Minute), c.nextNode(-1), -time.Minute, 2*time.Second))
	}
	c.services = append(c.services, s)
}

// nextNode takes the Nodes in turn, except for one.
func (c *Cluster) nextNode(except int) int {
	c.placed++
	if c.placed%len(c.nodes) == except {
		c.placed++
	}
	return c.placed % len(c.nodes)
}

func (c *Cluster) start(pod *simulate.Pod, node int, at, startUp time.Duration) *replica {
	pod.Bind(c.nodes[node], at+10*time.Millisecond)
	if !c.options.NoStatuses {
		pod.Ready(at + startUp)
	}
	return &replica{Pod: pod, node: node}
}

// Day plays the next day, and returns the entries since the last.
func (c *Cluster) Day() [][]byte {
	for range LossesPerDay {
		at := time.Duration(c.turns) * turn
		for minute := time.Duration(0); minute < turn; minute += time.Minute {
			c.Pulses(at+minute, at+minute)
		}
		c.loseNode(c.turns%len(c.nodes), at+time.Minute)
		c.rollOut(c.services[c.turns%len(c.services)], at+6*time.Minute)
		c.runJobs(at + 7*time.Minute)
		c.turns++
	}
	return c.Take()
}

func (c *Cluster) loseNode(i int, at time.Duration) {
	node := c.nodes[i]
	if c.options.Drains {
		node.Cordon(at)
	} else {
		node.Preempt(at)
	}
	for _, s := range c.services {
		for n, old := range s.replicas {
			if old.node != i {
				continue
			}
			c.remove(old, at+5*time.Second)
			created := at + 11*time.Second
			startUp := 20 * time.Second
			if len(s.replicas) == 1 {
				startUp = 3 * time.Minute
			}
			s.replicas[n] = c.start(s.successor(old, created), c.nextNode(i), created, startUp)
		}
	}
	node.Delete(at + 40*time.Second)
	c.agent.replicas[i].Delete(at+50*time.Second, 0)
	c.startNode(i, at+3*time.Minute)
}

func (c *Cluster) remove(pod *replica, at time.Duration) {
	switch {
	case c.options.Drains:
		pod.Evict(at)
	case !c.options.NoStatuses:
		pod.ShutDown(at)
	}
	pod.Delete(at+5*time.Second, 0)
}

func (s *service) successor(old *replica, at time.Duration) *simulate.Pod {
	if s.kind == fact.StatefulSet {
		return s.Recreate(old.Pod, at)
	}
	return s.Create(at)
}

// rollOut replaces a service's Pods one by one.
func (c *Cluster) rollOut(s *service, at time.Duration) {
	s.RollOut()
	for n, old := range slices.Backward(s.replicas) {
		if s.kind == fact.StatefulSet {
			old.Retire(at).Delete(at+time.Second, 0)
		}
		created := at + 2*time.Second
		s.replicas[n] = c.start(s.successor(old, created), c.nextNode(-1), created, 5*time.Second)
		if s.kind != fact.StatefulSet {
			old.ScaleDown(at + 8*time.Second)
		}
		at += 15 * time.Second
	}
}

func (c *Cluster) runJobs(at time.Duration) {
	for i := range jobsPerTurn {
		job := c.Workload("Job", "batch", fmt.Sprintf("report-%d-%d", i, c.turns))
		job.RunsToCompletion = true
		pod := c.start(job.Create(at), c.nextNode(-1), at, 2*time.Second)
		if !c.options.NoStatuses {
			pod.Complete(at + time.Minute)
		}
		pod.Delete(at+2*time.Minute, 0)
	}
}
