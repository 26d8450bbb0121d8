//go:build slow

package workflows_test

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/store"
)

// footprint is what nodefall takes at the end of a day.
type footprint struct {
	records, storeMB, heapMB, goroutines float64
}

// BenchmarkNinetyDays plays a cluster of 300 Nodes that loses a tenth of them each day. Episodes are kept
// for 45 days, not 90, so that the last 30 days show what happens once every kind of record expires.
func BenchmarkNinetyDays(b *testing.B) {
	settings := config.Defaults()
	require.NoError(b, settings.EpisodeRetention.Set("45d"))
	// Services of three Pods on one or a few Nodes have outages too.
	r := newLongRun(b, settings, clusterShape{
		nodes: 300, servicesPerNode: 3, podsPerService: 2, serviceSize: 6, podLife: 3 * day, nodeLife: 10 * day, pulseEvery: 2 * minute,
	}, 1)
	r.fixedWait = 30 * second

	footprints := map[int]footprint{}
	for n := 1; n <= 90; n++ {
		lossesBefore := r.steady.losses
		r.play(day, time.Hour)
		r.requireEveryLossTold(r.now().Add(-day), r.steady.losses-lossesBefore)
		require.NoError(b, r.activities.Store.Sweep(b.Context()))
		if n%15 == 0 {
			f := r.footprint(settings)
			footprints[n] = f
			b.Logf("day %d: %+v", n, f)
		}
	}
	for _, n := range []int{30, 60, 90} {
		b.ReportMetric(footprints[n].storeMB, fmt.Sprint("store-MB-day-", n))
		b.ReportMetric(footprints[n].heapMB, fmt.Sprint("heap-MB-day-", n))
	}
	b.ReportMetric(float64(r.sent), "entries")
	b.ReportMetric(float64(r.steady.losses), "losses")

	before, after := footprints[60], footprints[90]
	assert.Less(b, after.records, 1.1*before.records)
	assert.Less(b, after.storeMB, 1.1*before.storeMB)
	assert.Less(b, after.heapMB, 1.1*before.heapMB)
	assert.LessOrEqual(b, after.goroutines, before.goroutines+2)
}

func (r *longRun) footprint(settings *config.Settings) footprint {
	var f footprint
	counts, err := store.BackUp(r.Context(), settings.StoreOptions(), io.Discard)
	require.NoError(r, err)
	r.Log(counts)
	for _, count := range counts {
		f.records += float64(count)
	}
	file, err := os.Stat(settings.Store.Path())
	require.NoError(r, err)
	f.storeMB = float64(file.Size()) / 1e6

	// What the stand-ins remember follows the last day's losses, and is not nodefall's.
	r.renewStandIns(r.steady.writtenUntil)
	runtime.GC()
	runtime.GC() // The first only empties the pools.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	f.heapMB, f.goroutines = float64(memory.HeapAlloc)/1e6, float64(runtime.NumGoroutine())
	return f
}
