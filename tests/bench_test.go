//go:build slow

package tests

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

// Each benchmark does one whole run beside its baseline, so use -benchtime 1x.
var scale = flag.Int("scale", 1, "multiplies the size of each benchmark")

func percentile(b *testing.B, samples []time.Duration, p int) float64 {
	slices.Sort(samples)
	require.Positive(b, samples[0], "a sample took an earlier one's post for its own")
	return float64(samples[(len(samples)*p+99)/100-1].Microseconds()) / 1000
}

func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// peakMB is a running process's peak resident memory, or 0 where /proc cannot tell.
func peakMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := highWaterMark.FindSubmatch(status); match != nil {
		kB, _ := strconv.ParseFloat(string(match[1]), 64)
		return kB / 1000
	}
	return 0
}

// bareWorkflow is the floor that Temporal sets: one signal and three empty activities.
func bareWorkflow(ctx workflow.Context) error {
	workflow.GetSignalChannel(ctx, "go").Receive(ctx, nil)
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for range 3 {
		if err := workflow.ExecuteActivity(ctx, emptyActivity).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func emptyActivity(context.Context) error { return nil }

func BenchmarkFirstPost(b *testing.B) {
	const samples = 40
	r := newRig(b, parts{temporal: testbed.Temporal(b), googlePubSub: true})
	p := r.serve("serve", "--grace", "1s")
	bare := sdkworker.New(r.temporal.Client, "bare", sdkworker.Options{})
	bare.RegisterWorkflow(bareWorkflow)
	bare.RegisterActivity(emptyActivity)
	require.NoError(b, bare.Start())
	defer bare.Stop()
	posted := make(chan time.Time, samples)
	r.slack.OnChange(func(m slackstandin.Message) {
		if m.Edits == 0 && m.ThreadTS == "" && !isOfIncident(m) {
			posted <- time.Now()
		}
	})

	var ours, baseline []time.Duration
	for n, sent := 0, 0; n < samples; n++ {
		c := simulate.New(fmt.Sprint("c", n), time.Now().Add(-time.Hour))
		node, spare := c.Node(fmt.Sprint("gke-lost-", n), "a", -100*second), c.Node(fmt.Sprint("gke-spare-", n), "a", -100*second)
		for w := range 10 {
			service := c.Workload(fact.Deployment, "shop", fmt.Sprint("service-", w))
			for range 3 {
				service.Run(node, -90*second)
				service.Run(spare, 5*second)
			}
		}
		c.Pulses(0, 70*second)
		earlier := c.Take()
		r.publish(earlier)
		sent += len(earlier)
		r.awaitEntries(p, sent)

		node.Preempt(0)
		began := time.Now()
		r.publish(c.Take())
		ours, sent = append(ours, (<-posted).Sub(began)), sent+1
		// Neither is timed while the other is at work.
		r.awaitClosed(projection.EpisodeOf(c.ID, fact.Loss{At: c.Origin, Zone: node.Zone}, 10*time.Minute).String())
		r.eventually(func(t *assert.CollectT) { assert.Len(t, r.messages(), 2*(n+1), "an episode and an incident each") })

		began = time.Now()
		run, err := r.temporal.Client.SignalWithStartWorkflow(b.Context(), fmt.Sprint("bare-", n), "go", nil, client.StartWorkflowOptions{TaskQueue: "bare"}, bareWorkflow)
		require.NoError(b, err)
		require.NoError(b, run.Get(b.Context(), nil))
		baseline = append(baseline, time.Since(began))
	}
	report(b, map[string]float64{
		"median-ms": percentile(b, ours, 50), "p95-ms": percentile(b, ours, 95), "baseline-median-ms": percentile(b, baseline, 50),
		"x-baseline": percentile(b, ours, 50) / percentile(b, baseline, 50),
	})
}

// BenchmarkIncidentPost times an incident's first post from the fact that makes a dip an outage:
// in turn the loss of a service's every Pod, and the pulse that passes a rule's length.
func BenchmarkIncidentPost(b *testing.B) {
	const samples = 40
	r := newRig(b, parts{temporal: testbed.Temporal(b), googlePubSub: true})
	p, sent := r.serve("serve", "--silence-after", "0"), 0
	posted := make(chan time.Time, samples)
	r.slack.OnChange(func(m slackstandin.Message) {
		if m.Edits == 0 && m.ThreadTS == "" && isOfIncident(m) {
			posted <- time.Now()
		}
	})
	send := func(entries [][]byte) {
		r.publish(entries)
		sent += len(entries)
		r.awaitEntries(p, sent)
	}

	var times []time.Duration
	for n := range samples {
		c := simulate.New(fmt.Sprint("c", n), time.Now().Add(-2*time.Minute))
		node, spare := c.Node(fmt.Sprint("gke-lost-", n), "a", -100*second), c.Node(fmt.Sprint("gke-spare-", n), "a", -100*second)
		for w := range 10 {
			service := c.Workload(fact.Deployment, "shop", fmt.Sprint("service-", w))
			for range 3 {
				service.Run(node, -90*second)
			}
			if w > 0 || n%2 == 1 {
				service.Run(spare, -90*second)
			}
		}
		c.Pulses(-100*second, 0)
		r.run(b, "bootstrap", r.write("snapshot.json", c.Snapshot()), "--cluster", c.ID.String(), "--snapshot-at", c.Origin.Add(-time.Minute).Format(time.RFC3339))
		send(c.Take())
		node.Preempt(0)
		if n%2 == 1 {
			send(c.Take())
			r.eventually(func(t *assert.CollectT) { assert.Len(t, r.incidents(t).Dips, 10*(n+1)) })
			c.Pulses(70*second, 70*second)
		}
		began := time.Now()
		r.publish(c.Take())
		times, sent = append(times, (<-posted).Sub(began)), sent+1
	}
	report(b, map[string]float64{"median-ms": percentile(b, times, 50), "p95-ms": percentile(b, times, 95)})
}

// copies is a recording once for each of n projects.
func copies(original [][]byte, n int) (entries [][]byte) {
	for project := range n {
		for _, entry := range original {
			entries = append(entries, bytes.ReplaceAll(entry, []byte("acme-prod"), fmt.Appendf(nil, "acme-%04d", project)))
		}
	}
	return entries
}

func BenchmarkLiveIngest(b *testing.B) {
	entries := copies(recording(b), *scale)
	// The first run warms the emulator's JVM up.
	var baseline float64
	for range 2 {
		r := newRig(b, parts{googlePubSub: true})
		r.publish(entries)
		ctx, stop := context.WithCancel(b.Context())
		var received atomic.Int64
		began := time.Now()
		require.NoError(b, r.pubsub.Client.Subscriber(r.pubsub.Subscription).Receive(ctx, func(_ context.Context, m *pubsub.Message) {
			if m.Ack(); received.Add(1) == int64(len(entries)) {
				baseline = float64(len(entries)) / time.Since(began).Seconds()
				stop()
			}
		}))
		stop()
	}

	sqlite, postgres := ingestBacklog(b, entries, nil), ingestBacklog(b, entries, testbed.Postgres(b))
	report(b, map[string]float64{
		"entries/s": sqlite.rate, "baseline-entries/s": baseline, "x-baseline": sqlite.rate / baseline, "peak-MB": sqlite.peakMB, "cpu-us/entry": sqlite.cpuPerEntry,
		"postgres-entries/s": postgres.rate, "postgres-peak-MB": postgres.peakMB, "postgres-cpu-us/entry": postgres.cpuPerEntry,
	})
}

// ingestCost is the starter's own, without that of a database server.
type ingestCost struct{ rate, peakMB, cpuPerEntry float64 }

// ingestBacklog has one starter take in a backlog, into SQLite unless a server is given.
func ingestBacklog(b *testing.B, entries [][]byte, postgres *testbed.PostgresServer) ingestCost {
	r := newRig(b, parts{temporal: testbed.Temporal(b), googlePubSub: true, postgres: postgres})
	r.publish(entries)
	p := r.serve("starter")
	defer p.Kill()
	began := time.Now()
	r.awaitEntries(p, len(entries))
	n := float64(len(entries))
	return ingestCost{
		rate: n / time.Since(began).Seconds(), peakMB: peakMB(p.cmd.Process.Pid),
		cpuPerEntry: p.metric(b, "process_cpu_seconds_total") * 1e6 / n,
	}
}
