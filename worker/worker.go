// Package worker registers and runs nodefall's workflows and activities.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/unfinished"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/paging"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/starter"
	"github.com/nodefall/nodefall/workflows"
)

// concurrentActivities bounds the episodes that are in memory at once.
const concurrentActivities = 64

// Worker runs workflows and activities, and the maintenance that goes by the clock.
type Worker struct {
	temporal   client.Client
	activities *activities.Activities
	signaller  *starter.Signaller
	unfinished unfinished.Finder
	log        *slog.Logger

	namespace, taskQueue          string
	router                        route.Router
	silenceAfter, shutdownTimeout time.Duration
	clusterWait                   time.Duration

	// reportSchedule is zero if no report is wanted.
	reportSchedule activities.ReportSchedule
	channels       []string
}

// New returns a worker on open connections.
func New(s *store.Store, temporal client.Client, settings *config.Settings, m *metrics.Metrics, log *slog.Logger) *Worker {
	slackClient := slack.New(settings.SlackOptions())
	slackClient.Observe = m.SlackCall
	signaller := starter.NewSignaller(temporal, settings, log).WithoutSpacing()
	for _, kind := range unfinished.Kinds {
		m.RebuiltWorkflows.WithLabelValues(string(kind)) // An alert on an increase misses a series that first appears at 1.
	}
	return &Worker{
		temporal:  temporal,
		signaller: signaller,
		unfinished: unfinished.Finder{
			Store: s, Options: settings.IngestOptions(),
			Grace: settings.Grace.Get(), QuietPeriod: settings.QuietPeriod.Get(), ClusterWait: settings.ClusterWait.Get(),
		},
		namespace:       client.DefaultNamespace,
		log:             log,
		taskQueue:       settings.TaskQueue,
		router:          settings.Router(),
		silenceAfter:    settings.SilenceAfter.Get(),
		clusterWait:     settings.ClusterWait.Get(),
		shutdownTimeout: settings.ShutdownTimeout.Get(),
		reportSchedule:  reportScheduleOf(settings),
		channels:        settings.Channels(),
		activities: &activities.Activities{
			Store:       s,
			Projector:   ingest.Projector{Store: s, Options: settings.IngestOptions()},
			Rules:       settings.Rules(),
			QuietPeriod: settings.QuietPeriod.Get(),
			Policy:      settings.AlarmPolicy(),
			Renderer:    settings.Renderer(),
			Sender:      &delivery.Sender{Options: settings.DeliveryOptions(), Store: s, Slack: slackClient, Log: log, FirstPost: m.FirstPost.Observe},
			Meter:       settings.Meter(log),
			Pager:       paging.Sender{Store: s, Receivers: settings.OpenReceivers(), Renderer: settings.Renderer(), Now: time.Now, Log: log, Observe: m.ReceiverCall},
			Now:         time.Now,
			Metrics:     m,
			Log:         log,
			Wake:        signaller.Wake,

			Installation:  installationOf(settings),
			ReportOptions: settings.ReportOptions(),
		},
	}
}

// InNamespace names the client's namespace, if that is not the default one. Call it before Run.
func (w *Worker) InNamespace(namespace string) *Worker {
	w.namespace = namespace
	return w
}

// isOurs includes the losses of no known cluster in our clusters' projects.
func (w *Worker) isOurs(cluster fact.Cluster) bool { return w.router.Owns(cluster) }

// RegisterWorkflows registers every workflow, with a worker or with a replayer of saved histories.
func RegisterWorkflows(registry interface{ RegisterWorkflow(any) }) {
	registry.RegisterWorkflow(workflows.Episode)
	registry.RegisterWorkflow(workflows.Dips)
	registry.RegisterWorkflow(workflows.Incident)
	registry.RegisterWorkflow(workflows.Signals)
	registry.RegisterWorkflow(workflows.Resolve)
	registry.RegisterWorkflow(workflows.Silence)
	registry.RegisterWorkflow(workflows.Report)
	registry.RegisterWorkflow(workflows.PostReport)
}

// Run works until ctx ends, and then lets the activities in hand finish.
func (w *Worker) Run(ctx context.Context) error {
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	poller, err := w.startPolling(ctx, fail)
	if err != nil {
		return fmt.Errorf("start the worker: %w", err)
	}
	var maintenance sync.WaitGroup
	maintenance.Go(func() { w.runMaintenance(running) })
	maintenance.Go(func() { w.keepRebuilding(running) })
	maintenance.Go(func() { w.keepSweepingVMs(running) })
	maintenance.Go(func() { w.keepExpiringLeftovers(running) })
	maintenance.Go(func() { w.keepDailyTotals(running) })
	maintenance.Go(func() { w.keepReportSchedule(running) })
	maintenance.Wait()
	poller.Stop()
	if ctx.Err() == nil {
		return context.Cause(running)
	}
	return nil
}

// startPolling waits for a Temporal that has gone down since the start-up checks. The SDK's worker can be started only once.
func (w *Worker) startPolling(ctx context.Context, fail func(error)) (worker.Worker, error) {
	return backoff.Retry(ctx, func() (worker.Worker, error) {
		poller := worker.New(w.temporal, w.taskQueue, worker.Options{
			WorkerStopTimeout:                       w.shutdownTimeout,
			MaxConcurrentActivityExecutionSize:      concurrentActivities,
			MaxConcurrentLocalActivityExecutionSize: concurrentActivities,
			OnFatalError:                            fail,
		})
		RegisterWorkflows(poller)
		poller.RegisterActivity(w.activities)
		err := poller.Start()
		if err == nil {
			return poller, nil
		}
		poller.Stop()
		if !isTemporalDown(err) {
			return nil, backoff.Permanent(err)
		}
		w.log.Warn("waiting for Temporal, to start the worker", "cause", err)
		return nil, err
	}, backoff.WithMaxElapsedTime(0), backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)))
}

func isTemporalDown(err error) bool {
	_, isUnavailable := errors.AsType[*serviceerror.Unavailable](err)
	_, isSlow := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return isUnavailable || isSlow || errors.Is(err, context.DeadlineExceeded)
}
