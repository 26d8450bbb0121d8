//go:build slow

package workflows_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

const day = 24 * time.Hour

// clusterShape says how large and how busy a steady cluster is.
type clusterShape struct {
	nodes int
	// A Node runs podsPerService Pods for each of servicesPerNode services, whose size is serviceSize.
	servicesPerNode, podsPerService, serviceSize int
	// A Pod is replaced after podLife, and a Node is lost after nodeLife, both on average.
	podLife, nodeLife time.Duration
	pulseEvery        time.Duration
}

// steadyCluster replaces Pods and loses Nodes at random, and keeps its size.
type steadyCluster struct {
	*simulate.Cluster
	clusterShape
	random *rand.Rand
	nodes  []*steadyNode
	// writtenUntil is how far the story has got.
	writtenUntil time.Duration
	made, losses int
}

type steadyNode struct {
	*simulate.Node
	pods []steadyPod
	// busyUntil is when its last change is over.
	busyUntil time.Duration
}

type steadyPod struct {
	*simulate.Pod
	service *simulate.Workload
}

// newSteadyCluster calls take after each few Nodes, to keep their entries from piling up.
func newSteadyCluster(cluster *simulate.Cluster, shape clusterShape, take func()) *steadyCluster {
	c := &steadyCluster{Cluster: cluster, clusterShape: shape, random: rand.New(rand.NewPCG(1, 2))}
	services := make([]*simulate.Workload, shape.nodes*shape.servicesPerNode*shape.podsPerService/shape.serviceSize)
	for n := range services {
		services[n] = c.Workload(fact.Deployment, fmt.Sprint("team-", n%20), fmt.Sprint("service-", n))
	}
	for n := range shape.nodes {
		node := c.newNode(-day)
		for _, i := range c.random.Perm(len(services))[:shape.servicesPerNode] {
			for range shape.podsPerService {
				node.pods = append(node.pods, steadyPod{services[i].Run(node.Node, -day), services[i]})
			}
		}
		c.nodes = append(c.nodes, node)
		if n%50 == 0 {
			take()
		}
	}
	take()
	return c
}

func (c *steadyCluster) newNode(at time.Duration) *steadyNode {
	c.made++
	return &steadyNode{Node: c.Node(fmt.Sprint("gke-prod-spot-", c.made), string(rune('a'+c.made%3)), at)}
}

// writeUntil goes on with the story, a second at a time. What begins before that time may end after it.
func (c *steadyCluster) writeUntil(end time.Duration, withLosses bool) {
	pods := len(c.nodes) * c.servicesPerNode * c.podsPerService
	for ; c.writtenUntil < end; c.writtenUntil += second {
		now := c.writtenUntil
		if now%c.pulseEvery == 0 {
			c.Pulses(now, now)
		}
		for range c.howMany(float64(pods) / c.podLife.Seconds()) {
			c.replacePod(now + c.between(0, second))
		}
		if withLosses && c.howMany(float64(len(c.nodes))/c.nodeLife.Seconds()) > 0 {
			c.loseNode(now + c.between(0, second))
		}
	}
	c.ForgetDeleted()
}

// howMany rounds up or down at random, so as to give the mean in the long run.
func (c *steadyCluster) howMany(mean float64) int { return int(mean + c.random.Float64()) }

func (c *steadyCluster) between(least, most time.Duration) time.Duration {
	return least + time.Duration(c.random.Int64N(int64((most-least)/time.Millisecond)))*time.Millisecond
}

func (c *steadyCluster) pickCalmNode(at time.Duration) int {
	for {
		if i := c.random.IntN(len(c.nodes)); c.nodes[i].busyUntil < at {
			return i
		}
	}
}

// startPod writes four entries, and returns when the Pod is ready.
func (c *steadyCluster) startPod(service *simulate.Workload, node *steadyNode, at time.Duration) (steadyPod, time.Duration) {
	started := at + c.between(second, 5*second)
	ready := started + c.between(2*second, 20*second)
	pod := service.Create(at).Bind(node.Node, at+50*time.Millisecond).NotReady(started).Ready(ready)
	return steadyPod{pod, service}, ready
}

// replacePod writes six entries, as a rollout does.
func (c *steadyCluster) replacePod(at time.Duration) {
	node := c.nodes[c.pickCalmNode(at)]
	i := c.random.IntN(len(node.pods))
	old := node.pods[i]
	var ready time.Duration
	node.pods[i], ready = c.startPod(old.service, node, at)
	node.busyUntil = ready + c.between(second, 10*second)
	old.Delete(ready+50*time.Millisecond, 30*second).Delete(node.busyUntil, 0)
}

// loseNode preempts a Node, and moves its Pods to a new one.
func (c *steadyCluster) loseNode(at time.Duration) {
	i := c.pickCalmNode(at)
	lost, next := c.nodes[i], c.newNode(at)
	lost.Preempt(at)
	for _, old := range lost.pods {
		shutDown := at + c.between(second, 15*second)
		old.ShutDown(shutDown).Delete(at+minute, 0)
		pod, _ := c.startPod(old.service, next, shutDown+50*time.Millisecond)
		next.pods = append(next.pods, pod)
	}
	lost.Delete(at + minute)
	next.busyUntil = at + 2*minute
	c.nodes[i] = next
	c.losses++
}
