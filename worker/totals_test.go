package worker

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest/totals"
	"github.com/nodefall/nodefall/internal/store"
)

func TestAWorkerTotalsTheDaysSoonAfterItStartsAndThenAsTheyEnd(t *testing.T) {
	const day = 24 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		settings := config.Defaults()
		settings.Store = store.SQLiteFile(filepath.Join(t.TempDir(), "store.db"))
		s, err := store.Open(t.Context(), settings.StoreOptions())
		require.NoError(t, err)
		defer s.Close()
		w := New(s, nil, settings, metrics.New(), slog.New(slog.DiscardHandler))

		cluster := fact.Cluster{Project: "acme", Location: "europe-west1", Name: "prod"}
		midnight := time.Now()
		pulse := func() {
			event := fact.Event{Kind: fact.Pulse, ID: time.Now().String(), At: time.Now()}
			_, err := w.activities.Projector.Apply(t.Context(), []fact.Fact{{Source: fact.FromLog, Cluster: cluster, Event: event}})
			require.NoError(t, err)
		}
		daysTotalled := func() (count int) {
			synctest.Wait()
			days := []time.Time{midnight, midnight.Add(day), midnight.Add(2 * day)}
			require.NoError(t, s.WalkDailyTotals(t.Context(), cluster, days, func(*store.DailyTotal) { count++ }))
			return count
		}
		pulse()
		time.Sleep(day + time.Hour)
		pulse()

		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { w.keepDailyTotals(ctx) })
		defer running.Wait()
		defer stop()
		assert.Zero(t, daysTotalled())
		time.Sleep(firstTotalsAfter)
		assert.Equal(t, 1, daysTotalled())

		time.Sleep(day - time.Minute)
		pulse()
		time.Sleep(totals.UpdateEvery)
		assert.Equal(t, 2, daysTotalled())
	})
}
