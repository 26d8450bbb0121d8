package starter

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/ingest/measure"
)

// slowTemporal takes its time over each signal, and notes the priority of each workflow.
type slowTemporal struct {
	client.Client
	delay      time.Duration
	mu         sync.Mutex
	priorities map[string]int
}

func (s *slowTemporal) SignalWithStartWorkflow(_ context.Context, id, _ string, _ any, options client.StartWorkflowOptions, _ any, _ ...any) (client.WorkflowRun, error) {
	s.mu.Lock()
	s.priorities[id] = options.Priority.PriorityKey
	s.mu.Unlock()
	time.Sleep(s.delay)
	return nil, nil
}

var cluster = fact.Cluster{Project: "acme", Location: "europe-west1", Name: "prod"}

func episodeAt(at time.Time) ingest.Wake {
	return ingest.Wake{Workflow: projection.EpisodeOf(cluster, fact.Loss{At: at, Zone: "europe-west1-b"}, 10*time.Minute).String()}
}

func oldEpisodes(n int) (wakes []ingest.Wake) {
	for i := range n {
		wakes = append(wakes, episodeAt(time.Now().Add(-time.Duration(i+2)*time.Hour)))
	}
	return wakes
}

func TestAPacedSignallerSpreadsOldEpisodesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowTemporal{priorities: map[string]int{}}
		signaller := NewSignaller(server, config.Defaults(), slog.New(slog.DiscardHandler)).WithoutSpacing().Paced()
		began := time.Now()
		require.NoError(t, signaller.Wake(t.Context(), oldEpisodes(100)))
		assert.InDelta(t, 100/pacedOldSignals, time.Since(began).Seconds(), 1)
		assert.Len(t, server.priorities, 100)
	})
}

func TestOldEpisodesAndPrometheusGiveWayToANewLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowTemporal{delay: time.Second, priorities: map[string]int{}}
		signaller := NewSignaller(server, config.Defaults(), slog.New(slog.DiscardHandler)).WithoutSpacing()
		old := oldEpisodes(100)
		oldSent := make(chan error)
		go func() { oldSent <- signaller.Wake(t.Context(), old) }()
		synctest.Wait()
		assert.Len(t, server.priorities, oldSignalsAtOnce)

		began := time.Now()
		fresh, dips, readings := episodeAt(began), follow.WorkflowID(cluster), measure.WorkflowID(cluster)
		require.NoError(t, signaller.Wake(t.Context(), []ingest.Wake{fresh, {Workflow: dips}, {Workflow: readings}}))
		assert.Equal(t, time.Second, time.Since(began), "they waited for no other signal")

		require.NoError(t, <-oldSent)
		want := map[string]int{fresh.Workflow: 0, dips: 0, readings: lowPriority.PriorityKey}
		for _, wake := range old {
			want[wake.Workflow] = lowPriority.PriorityKey
		}
		assert.Equal(t, want, server.priorities)
	})
}
