// Package metrics holds nodefall's Prometheus metrics. Their names are part of the outward contract.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/store/document"
)

// Outcome is what became of a log entry.
type Outcome string

// The outcomes of an entry. All but Retried are acknowledged.
const (
	Applied   Outcome = "applied"
	Duplicate Outcome = "duplicate"
	Waiting   Outcome = "waiting" // a lost VM whose cluster is not known yet
	Ignored   Outcome = "ignored"
	Rejected  Outcome = "rejected"
	Retried   Outcome = "retried"
)

// Metrics is one process's metrics.
type Metrics struct {
	Registry *prometheus.Registry

	entries     *prometheus.CounterVec
	Truncated   *prometheus.CounterVec
	SkippedVMs  *prometheus.CounterVec
	FirstPost   prometheus.Histogram
	SlackCalls  *prometheus.CounterVec
	SlackErrors *prometheus.CounterVec
	Reads       *prometheus.CounterVec
	Writes      *prometheus.CounterVec

	TemporalRestarts prometheus.Counter
	RebuiltWorkflows *prometheus.CounterVec

	losses                        *prometheus.CounterVec
	receiverCalls, receiverErrors *prometheus.CounterVec
	unreadable, failingAttempts   *prometheus.CounterVec
	socket                        *prometheus.GaugeVec
}

// New registers the metrics on a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		Registry:         registry,
		entries:          counter("nodefall_entries_total", "Log entries received, by outcome and reason.", "outcome", "reason"),
		Truncated:        counter("nodefall_truncated_entries_total", "Log entries that came without their bodies, or as parts of a split entry.", "split"),
		SkippedVMs:       counter("nodefall_skipped_vms_total", "Lost VMs that waited for a cluster and went to no episode.", "reason"),
		SlackCalls:       counter("nodefall_slack_calls_total", "Calls to Slack, by method.", "method"),
		SlackErrors:      counter("nodefall_slack_errors_total", "Failed calls to Slack, by method and error code.", "method", "code"),
		Reads:            counter("nodefall_store_reads_total", "Documents read, counted as Firestore bills them.", "collection"),
		Writes:           counter("nodefall_store_writes_total", "Documents written.", "collection"),
		losses:           counter("nodefall_losses_total", "Nodes lost, by the cause that was first known.", "cluster", "cause"),
		receiverCalls:    counter("nodefall_receiver_calls_total", "Calls to a receiver of pages.", "receiver"),
		receiverErrors:   counter("nodefall_receiver_errors_total", "Failed calls to a receiver of pages.", "receiver", "failure"),
		unreadable:       counter("nodefall_unreadable_records_total", "Reads of a stored record that is damaged.", "collection"),
		failingAttempts:  counter("nodefall_failing_activity_attempts_total", "Attempts of an activity that has already failed three times.", "activity"),
		RebuiltWorkflows: counter("nodefall_rebuilt_workflows_total", "Workflows that Temporal had lost, and that were started again from the store.", "workflow"),
		TemporalRestarts: auto.NewCounter(prometheus.CounterOpts{Name: "nodefall_temporal_restarts_total", Help: "Times that the Temporal server of temporal-dir failed and was started again."}),
		// With no labels, it has no series until a socket is asked for.
		socket: auto.NewGaugeVec(prometheus.GaugeOpts{Name: "nodefall_slack_socket_connected", Help: "Whether this process can receive clicks and commands from Slack."}, nil),
		FirstPost: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "nodefall_first_post_seconds", Help: "Time from an episode's first loss to its Slack message.",
			Buckets: []float64{0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900},
		}),
	}
	// An alert on an increase misses a series that first appears at 1.
	m.entries.WithLabelValues(string(Applied), "")
	for _, reason := range []fact.Reason{fact.Malformed, fact.Conflict, fact.NotOurCluster, fact.OtherSource, fact.Unstorable} {
		m.entries.WithLabelValues(string(Rejected), string(reason))
	}
	for _, collection := range document.Collections {
		m.unreadable.WithLabelValues(string(collection))
	}
	return m
}

// UnreadableRecord counts one read of a damaged record.
func (m *Metrics) UnreadableRecord(collection document.Collection) {
	m.unreadable.WithLabelValues(string(collection)).Inc()
}

// SlackCall counts one call to Slack. The failure is nil if it went well.
func (m *Metrics) SlackCall(method slack.Method, failure *slack.Failure) {
	m.SlackCalls.WithLabelValues(string(method)).Inc()
	if failure != nil {
		m.SlackErrors.WithLabelValues(string(method), failure.Code).Inc()
	}
}

// ReceiverCall counts one call to a receiver. The failure is empty if it went well.
func (m *Metrics) ReceiverCall(receiver string, failure page.Failure) {
	m.receiverCalls.WithLabelValues(receiver).Inc()
	if failure != "" {
		m.receiverErrors.WithLabelValues(receiver, string(failure)).Inc()
	}
}

// Socket notes whether Slack's socket is open.
func (m *Metrics) Socket(connected bool) { m.socket.WithLabelValues().Set(oneIf(connected)) }

// Loss counts one lost Node.
func (m *Metrics) Loss(cluster fact.Cluster, cause fact.Cause) {
	m.losses.WithLabelValues(cluster.String(), string(cause)).Inc()
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Entry counts one log entry.
func (m *Metrics) Entry(outcome Outcome, reason fact.Reason) {
	m.entries.WithLabelValues(string(outcome), string(reason)).Inc()
}
