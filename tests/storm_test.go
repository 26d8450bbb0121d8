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
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/source/gkelog"
)

// storm loses Nodes of 30 Pods each in three zones. Every Pod's shutdown is logged, and every service spans all three zones.
type storm struct {
	projection [][]byte
	// waves holds each second's entries.
	waves [][][]byte
	want  *replay.Result
	// patience grows with the storm.
	patience time.Duration
}

func newStorm(tb testing.TB, nodeCount, seconds int) storm {
	const podsPerNode, podsPerService = 30, 100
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
		at := time.Duration(n*seconds) * second / time.Duration(nodeCount)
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
	require.NoError(tb, settings.PulseGap.Set("1d"))
	want := replayed(tb, settings, slices.Concat(append(waves, projection)...), replay.Input{})
	return storm{projection, waves, want, time.Duration(1+nodeCount/1000) * patience}
}

// prepare stores the cluster as it was before the storm. Through the emulator that would take minutes.
func (s storm) prepare(r *rig) {
	projector := ingest.Projector{Store: r.openStore(r.tb), Options: config.Defaults().IngestOptions()}
	defer projector.Store.Close()
	for entries := range slices.Chunk(s.projection, 3000) {
		var facts []fact.Fact
		for _, entry := range entries {
			parsed, err := gkelog.Parse(entry)
			require.NoError(r.tb, err)
			facts = append(facts, parsed.Facts...)
		}
		_, err := projector.Apply(r.tb.Context(), facts)
		require.NoError(r.tb, err)
	}
}

// blow sends a wave each second.
func (s storm) blow(r *rig, halfway func()) {
	clock := time.NewTicker(second)
	defer clock.Stop()
	for n, wave := range s.waves {
		<-clock.C
		r.publish(wave)
		if n == len(s.waves)/2 {
			halfway()
		}
	}
}

// awaitExact returns how long the episodes' messages took to say what replay does.
func (s storm) awaitExact(r *rig) time.Duration {
	began := time.Now()
	final := map[string]bool{}
	for _, e := range s.want.Episodes {
		final[fmt.Sprint(withoutIncidents(config.Defaults().Renderer().Draft(e, message.Related{}).Post.Blocks))] = true
	}
	require.Eventually(r.tb, func() bool {
		messages := slices.DeleteFunc(r.messages(), isOfIncident)
		return len(messages) == 3 && !slices.ContainsFunc(messages, func(m slackstandin.Message) bool { return !final[fmt.Sprint(withoutIncidents(blocksOf(m)))] })
	}, s.patience, 100*time.Millisecond)
	return time.Since(began)
}

// throughPostgres has two starters and two workers meet the storm, and crashes their database halfway.
func (s storm) throughPostgres(tb testing.TB) (toExact time.Duration) {
	r := newRig(tb, parts{temporal: testbed.Temporal(tb), googlePubSub: true, postgres: testbed.Postgres(tb)})
	r.set("NODEFALL_PULSE_GAP=1d")
	s.prepare(r)
	starters := []*process{r.serve("starter"), r.serve("starter")}
	workers := []*process{r.serve("worker"), r.serve("worker")}
	s.blow(r, func() {
		r.postgres.Crash()
		r.bringPostgresBack(slices.Concat(starters, workers))
	})
	toExact = s.awaitExact(r)
	r.awaitAgreementWithin(s.patience, s.want)
	assert.Len(tb, r.slack.CallsTo(post), len(r.messages()), "no message was posted twice")
	return toExact
}

func TestASmallStormThroughACrashOfPostgres(t *testing.T) {
	t.Parallel()
	newStorm(t, 100, 10).throughPostgres(t)
}

// BenchmarkStormOnPostgres is BenchmarkStorm for a fleet whose database crashes.
func BenchmarkStormOnPostgres(b *testing.B) {
	toExact := newStorm(b, 1000**scale, 60).throughPostgres(b)
	report(b, map[string]float64{"s-to-exact": toExact.Seconds()})
}

// BenchmarkStorm loses 1,000 Nodes with 30,000 Pods in 60 s of wall time, which takes 300 services down. The scale multiplies all three.
func BenchmarkStorm(b *testing.B) {
	const seconds = 60
	const workflowCount = 5 // three episodes, the dips and the incident
	s := newStorm(b, 1000**scale, seconds)
	r := newRig(b, parts{temporal: testbed.Temporal(b), googlePubSub: true})
	s.prepare(r)
	p := r.serve("serve", "--pulse-gap", "1d")
	s.blow(r, func() {})
	last := time.Now()
	exact := s.awaitExact(r)
	r.awaitAgreementWithin(s.patience, s.want)
	agreed := time.Since(last)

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
		"signals/s":   p.metric(b, "temporal_request_total", `operation="SignalWithStartWorkflowExecution"`) / workflowCount / time.Since(last.Add(-seconds*second)).Seconds(),
		"s-to-agreed": agreed.Seconds(), "outages": float64(len(s.want.Dips)),
		"cpu-s": p.metric(b, "process_cpu_seconds_total"), "redelivered": p.metric(b, "nodefall_entries_total", `outcome="duplicate"`),
	})
}
