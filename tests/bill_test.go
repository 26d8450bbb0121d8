//go:build slow

package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

// BenchmarkBillPerEntry counts the reads and writes that Firestore would bill for
// the recording: with each entry alone, as from a quiet cluster, and in batches.
func BenchmarkBillPerEntry(b *testing.B) {
	var facts []fact.Fact
	for _, entry := range recording(b) {
		parsed, err := gkelog.Parse(entry)
		require.NoError(b, err)
		facts = append(facts, parsed.Facts...)
	}
	for _, size := range []int{1, 20} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
			settings, m := config.Defaults(), metrics.New()
			settings.Store = store.SQLiteFile(filepath.Join(b.TempDir(), "store.db"))
			s, err := store.Open(b.Context(), settings.StoreOptions())
			require.NoError(b, err)
			defer s.Close()
			m.Watch(s, time.Now)
			for batch := range slices.Chunk(facts, size) {
				_, err := ingest.Projector{Store: s, Options: settings.IngestOptions()}.Apply(b.Context(), batch)
				require.NoError(b, err)
			}
			total := func(counters *prometheus.CounterVec) (sum float64) {
				for _, collection := range document.Collections {
					sum += testutil.ToFloat64(counters.WithLabelValues(string(collection)))
				}
				return sum
			}
			report(b, map[string]float64{"reads/entry": total(m.Reads) / float64(len(facts)), "writes/entry": total(m.Writes) / float64(len(facts))})
		})
	}
}

// BenchmarkBillPerEpisode counts them, and Temporal's actions, for the whole life of a harmless episode
// with the default grace: one Node of 30 Pods, from 10 services of 20 Pods on 20 Nodes.
// Its recovery is known with the loss, or arrives as it would live: a step every few seconds.
func BenchmarkBillPerEpisode(b *testing.B) {
	type run struct {
		name     string
		rig      *rig
		worker   *process
		workflow string
	}
	var runs []run
	for release, binary := range map[string]string{"today": "", "released": testbed.ReleasedBinary(b, releasedCommit)} {
		for recovery, inSteps := range map[string]bool{"at-once": false, "in-steps": true} {
			r := newRig(b, parts{})
			r.binary = binary
			r.set("NODEFALL_BUCKET=1m")
			worker := r.serve("worker", "--silence-after", "0")
			runs = append(runs, run{release + "-" + recovery, r, worker, r.playHarmlessEpisode(inSteps)})
		}
	}
	figures := map[string]float64{}
	for _, run := range runs {
		require.NoError(b, run.rig.temporal.Client.GetWorkflow(b.Context(), run.workflow, "").Get(b.Context(), nil))
		figures[run.name+"-reads"] = run.worker.metric(b, "nodefall_store_reads_total")
		figures[run.name+"-writes"] = run.worker.metric(b, "nodefall_store_writes_total")
		figures[run.name+"-actions"] = run.rig.temporalActions()
	}
	report(b, figures)
}

func (r *rig) playHarmlessEpisode(inSteps bool) (id string) {
	starter, sent := r.serve("starter"), 0
	// The bucket is over, so the workflow stays open for just the grace, and the feed is not behind.
	origin := time.Now().Truncate(time.Minute).Add(-2 * time.Minute)
	c := simulate.New(r.name, origin)
	send := func() {
		entries := c.Take()
		r.publish(entries)
		sent += len(entries)
		r.awaitEntries(starter, sent)
		if inSteps {
			time.Sleep(2 * second) // A live cluster's steps come too far apart to share a signal.
		}
	}
	var nodes []*simulate.Node
	for n := range 20 {
		nodes = append(nodes, c.Node(fmt.Sprint("gke-", n), "a", -100*second))
	}
	var services []*simulate.Workload
	var hit, replacements []*simulate.Pod
	for w := range 10 {
		services = append(services, c.Workload(fact.Deployment, "shop", fmt.Sprint("service-", w)))
		for p := range 20 {
			if pod := services[w].Run(nodes[max(0, p-2)], -90*second); p <= 2 {
				hit = append(hit, pod)
			}
		}
	}
	c.Pulses(-100*second, 0)
	steps := []func(){
		func() { nodes[0].Preempt(0) },
		func() {
			for n, pod := range hit {
				pod.ShutDown(second)
				replacements = append(replacements, services[n/3].Create(2*second).Bind(nodes[19], 2*second))
			}
		},
		func() {
			for _, pod := range replacements {
				pod.Ready(12 * second)
			}
		},
		func() { c.Pulses(10*second, 70*second) },
	}
	if !inSteps {
		steps = []func(){steps[1], steps[2], steps[3], send, steps[0]}
	} else {
		send()
	}
	for _, step := range steps {
		step()
		if inSteps {
			send()
		}
	}
	send()
	return r.awaitEpisode(func(t *assert.CollectT, e listing.Item) { assert.False(t, e.Outstanding()) }).ID
}

// temporalActions counts as Temporal Cloud bills: each start, signal, timer and activity, and each task's local activities as one.
func (r *rig) temporalActions() (actions float64) {
	runs, err := r.temporal.Client.ListWorkflow(r.tb.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "TaskQueue = '" + r.name + "'"})
	require.NoError(r.tb, err)
	for _, run := range runs.GetExecutions() {
		localCounted := false
		for _, event := range r.history(run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId()).GetEvents() {
			switch event.GetEventType() {
			case enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
				localCounted = false
			case enums.EVENT_TYPE_MARKER_RECORDED:
				if !localCounted && event.GetMarkerRecordedEventAttributes().GetMarkerName() == "LocalActivity" {
					actions, localCounted = actions+1, true
				}
			case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED,
				enums.EVENT_TYPE_TIMER_STARTED, enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
				actions++
			default:
			}
		}
	}
	return actions
}
