package service

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/nodefall/nodefall/internal/store/document"
)

const probeTimeout = 3 * time.Second

// health serves /healthz, /readyz and /metrics.
type health struct {
	ready  atomic.Bool
	server http.Server
}

func (p *process) listen() (*health, error) {
	h := &health{}
	if p.Settings.Listen == "" {
		return h, nil
	}
	listener, err := net.Listen("tcp", p.Settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.Registry, promhttp.HandlerOpts{}))
	// Liveness ignores dependencies, since a restart would mend none of them.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !h.ready.Load() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
		} else if p.watcher != nil && !p.watcher.Watching() {
			http.Error(w, "not watching the cluster", http.StatusServiceUnavailable)
		} else if err := p.probe(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	h.server.Handler, h.server.ReadHeaderTimeout = mux, probeTimeout
	p.Log.Info("listening", "address", listener.Addr().String())
	go h.server.Serve(listener) //nolint:errcheck // It returns only when it is closed.
	return h, nil
}

func (h *health) close() { _ = h.server.Close() }

// probe asks whether Temporal is up, and the store can be read and written. Slack is left out: facts
// must be taken in while it is down.
func (p *process) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// Temporal Cloud refuses gRPC's health check to a namespace's API key.
	namespace := &workflowservice.DescribeNamespaceRequest{Namespace: p.namespace()}
	if _, err := p.temporal.WorkflowService().DescribeNamespace(ctx, namespace); err != nil {
		return fmt.Errorf("reach Temporal: %w", err)
	}
	if err := p.store.Probe(ctx, document.AllFeeds); err != nil {
		return fmt.Errorf("reach the store: %w", err)
	}
	if err := p.store.TestWrite(ctx); err != nil {
		return fmt.Errorf("write to the store: %w", err)
	}
	return nil
}
