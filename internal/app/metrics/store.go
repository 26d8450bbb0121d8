package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	scrapeTimeout = 3 * time.Second
	// clustersAtOnce lets a fleet's scrape end in time.
	clustersAtOnce = 8
	// lostPageMemory is long enough for an alert to fire on a page that nodefall has given up.
	lostPageMemory = time.Hour
)

var (
	storeUp        = prometheus.NewDesc("nodefall_store_up", "Whether the store answered this scrape.", nil, nil)
	feedLag        = prometheus.NewDesc("nodefall_feed_lag_seconds", "Age of a cluster's newest fact or pulse.", []string{"cluster"}, nil)
	clusterTrusted = prometheus.NewDesc("nodefall_cluster_trusted", "Whether a cluster was bootstrapped and its feed has had no gap since.", []string{"cluster"}, nil)
	episodesBehind = prometheus.NewDesc("nodefall_episodes_behind", "Slack messages, of episodes, incidents and reports, that are not up to date.", nil, nil)
	pagesFailing   = prometheus.NewDesc("nodefall_pages_failing", "Pages that a receiver is failing to take, or that were missed or left open in the last hour.", []string{"receiver", "state"}, nil)
)

// Watch counts the store's reads and writes, and reports its state at each scrape.
func (m *Metrics) Watch(s *store.Store, now func() time.Time) {
	s.Wrap(func(db document.Database) document.Database { return counting{Database: db, metrics: m} })
	m.Registry.MustRegister(storeState{s, now, m})
	writable := prometheus.GaugeOpts{Name: "nodefall_store_writable", Help: "Whether this process can write to the store."}
	m.Registry.MustRegister(prometheus.NewGaugeFunc(writable, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		return oneIf(s.TestWrite(ctx) == nil)
	}))
}

type storeState struct {
	store   *store.Store
	now     func() time.Time
	metrics *Metrics
}

// scrape takes the gauges of one scrape.
type scrape chan<- prometheus.Metric

func (s scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (storeState) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{storeUp, feedLag, clusterTrusted, episodesBehind, pagesFailing, openOutages, openDips, readyPods, wantedPods} {
		descs <- desc
	}
}

func (s storeState) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	err := s.collect(ctx, out)
	scrape(out).gauge(storeUp, oneIf(err == nil))
}

// collect leaves out what it could not read, so that unknown does not pass for zero.
func (s storeState) collect(ctx context.Context, out scrape) error {
	feeds, err := s.store.Feeds(ctx)
	if err != nil {
		return err
	}
	behind, err := s.store.NeedsSending(ctx)
	if err != nil {
		return err
	}
	out.gauge(episodesBehind, float64(len(behind)))
	since := s.now().Add(-lostPageMemory)
	logs, err := s.store.PagesSince(ctx, since)
	if err != nil {
		return err
	}
	out.pages(page.Statuses(logs), since)

	var clusters errgroup.Group
	clusters.SetLimit(clustersAtOnce)
	for _, feed := range feeds {
		clusters.Go(func() error { return s.collectCluster(ctx, out, feed) })
	}
	return clusters.Wait()
}

func (s storeState) collectCluster(ctx context.Context, out scrape, feed projection.Feed) error {
	cluster := feed.Cluster.String()
	if !feed.Newest.IsZero() {
		out.gauge(feedLag, s.now().Sub(feed.Newest).Seconds(), cluster)
	}
	out.gauge(clusterTrusted, oneIf(feed.CoverageGapAt(projection.Forever) == ""), cluster)
	for _, cause := range fact.Causes {
		s.metrics.losses.WithLabelValues(cluster, string(cause)) // An increase misses a series that first appears at 1.
	}
	dips, err := s.store.DipsSince(ctx, feed.Cluster, projection.Forever)
	if err == nil {
		out.dips(cluster, dips)
	}
	return err
}

func (s scrape) pages(pages []page.Status, since time.Time) {
	counts := map[[2]string]float64{}
	for _, p := range pages {
		if p.TroubledSince(since) {
			counts[[2]string{p.Receiver, string(p.State)}]++
		}
	}
	for labels, count := range counts {
		s.gauge(pagesFailing, count, labels[:]...)
	}
}
