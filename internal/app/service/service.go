// Package service runs the starter, the worker or both in one process.
package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/app/temporalserver"
	"github.com/nodefall/nodefall/internal/cli/doctor"
	"github.com/nodefall/nodefall/internal/source/kube"
	"github.com/nodefall/nodefall/internal/source/watch"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/starter"
	"github.com/nodefall/nodefall/worker"
)

// Service says what a process runs.
type Service struct {
	Settings *config.Settings
	Log      *slog.Logger
	// Temporal is not used if the settings name a folder for a Temporal of our own.
	Temporal client.Options
	// Starter consumes the configured subscriptions, and Worker runs the workflows.
	Starter, Worker bool
	// Watch is the cluster to follow through its API server, if any.
	Watch *kube.Client
	// PubSub replaces the client that the settings would give. Its subscriptions are not checked.
	PubSub *pubsub.Client
	// Started is called once everything is connected.
	Started func()
}

// Validate reports the settings that the chosen halves lack, or cannot work with.
func (s Service) Validate() error {
	var wrong []error
	if s.Starter && len(s.Settings.Subscriptions) == 0 {
		wrong = append(wrong, errors.New("--subscription is missing; to try nodefall without one, run: nodefall serve --dev"))
	}
	if dir, address := s.Settings.TemporalDir, s.Settings.Store; dir != "" && address.Kind() == store.SQLite && temporalserver.Owns(dir, address.Path()) {
		wrong = append(wrong, errors.New("in --temporal-dir, names that begin with \"temporal.\" are Temporal's: give --store another file"))
	}
	if s.Worker {
		_, err := s.Settings.ReportZone()
		wrong = append(wrong, err)
	}
	if s.Worker && !s.Settings.Shadow {
		if s.Settings.SlackChannel == "" {
			wrong = append(wrong, errors.New("--slack-channel is missing; to send nothing, add --shadow"))
		}
		if s.Settings.SlackToken == "" {
			wrong = append(wrong, errors.New("SLACK_BOT_TOKEN is not set; to send nothing, add --shadow"))
		}
	}
	return errors.Join(wrong...)
}

// process is a service's open connections.
type process struct {
	Service
	store    *store.Store
	temporal client.Client
	metrics  *metrics.Metrics
	health   *health
	watcher  *watch.Watcher
}

// Run serves until ctx ends. It then finishes the work in hand, for at most the shutdown timeout.
func (s Service) Run(ctx context.Context) (err error) {
	p := &process{Service: s, metrics: metrics.New()}
	if p.store, err = store.Open(ctx, s.Settings.StoreOptions()); err != nil {
		return doctor.NoStore(s.Settings, err)
	}
	defer p.store.Close()
	p.metrics.Watch(p.store, time.Now)
	p.store.CacheReads()
	p.reportUnreadable(ctx)
	// Liveness must not wait for a Temporal that is slow to start.
	if p.health, err = p.listen(); err != nil {
		return err
	}
	defer p.health.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if s.Settings.TemporalDir != "" {
		stop, err := p.superviseTemporal(ctx, fail)
		if err != nil {
			return unlessStopped(ctx, err)
		}
		defer stop()
	}
	p.Temporal.MetricsHandler = p.metrics.Temporal()
	p.Temporal.Interceptors = append(slices.Clone(p.Temporal.Interceptors), p.metrics.Activities())
	if p.temporal, err = ConnectTemporal(p.Temporal, s.Log); err != nil {
		return err
	}
	defer p.temporal.Close()
	if err := p.prepareWatcher(ctx); err != nil {
		return err
	}

	done := make(chan error, 1)
	go func() { done <- p.run(ctx) }()
	select {
	case err := <-done:
		return unlessStopped(ctx, err)
	case <-ctx.Done():
	}
	p.health.ready.Store(false)
	s.Log.Info("stopping", "within", s.Settings.ShutdownTimeout)
	select {
	case err := <-done:
		return unlessStopped(ctx, err)
	case <-time.After(s.Settings.ShutdownTimeout.Get()):
		s.Log.Warn("stopped with work in hand, which will be delivered again")
		return unlessStopped(ctx, nil)
	}
}

// unlessStopped drops the error that a request to stop has caused.
func unlessStopped(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, temporalserver.ErrGaveUp) {
		return cause
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (p *process) run(ctx context.Context) error {
	checks := doctor.Startup{
		Settings: p.Settings, Log: p.Log, Store: p.store, Temporal: p.temporal, TemporalOptions: p.Temporal,
		Delivers: p.Worker && !p.Settings.Shadow,
	}
	if p.Starter && p.PubSub == nil {
		var err error
		if p.PubSub, err = ConnectPubSub(ctx, p.Settings); err != nil {
			return doctor.NoPubSub(p.Settings, err)
		}
		defer p.PubSub.Close()
		checks.PubSub = p.PubSub
	}
	if err := checks.Await(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if p.Worker {
		workflows := worker.New(p.store, p.temporal, p.Settings, p.metrics, p.Log).InNamespace(p.namespace())
		group.Go(func() error { return workflows.Run(ctx) })
	}
	if p.Worker && !p.Settings.Shadow && p.Settings.SlackAppToken != "" {
		group.Go(func() error { return p.listenToSlack(ctx) })
	}
	if p.Starter {
		sources := starter.New(p.store, p.temporal, p.Settings, p.metrics, p.Log)
		for _, subscription := range p.Settings.Subscriptions {
			group.Go(func() error { return sources.Consume(ctx, p.PubSub.Subscriber(subscription)) })
		}
	}
	if p.watcher != nil {
		group.Go(func() error { return p.watcher.Run(ctx) })
	}
	p.health.ready.Store(true)
	p.Log.Info("running", "starter", p.Starter, "watcher", p.watcher != nil, "worker", p.Worker, "store", p.Settings.Store, "shadow", p.Settings.Shadow)
	if p.Started != nil {
		p.Started()
	}
	return group.Wait()
}
