// Package activities holds the I/O that nodefall's workflows ask for. Inputs and
// results are IDs and counts; Pod lists stay in the store.
package activities

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/paging"
	"github.com/nodefall/nodefall/internal/store"
)

// Activities holds what the activities depend on. Each exported method is one.
type Activities struct {
	Store       *store.Store
	Projector   ingest.Projector
	Rules       episode.Rules
	QuietPeriod time.Duration
	Policy      alarm.Policy
	Renderer    message.Renderer
	Sender      *delivery.Sender
	Pager       paging.Sender
	Now         func() time.Time
	Metrics     *metrics.Metrics
	Log         *slog.Logger
	// Meter is nil if no Prometheus is set.
	Meter *measure.Meter
	// ReportOptions lack the window and the clusters, which each report sets.
	ReportOptions report.Options
	// Installation tells our reports from those of another nodefall.
	Installation string
	// Wake signals other workflows.
	Wake func(context.Context, []ingest.Wake) error

	// readings counts the calls of ReadSignals that are under way.
	readings atomic.Int32
}

// heartbeat lets Temporal notice a killed worker in seconds, however long the work may take.
func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}
