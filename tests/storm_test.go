//go:build slow

package tests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/notify/message"
)

// BenchmarkStorm loses 1,000 Nodes with 30,000 Pods in three zones in 60 s of wall
// time. Every Pod's shutdown is logged, and every service spans all three zones.
func BenchmarkStorm(b *testing.B) {
	const seconds, podsPerNode, podsPerService = 60, 30, 100
	const workflowCount = 5 // three episodes, the dips and the incident
	nodeCount := 1000 * *scale
	c := simulate.New("storm", time.Now().Add(-time.Hour).Truncate(10*time.Minute))
	nodes, podsOn := make([]*simulate.Node, nodeCount), make([][]*simulate.Pod, nodeCount)
	for n := range nodes {
		nodes[n] = c.Node(fmt.Sprintf("gke-storm-%s-%05d", strings.Repeat("n", 47), n), string(rune('a'+n%3)), -200*second)
	}
	var service *simulate.Workload
	for p := range nodeCount * podsPerNode {
		if p%podsPerService == 0 {
			service = c.Workload(fact.Deployment, fmt.Sprintf("team-%s-%02d", strings.Repeat("t", 55), p/podsPerService%40), fmt.Sprintf("%s-%05d", strings.Repeat("w", 41), p/podsPerService))
		}
		podsOn[p%nodeCount] = append(podsOn[p%nodeCount], service.Run(nodes[p%nodeCount], -190*second))
	}
	projection := c.Take()
	waves := make([][][]byte, seconds)
	for n, node := range nodes {
		at := time.Duration(n) * seconds * second / time.Duration(nodeCount)
		node.Preempt(at)
		for _, pod := range podsOn[n] {
			pod.ShutDown(at + second)
		}
		waves[at/second] = append(waves[at/second], c.Take()...)
	}
	c.Pulses(0, 130*second)
	waves[seconds-1] = append(waves[seconds-1], c.Take()...)
	// The feed is an hour old, which live would count as stalled and replay would not.
	settings := config.Defaults()
	require.NoError(b, settings.PulseGap.Set("1d"))
	want := replayed(b, settings, slices.Concat(append(waves, projection)...), replay.Input{})
	final := map[string]bool{}
	for _, e := range want.Episodes {
		final[fmt.Sprint(withoutIncidents(config.Defaults().Renderer().Draft(e, message.Related{}).Post.Blocks))] = true
	}

	r := newRig(b, parts{temporal: testbed.Temporal(b), googlePubSub: true})
	p, sent := r.serve("serve", "--pulse-gap", "1d"), 0
	for part := range slices.Chunk(projection, 50000) {
		r.publish(part)
		sent += len(part)
		r.awaitEntries(p, sent)
	}
	clock := time.NewTicker(second)
	defer clock.Stop()
	for _, wave := range waves {
		<-clock.C
		r.publish(wave)
	}
	last := time.Now()
	require.Eventually(b, func() bool {
		messages := slices.DeleteFunc(r.messages(), isOfIncident)
		return len(messages) == 3 && !slices.ContainsFunc(messages, func(m slackstandin.Message) bool { return !final[fmt.Sprint(withoutIncidents(blocksOf(m)))] })
	}, 5*patience, 100*time.Millisecond)
	exact := time.Since(last)
	r.awaitAgreement(want)

	updates, busiest := r.slack.CallsTo(update), 0
	for i, first := range updates {
		within := slices.IndexFunc(updates[i:], func(call slackstandin.Call) bool { return call.Time.Sub(first.Time) > time.Minute })
		busiest = max(busiest, cmp.Or(within+1, len(updates)-i+1)-1)
	}
	for _, call := range r.slack.Calls() {
		assert.Equal(b, "ok", call.Outcome, call.Method)
	}
	report(b, map[string]float64{
		"s-to-exact": exact.Seconds(), "messages": float64(len(r.slack.CallsTo(post))), "updates/min": float64(busiest), "peak-MB": peakMB(p.cmd.Process.Pid),
		"signals/s": p.metric(b, "temporal_request_total", `operation="SignalWithStartWorkflowExecution"`) / workflowCount / time.Since(last.Add(-seconds*second)).Seconds(),
		"cpu-s":     p.metric(b, "process_cpu_seconds_total"),
	})
}
