//go:build slow

package tests

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/starter"
)

// crowd is an installation whose first posts are timed while it has other work.
type crowd struct {
	*rig
	server   *process
	posted   chan slackstandin.Message
	clusters int
}

func newCrowd(b *testing.B, flags ...string) *crowd {
	c := &crowd{rig: newRig(b, parts{temporal: testbed.Temporal(b), googlePubSub: true}), posted: make(chan slackstandin.Message, 1000)}
	c.server = c.serve(append([]string{"serve", "--grace", "1s", "--silence-after", "0"}, flags...)...)
	c.slack.OnChange(func(m slackstandin.Message) {
		if m.Edits == 0 && m.ThreadTS == "" && !isOfIncident(m) {
			c.posted <- m
		}
	})
	return c
}

// prepare stores a cluster like BenchmarkFirstPost's, and returns what loses its Node and times the post.
func (c *crowd) prepare() (lose func() time.Duration) {
	c.clusters++
	cluster := simulate.New(fmt.Sprintf("real%03d", c.clusters), time.Now().Add(-5*time.Minute))
	node, spare := cluster.Node("gke-lost-"+cluster.ID.Name, "a", -100*second), cluster.Node("gke-spare-"+cluster.ID.Name, "a", -100*second)
	for w := range 10 {
		service := cluster.Workload(fact.Deployment, "shop", fmt.Sprint("service-", w))
		for range 3 {
			service.Run(node, -90*second)
			service.Run(spare, 5*second)
		}
	}
	cluster.Pulses(0, 70*second)
	c.publish(cluster.Take())
	c.awaitAllEntries(c.server)
	return func() time.Duration {
		node.Preempt(0)
		began := time.Now()
		c.publish(cluster.Take())
		for !strings.Contains((<-c.posted).Plain(), cluster.ID.Name) {
			continue
		}
		return time.Since(began)
	}
}

// publishStrayVMs returns once Pub/Sub has the preemptions of n VMs of no cluster.
func (c *crowd) publishStrayVMs(n int) {
	project := simulate.New("none", time.Now())
	for i := range n {
		project.SystemEvent("preempted", fmt.Sprintf("batch-%d-%d", c.clusters, i), project.Zone("a"), -time.Duration(i)*time.Millisecond)
	}
	c.publish(project.Take())
}

// timeDeliveries is how long the emulator takes to hand n VMs to a loop that only acknowledges. An entry behind them waits as long.
func (c *crowd) timeDeliveries(n, samples int) (times []time.Duration) {
	ctx, stop := context.WithCancel(c.tb.Context())
	defer stop()
	received := make(chan struct{}, n)
	go func() {
		assert.NoError(c.tb, c.pubsub.Client.Subscriber(c.pubsub.Subscription).Receive(ctx, func(_ context.Context, m *pubsub.Message) {
			m.Ack()
			received <- struct{}{}
		}))
	}()
	for range samples {
		c.publishStrayVMs(n)
		began := time.Now()
		for range n {
			<-received
		}
		times = append(times, time.Since(began))
	}
	return times
}

func reportPosts(b *testing.B, times []time.Duration) {
	report(b, map[string]float64{"median-ms": percentile(b, times, 50), "slowest-ms": percentile(b, times, 100)})
}

// BenchmarkFirstPostInACrowd times a real Node's first post beside work that matters less.
func BenchmarkFirstPostInACrowd(b *testing.B) {
	const samples = 5
	vms := 3000 * *scale
	b.Run("baseline", func(b *testing.B) {
		c := newCrowd(b)
		var times []time.Duration
		for range samples {
			times = append(times, c.prepare()())
		}
		reportPosts(b, times)
	})
	b.Run("VMs-just-published", func(b *testing.B) {
		c := newCrowd(b)
		var times []time.Duration
		for range samples {
			lose := c.prepare()
			c.publishStrayVMs(vms)
			times = append(times, lose())
		}
		reportPosts(b, times)
	})
	b.Run("VMs-only-acknowledged", func(b *testing.B) {
		c := &crowd{rig: newRig(b, parts{googlePubSub: true})}
		reportPosts(b, c.timeDeliveries(vms, samples))
	})
	b.Run("VMs-waiting", func(b *testing.B) {
		c := newCrowd(b)
		c.publishStrayVMs(vms)
		var times []time.Duration
		for range samples {
			times = append(times, c.prepare()())
		}
		reportPosts(b, times)
	})
	b.Run("VMs-being-given-up", func(b *testing.B) {
		c := newCrowd(b, "--cluster-wait", "5s")
		skipped := func(t require.TestingT) int { return int(c.server.metric(t, "nodefall_skipped_vms_total")) }
		var times []time.Duration
		for n := range samples {
			lose := c.prepare()
			c.publishStrayVMs(vms)
			require.EventuallyWithT(b, func(t *assert.CollectT) { assert.Greater(t, skipped(t), n*vms) }, patience, 10*time.Millisecond)
			times = append(times, lose())
			c.eventually(func(t *assert.CollectT) { assert.Equal(t, (n+1)*vms, skipped(t)) })
		}
		reportPosts(b, times)
	})
	b.Run("old-episodes-woken", func(b *testing.B) {
		c := newCrowd(b)
		var losses []func() time.Duration
		for range samples {
			losses = append(losses, c.prepare())
		}
		c.wakeOldEpisodes(150)
		var times []time.Duration
		for _, lose := range losses {
			time.Sleep(4 * second) // The samples are spread over the burst.
			times = append(times, lose())
		}
		reportPosts(b, times)
	})
}

// wakeOldEpisodes begins to signal episodes of past days, as a bootstrap does. They have no losses, and so no message.
func (c *crowd) wakeOldEpisodes(n int) {
	settings := config.Defaults()
	settings.TaskQueue = c.name
	past := simulate.New("past", time.Now().Add(-2*time.Hour))
	var wakes []ingest.Wake
	for i := range n {
		loss := fact.Loss{At: past.Origin.Add(-time.Duration(i) * settings.Bucket.Get()), Zone: past.Zone("a")}
		wakes = append(wakes, ingest.Wake{Workflow: projection.EpisodeOf(past.ID, loss, settings.Bucket.Get()).String(), Node: "gke-gone"})
	}
	sent := make(chan error, 1)
	go func() {
		sent <- starter.NewSignaller(c.temporal.Client, settings, slog.New(slog.DiscardHandler)).Paced().Wake(context.Background(), wakes)
	}()
	c.tb.Cleanup(func() { assert.NoError(c.tb, <-sent) })
}
