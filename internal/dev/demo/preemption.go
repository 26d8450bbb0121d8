package demo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/bootstrap"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

const second = time.Second

// preemption takes two Spot Nodes, one of which holds both replicas of a payment service.
// Its replacements find no room, and then cannot pull their image.
func preemption(ctx context.Context, s *stage) error {
	c := simulate.New("prod", time.Now().Add(-4*time.Minute).Truncate(time.Minute))
	api, web := c.Workload(fact.Deployment, "payments", "api"), c.Workload(fact.Deployment, "shop", "web")
	search, agent := c.Workload(fact.Deployment, "search", "query"), c.Workload(fact.DaemonSet, "kube-system", "fluentbit-gke")
	export := c.Workload("Job", "batch", "export")

	earlier := c.Node("gke-prod-spot-1a2b3c4d-x7k2", "a", -200*second)
	c.Workload(fact.BarePod, "default", "on-the-earlier-vm").Run(earlier, -195*second).Delete(-110*second, 0)
	earlier.Delete(-180 * second)
	first := c.Node(earlier.Name, "a", -170*second)
	other := c.Node("gke-prod-spot-1a2b3c4d-m4q9", "a", -170*second)
	spare := c.Node("gke-prod-spot-5e6f7a8b-t2w5", "b", -170*second)
	var onFirst []*simulate.Pod
	for _, w := range []*simulate.Workload{agent, api, api, web, web, search} {
		onFirst = append(onFirst, w.Run(first, -160*second))
	}
	for _, w := range []*simulate.Workload{agent, web, search} {
		w.Run(other, -160*second)
	}
	for range 9 {
		web.Run(spare, -160*second)
		search.Run(spare, -160*second)
	}
	export.Run(first, -150*second).Complete(-120 * second)
	c.Pulses(-200*second, 0)
	s.narrate("The cluster prod is running. One Node's name was used before by another VM, and a Job on it has finished.")
	// The bootstrap goes first: against a feed that is half read, it would find a difference.
	if err := s.bootstrap(ctx, c, -100*second); err != nil {
		return err
	}
	if err := s.PubSub.Publish(ctx, c.Take()...); err != nil {
		return err
	}

	export.Create(2*second).Bind(first, 3*second)
	late := c.Take()
	first.Preempt(11 * second)
	preempted := c.Take()
	s.narrate("That Node is preempted, and Pub/Sub delivers the entry twice.")
	if err := s.act(ctx, slices.Concat(preempted, preempted), func(e episode.Episode) bool { return len(e.Losses) == 1 }); err != nil {
		return err
	}

	for _, pod := range onFirst {
		pod.ShutDown(12 * second)
	}
	replacements := []*simulate.Pod{api.Create(13 * second), api.Create(13 * second)}
	for _, pod := range replacements {
		pod.Unschedulable(13*second, "0/2 nodes are available: 2 Insufficient memory.")
	}
	other.Preempt(15 * second)
	s.narrate("A second Node goes, and the replacements of payments/api find no room. A binding from before the first loss arrives late.")
	lateJob := func(p episode.Pod) bool { return p.Workload == export.Name }
	err := s.act(ctx, append(c.Take(), late...), func(e episode.Episode) bool {
		return len(e.Losses) == 2 && slices.ContainsFunc(e.Pods(), lateJob) && isHeldBy(e, fact.Unschedulable)
	})
	if err != nil {
		return err
	}

	for _, w := range []*simulate.Workload{web, web, web, search, search} {
		w.Create(16*second).Bind(spare, 17*second).Ready(23 * second)
	}
	first.Delete(40 * second)
	fresh := c.Node(first.Name, "a", 50*second)
	agent.Run(fresh, 52*second)
	for _, pod := range replacements {
		pod.Bind(fresh, 55*second).Waiting(60*second, "ImagePullBackOff")
	}
	c.Pulses(10*second, 80*second)
	s.narrate("The other services recover, and a new VM takes the Node's name. It cannot pull the image of payments/api.")
	if err := s.act(ctx, c.Take(), func(e episode.Episode) bool { return e.Impact() == episode.Settled && isHeldBy(e, fact.ImagePull) }); err != nil {
		return err
	}

	for _, pod := range replacements {
		pod.Ready(200 * second)
	}
	c.Pulses(90*second, 210*second)
	s.narrate("The registry answers again, and both Pods become ready.")
	return s.act(ctx, c.Take(), func(e episode.Episode) bool { return !e.Outstanding() })
}

func isHeldBy(e episode.Episode, obstacle fact.Obstacle) bool {
	return e.Severe() && slices.Contains(e.Workloads[0].Stuck, obstacle)
}

// act publishes log entries and waits for their effect.
func (s *stage) act(ctx context.Context, entries [][]byte, effect func(episode.Episode) bool) error {
	if err := s.PubSub.Publish(ctx, entries...); err != nil {
		return err
	}
	return s.await(ctx, effect)
}

func (s *stage) bootstrap(ctx context.Context, c *simulate.Cluster, at time.Duration) error {
	result, err := bootstrap.Bootstrap{
		Projector: ingest.Projector{Store: s.store, Options: s.Settings.IngestOptions()},
		Cluster:   c.ID.String(),
		Progress:  io.Discard,
		Take: func(context.Context) (*snapshot.Snapshot, error) {
			return snapshot.ReadFile("-", bytes.NewReader(c.Snapshot()), c.Origin.Add(at))
		},
	}.Run(ctx)
	if err == nil && !result.Empty() {
		return errors.New("the projection differs from the cluster")
	}
	return err
}
