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

// slowTemporal takes a second over each signal, and notes the priority of each workflow.
type slowTemporal struct {
	client.Client
	mu         sync.Mutex
	priorities map[string]int
}

func (s *slowTemporal) SignalWithStartWorkflow(_ context.Context, id, _ string, _ any, options client.StartWorkflowOptions, _ any, _ ...any) (client.WorkflowRun, error) {
	s.mu.Lock()
	s.priorities[id] = options.Priority.PriorityKey
	s.mu.Unlock()
	time.Sleep(time.Second)
	return nil, nil
}

func TestOldEpisodesAndPrometheusGiveWayToANewLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowTemporal{priorities: map[string]int{}}
		signaller := NewSignaller(server, config.Defaults(), slog.New(slog.DiscardHandler)).WithoutSpacing()
		cluster := fact.Cluster{Project: "acme", Location: "europe-west1", Name: "prod"}
		episodeAt := func(at time.Time) ingest.Wake {
			return ingest.Wake{Workflow: projection.EpisodeOf(cluster, fact.Loss{At: at, Zone: "europe-west1-b"}, 10*time.Minute).String()}
		}
		var old []ingest.Wake
		for n := range 100 {
			old = append(old, episodeAt(time.Now().Add(-time.Duration(n+2)*time.Hour)))
		}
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
