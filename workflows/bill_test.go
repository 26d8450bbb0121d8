//go:build slow

package workflows_test

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/store/document"
)

// Firestore's prices in dollars, in a single region.
const readPrice, writePrice = 0.03 / 100_000, 0.09 / 100_000

// BenchmarkMonthlyBill plays some hours of a cluster, and scales what Firestore would bill for them to 30 days.
// Each Node has 30 Pods, which are replaced twice a day, and a tenth of the Nodes is lost each day.
func BenchmarkMonthlyBill(b *testing.B) {
	const calm = 20 * minute
	for _, c := range []struct {
		name                                          string
		nodes, servicesPerNode, serviceSize, starters int
		length                                        time.Duration
	}{
		{"100-nodes", 100, 10, 20, 1, day},
		{"5000-nodes", 5000, 10, 200, 1, 2 * time.Hour},
		{"5000-nodes-two-starters", 5000, 10, 200, 2, 2 * time.Hour},
		{"5000-nodes-no-two-pods-together", 5000, 30, 200, 1, 2 * time.Hour},
	} {
		b.Run(c.name, func(b *testing.B) {
			settings := config.Defaults()
			r := newLongRun(b, settings, clusterShape{
				nodes: c.nodes, servicesPerNode: c.servicesPerNode, podsPerService: 30 / c.servicesPerNode, serviceSize: c.serviceSize,
				podLife: day / 2, pulseEvery: 10 * second,
				// The losses of the calm end come before it.
				nodeLife: time.Duration(float64(10*day) * float64(c.length-calm) / float64(c.length)),
			}, c.starters)
			r.play(c.length, calm)
			episodes := r.requireEveryLossTold(start, r.steady.losses)

			perMonth := float64(30*day) / float64(c.length)
			var starterReads, starterWrites float64
			for _, s := range r.starters {
				reads, writes := operations(b, s.metrics)
				starterReads, starterWrites = starterReads+reads, starterWrites+writes
			}
			workerReads, workerWrites := operations(b, r.activities.Metrics)
			reads, writes := (starterReads+workerReads)*perMonth, (starterWrites+workerWrites)*perMonth
			b.ReportMetric(reads*readPrice+writes*writePrice, "$/month")
			b.ReportMetric(reads/1e6, "M-reads")
			b.ReportMetric(writes/1e6, "M-writes")
			b.ReportMetric(float64(r.sent)*perMonth/1e6, "M-entries")
			b.ReportMetric(float64(r.steady.losses)*perMonth, "losses")
			b.ReportMetric(float64(episodes)*perMonth, "episodes")
			b.ReportMetric(starterReads/float64(r.sent), "reads/entry")
			b.ReportMetric(starterWrites/float64(r.sent), "writes/entry")
			b.ReportMetric(workerReads/float64(r.steady.losses), "reads/loss")
			b.ReportMetric(workerWrites/float64(r.steady.losses), "writes/loss")
		})
	}
}

// operations adds up one process's reads and writes, and logs those of each collection.
func operations(tb testing.TB, m *metrics.Metrics) (reads, writes float64) {
	byCollection := map[document.Collection][2]float64{}
	for _, collection := range document.Collections {
		read, written := testutil.ToFloat64(m.Reads.WithLabelValues(string(collection))), testutil.ToFloat64(m.Writes.WithLabelValues(string(collection)))
		if read > 0 {
			byCollection[collection] = [2]float64{read, written}
		}
		reads, writes = reads+read, writes+written
	}
	tb.Log(byCollection)
	return reads, writes
}
