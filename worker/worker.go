// Package worker registers and runs nodefall's workflows and activities.
package worker

import (
	"context"
	"fmt"
	"log/slog"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/starter"
	"github.com/nodefall/nodefall/workflows"
)

// concurrentActivities bounds the episodes that are in memory at once.
const concurrentActivities = 64

// Worker runs workflows and activities, and the maintenance that goes by the clock.
type Worker struct {
	temporal client.Client
	deps     *activities.Activities
}

// New returns a worker on open connections.
func New(s *store.Store, temporal client.Client, settings *config.Settings, m *metrics.Metrics, log *slog.Logger) *Worker {
	return &Worker{temporal: temporal, deps: &activities.Activities{
		Settings: settings, Store: s, Metrics: m, Log: log,
		Courier: delivery.New(s, settings, m, log),
		Wake:    starter.NewSignaller(temporal, settings, log).Wake,
	}}
}

// RegisterWorkflows registers every workflow, with a worker or with a replayer of saved histories.
func RegisterWorkflows(registry interface{ RegisterWorkflow(any) }) {
	registry.RegisterWorkflow(workflows.Episode)
	registry.RegisterWorkflow(workflows.Resolve)
	registry.RegisterWorkflow(workflows.Silence)
}

// Run works until ctx ends, and then lets the activities in hand finish.
func (w *Worker) Run(ctx context.Context) error {
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	poller := worker.New(w.temporal, w.deps.Settings.TaskQueue, worker.Options{
		WorkerStopTimeout:                  w.deps.Settings.ShutdownTimeout.Get(),
		MaxConcurrentActivityExecutionSize: concurrentActivities,
		OnFatalError:                       fail,
	})
	RegisterWorkflows(poller)
	poller.RegisterActivity(w.deps)
	if err := poller.Start(); err != nil {
		return fmt.Errorf("start the worker: %w", err)
	}
	w.runMaintenance(running)
	poller.Stop()
	if ctx.Err() == nil {
		return context.Cause(running)
	}
	return nil
}
