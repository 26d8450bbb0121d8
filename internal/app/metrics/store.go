package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

const scrapeTimeout = 3 * time.Second

var (
	storeUp        = prometheus.NewDesc("nodefall_store_up", "Whether the store answered this scrape.", nil, nil)
	feedLag        = prometheus.NewDesc("nodefall_feed_lag_seconds", "Age of a cluster's newest fact or pulse.", []string{"cluster"}, nil)
	clusterTrusted = prometheus.NewDesc("nodefall_cluster_trusted", "Whether a cluster was bootstrapped and its feed has had no gap since.", []string{"cluster"}, nil)
	episodesBehind = prometheus.NewDesc("nodefall_episodes_behind", "Slack messages, of episodes and incidents, that are not up to date.", nil, nil)
)

// Watch counts the store's reads and writes, and reports its state at each scrape.
func (m *Metrics) Watch(s *store.Store, now func() time.Time) {
	s.Wrap(func(db document.Database) document.Database { return counting{Database: db, metrics: m} })
	m.Registry.MustRegister(storeState{s, now})
}

type storeState struct {
	store *store.Store
	now   func() time.Time
}

func (storeState) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{storeUp, feedLag, clusterTrusted, episodesBehind} {
		descs <- desc
	}
}

func (s storeState) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	feeds, feedsErr := s.store.Feeds(ctx)
	behind, behindErr := s.store.NeedsSending(ctx)
	if feedsErr != nil || behindErr != nil {
		gauge(storeUp, 0)
		return
	}
	gauge(storeUp, 1)
	gauge(episodesBehind, float64(len(behind)))
	for _, feed := range feeds {
		if !feed.Newest.IsZero() {
			gauge(feedLag, s.now().Sub(feed.Newest).Seconds(), feed.Cluster.String())
		}
		trusted := 0.0
		if feed.CoverageGapAt(projection.Forever) == "" {
			trusted = 1
		}
		gauge(clusterTrusted, trusted, feed.Cluster.String())
	}
}

// counting bills a read for each key asked for, and at least one for a query.
type counting struct {
	document.Database
	metrics *Metrics
}

func (c counting) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	c.metrics.Reads.WithLabelValues(string(collection)).Add(float64(len(keys)))
	return c.Database.Get(ctx, collection, keys)
}

func (c counting) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	docs, err := c.Database.Find(ctx, query)
	queries := (len(query.Values) + document.ValuesPerQuery - 1) / document.ValuesPerQuery
	c.metrics.Reads.WithLabelValues(string(query.Index.Collection)).Add(float64(max(len(docs), queries)))
	return docs, err
}

func (c counting) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	return c.Database.Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		changed, err := change(found)
		reads, writes := map[document.Collection]float64{}, map[document.Collection]float64{}
		for _, ref := range refs {
			reads[ref.Collection]++
		}
		for _, doc := range changed {
			writes[doc.Collection]++
		}
		for collection := range reads {
			c.metrics.Reads.WithLabelValues(string(collection)).Add(reads[collection])
			c.metrics.Writes.WithLabelValues(string(collection)).Add(writes[collection])
		}
		return changed, err
	})
}
