package steady

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

// LoseOneName preempts one VM each turn, with the only Pod of a StatefulSet on it.
// In place, the Node and the Pod outlive each loss. Otherwise both are made again.
func LoseOneName(c *simulate.Cluster, times int, inPlace bool) {
	node, db := c.Node("gke-prod-spot", "a", -time.Minute), c.Workload(fact.StatefulSet, "shop", "db")
	pod := db.Run(node, -30*time.Second)
	for i := range times {
		at := time.Duration(i)*turn + time.Minute
		node.Preempt(at)
		if inPlace {
			pod.NotReady(at + 40*time.Second).Ready(at + 3*time.Minute)
			continue
		}
		node.Delete(at + 40*time.Second)
		pod.Delete(at+50*time.Second, 0)
		node = c.Node(node.Name, "a", at+2*time.Minute)
		pod = db.Recreate(pod, at+51*time.Second).Bind(node, at+150*time.Second).Ready(at + 3*time.Minute)
	}
}

// HoldOnePod has a finalizer hold a preempted Pod, which is deleted and evicted again every 20 seconds.
func HoldOnePod(c *simulate.Cluster, times int) {
	node := c.Node("gke-prod-spot", "a", -time.Minute)
	pod := c.Workload(fact.StatefulSet, "shop", "db").Run(node, -30*time.Second)
	node.Preempt(0)
	for i := range times {
		at := time.Duration(i+1) * 20 * time.Second
		pod.Delete(at, 0).Evict(at + time.Second)
	}
}

// StayShort leaves a Deployment of three with a Pod that never starts, and then preempts another of them each turn.
func StayShort(c *simulate.Cluster, times int) {
	web := c.Workload(fact.Deployment, "shop", "web")
	web.Run(c.Node("gke-prod-standard", "a", -time.Minute), -30*time.Second)
	node := c.Node("gke-prod-spot", "a", -time.Minute)
	pod, stuck := web.Run(node, -30*time.Second), web.Run(node, -30*time.Second)
	stuck.Delete(time.Minute+50*time.Second, 0)
	web.Create(time.Minute + 51*time.Second)
	for i := range times {
		at := time.Duration(i)*turn + time.Minute
		node.Preempt(at)
		node.Delete(at + 40*time.Second)
		pod.Delete(at+50*time.Second, 0)
		node = c.Node(node.Name, "a", at+2*time.Minute)
		pod = web.Create(at+51*time.Second).Bind(node, at+150*time.Second).Ready(at + 3*time.Minute)
	}
}
