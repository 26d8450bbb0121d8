// Package starter brings sources in: facts go to the store, and losses to workflows.
package starter

import (
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/store"
)

// Starter stores facts and signals the workflows that they concern.
type Starter struct {
	*Signaller
	projector ingest.Projector
	metrics   *metrics.Metrics
	// batchWait is how long a batch may wait for more entries, and shutdownTimeout how long those in hand may take.
	batchWait, shutdownTimeout time.Duration
}

// New returns a starter on open connections.
func New(s *store.Store, temporal client.Client, settings *config.Settings, m *metrics.Metrics, log *slog.Logger) *Starter {
	return &Starter{
		Signaller:       NewSignaller(temporal, settings, log),
		projector:       ingest.Projector{Store: s, Options: settings.IngestOptions()},
		metrics:         m,
		batchWait:       settings.WaitForBatch(),
		shutdownTimeout: settings.ShutdownTimeout.Get(),
	}
}

// Apply stores facts from a source other than a subscription, and returns once
// every workflow that they concern has been signalled. It is safe to repeat.
func (s *Starter) Apply(ctx context.Context, facts []fact.Fact) ([]ingest.Result, error) {
	results, err := s.projector.Apply(ctx, facts)
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		if result.Rejected == fact.Unstorable {
			s.metrics.Entry(metrics.Rejected, result.Rejected)
			s.log.Warn("fact rejected", "reason", result.Rejected, "error", result.Cause)
		}
	}
	return results, s.signal(ctx, results)
}

func (s *Starter) signal(ctx context.Context, results []ingest.Result) error {
	var wakes []ingest.Wake
	var placed []string
	for _, result := range results {
		wakes = append(wakes, result.Wakes...)
		placed = append(placed, result.Placed...)
		if result.FullNode != "" {
			s.log.Warn("a Node name was lost too often to keep, so its oldest recent losses are no longer worked out", "node", result.FullNode)
		}
	}
	if err := s.Wake(ctx, wakes); err != nil {
		return err
	}
	_, err := s.projector.Store.RemoveWaitingVMs(ctx, placed)
	return err
}
