package report

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// Options are the flags, the settings and the time that a report depends on.
type Options struct {
	// Since and Until may be empty. Until takes in the whole day, minute or second that it names.
	Since, Until timetext.Bound
	Filter       Filter
	// Cluster is the value of --cluster, and may be empty.
	Cluster string
	// Only narrows a report from the store to some clusters. It may be nil.
	Only func(fact.Cluster) bool

	Router             route.Router
	Rules              dip.Rules
	PriorityNamespaces []string
	Prices             Prices
	PulseGap           time.Duration
	EpisodeRetention   timetext.Duration
	// Meter is nil if no Prometheus is set.
	Meter *measure.Meter
	// Now is in the zone in which times are read and printed.
	Now time.Time
}

func (o Options) isPriority(namespace string) bool {
	return dip.MatchNamespace(o.PriorityNamespaces, namespace) >= 0
}

// coversStored is for the store only. With files, --cluster names a cluster and picks none.
func (o Options) coversStored(cluster fact.Cluster) bool {
	if !o.Router.Owns(cluster) || o.Only != nil && !o.Only(cluster) {
		return false
	}
	only, err := fact.ParseCluster(o.Cluster)
	return err != nil || cluster.Matches(only)
}

func (o Options) ownFeeds(ctx context.Context, view projection.View) ([]projection.Feed, error) {
	feeds, err := view.Feeds(ctx)
	return slices.DeleteFunc(slices.Clone(feeds), func(f projection.Feed) bool { return f.Newest.IsZero() || !o.Router.Ours(f.Cluster) }), err
}
