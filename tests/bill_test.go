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
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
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

// BenchmarkBillPerEpisode counts them for the whole life of one workflow with the
// default grace: one Node of 30 Pods, from 10 services of 20 Pods on 20 Nodes.
func BenchmarkBillPerEpisode(b *testing.B) {
	r := newRig(b, parts{})
	starter, worker := r.serve("starter"), r.serve("worker", "--silence-after", "0")
	c := simulate.New(r.name, time.Now().Add(-time.Hour))
	var nodes []*simulate.Node
	for n := range 20 {
		nodes = append(nodes, c.Node(fmt.Sprint("gke-", n), "a", -100*second))
	}
	for w := range 10 {
		service := c.Workload(fact.Deployment, "shop", fmt.Sprint("service-", w))
		for p := range 20 {
			service.Run(nodes[max(0, p-2)], -90*second)
		}
		for range 3 {
			service.Run(nodes[19], 10*second)
		}
	}
	c.Pulses(0, 70*second)
	projection := c.Take()
	r.publish(projection)
	r.awaitEntries(starter, len(projection))
	nodes[0].Preempt(0)
	r.publish(c.Take())
	id := r.awaitMessage(30, episode.Settled).ID
	require.NoError(b, r.temporal.Client.GetWorkflow(b.Context(), id, "").Get(b.Context(), nil))
	report(b, map[string]float64{"reads/episode": worker.metric(b, "nodefall_store_reads_total"), "writes/episode": worker.metric(b, "nodefall_store_writes_total")})
}
