package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.temporal.io/sdk/client"
)

// sdkLabels are the SDK's tags that are kept. Prometheus needs one fixed set for each metric.
var sdkLabels = []string{
	"namespace", "task_queue", "operation", "workflow_type", "activity_type",
	"worker_type", "poller_type", "status_code", "failure_reason",
}

// Temporal returns a handler that puts the Temporal SDK's own metrics on the registry.
func (m *Metrics) Temporal() client.MetricsHandler {
	return sdkHandler{vectors: &sdkVectors{auto: promauto.With(m.Registry), byName: map[string]prometheus.Collector{}}}
}

type sdkVectors struct {
	auto   promauto.Factory
	mu     sync.Mutex
	byName map[string]prometheus.Collector
}

func vector[V prometheus.Collector](v *sdkVectors, name string, create func() V) V {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byName[name] == nil {
		v.byName[name] = create()
	}
	return v.byName[name].(V)
}

type sdkHandler struct {
	vectors *sdkVectors
	tags    map[string]string
}

func (h sdkHandler) WithTags(tags map[string]string) client.MetricsHandler {
	merged := maps.Collect(maps.All(h.tags))
	maps.Copy(merged, tags)
	return sdkHandler{vectors: h.vectors, tags: merged}
}

func (h sdkHandler) values() []string {
	values := make([]string, len(sdkLabels))
	for i, label := range sdkLabels {
		values[i] = h.tags[label]
	}
	return values
}

const sdkHelp = "From the Temporal SDK."

func (h sdkHandler) Counter(name string) client.MetricsCounter {
	name += "_total"
	return sdkCounter{vector(h.vectors, name, func() *prometheus.CounterVec {
		return h.vectors.auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: sdkHelp}, sdkLabels)
	}).WithLabelValues(h.values()...)}
}

func (h sdkHandler) Gauge(name string) client.MetricsGauge {
	return sdkGauge{vector(h.vectors, name, func() *prometheus.GaugeVec {
		return h.vectors.auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: sdkHelp}, sdkLabels)
	}).WithLabelValues(h.values()...)}
}

func (h sdkHandler) Timer(name string) client.MetricsTimer {
	name += "_seconds"
	return sdkTimer{vector(h.vectors, name, func() *prometheus.HistogramVec {
		return h.vectors.auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: sdkHelp}, sdkLabels)
	}).WithLabelValues(h.values()...)}
}

type sdkCounter struct{ counter prometheus.Counter }

func (c sdkCounter) Inc(n int64) { c.counter.Add(float64(n)) }

type sdkGauge struct{ gauge prometheus.Gauge }

func (g sdkGauge) Update(value float64) { g.gauge.Set(value) }

type sdkTimer struct{ observer prometheus.Observer }

func (t sdkTimer) Record(d time.Duration) { t.observer.Observe(d.Seconds()) }
