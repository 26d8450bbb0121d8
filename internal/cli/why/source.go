package why

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/store"
)

// Options are the settings that an answer depends on.
type Options struct {
	// Cluster is the value of --cluster, and may be empty.
	Cluster          string
	Router           route.Router
	Rules            episode.Rules
	EpisodeRetention time.Duration
	// Zone is where times are read and printed. Nil stands for UTC.
	Zone *time.Location
}

// Source is what answers come from: a store, or exported files.
type Source struct {
	view    projection.View
	records records
	isLive  bool
	// damaged counts the parts of the files that could not be read.
	damaged int
	// showsDrains is set for files that hold a drain, and so were exported with the calls that show one.
	showsDrains bool
	// span and rhythms are those of the files.
	span    projection.Interval
	rhythms map[fact.Cluster]replay.Rhythm
}

// records are what was worked out from the facts. The store has them, and so has a replay.
type records interface {
	DipsOf(ctx context.Context, cluster fact.Cluster, families []dip.Family, since time.Time) ([]dip.Dip, error)
	WalkDips(ctx context.Context, cluster fact.Cluster, since time.Time, visit func([]dip.Dip) error) error
	EpisodeIDs(ctx context.Context, cluster fact.Cluster, since time.Time) ([]string, error)
	Episode(ctx context.Context, id string) (episode.Episode, bool, error)
	Incident(ctx context.Context, id string) (incident.Incident, error)
	AttachSignals(ctx context.Context, dips []dip.Dip) error
}

// FromStore answers from a live install's store.
func FromStore(s *store.Store) Source { return Source{view: s, records: s, isLive: true} }

// FromExport answers from exported logs. A meter, if there is one, reads the signals of the dips that an answer tells.
func FromExport(ctx context.Context, export *replay.Export, meter *measure.Meter) (Source, error) {
	result, err := export.Result(ctx)
	if err != nil {
		return Source{}, err
	}
	source := Source{view: export, records: newReplayed(result, meter), damaged: result.Skipped[fact.Malformed] + result.Skipped[fact.Conflict]}
	for _, e := range result.Episodes {
		source.showsDrains = source.showsDrains || slices.ContainsFunc(e.Losses, func(l episode.Loss) bool { return l.Gradual() })
	}
	source.rhythms = map[fact.Cluster]replay.Rhythm{}
	for _, c := range result.Clusters {
		source.rhythms[c.Cluster] = export.Rhythm(c.Cluster, shortestSilence)
	}
	source.span.From, source.span.To, err = export.Span(ctx)
	return source, err
}

// feeds returns those of the clusters that the options leave.
func (s Source) feeds(ctx context.Context, options Options) ([]projection.Feed, error) {
	all, err := s.view.Feeds(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(slices.Clone(all), func(f projection.Feed) bool { return f.Cluster.IsUnknown() || !options.Router.Ours(f.Cluster) })
	if options.Cluster == "" || len(all) == 0 {
		return all, nil
	}
	only, err := fact.ParseCluster(options.Cluster)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(f projection.Feed) bool { return !f.Cluster.Matches(only) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no cluster %q is known, so %w: %s", options.Cluster, projection.ErrWhichCluster, clusterNames(all))
	}
	return chosen, nil
}

// clusterNames gives full names only where short ones would not tell the clusters apart.
func clusterNames(feeds []projection.Feed) string {
	var short, full []string
	for _, feed := range feeds {
		short = append(short, feed.Cluster.Name)
		full = append(full, feed.Cluster.String())
	}
	if len(sortedOnce(short)) < len(feeds) {
		return listOf(full)
	}
	return listOf(short)
}

// replayed gives a replay's result the store's ways of reading it.
type replayed struct {
	dips      map[fact.Cluster]dip.List
	episodes  map[string]episode.Episode
	incidents map[string]incident.Incident
	meter     *measure.Meter
}

func newReplayed(result *replay.Result, meter *measure.Meter) replayed {
	r := replayed{meter: meter, dips: map[fact.Cluster]dip.List{}, episodes: map[string]episode.Episode{}, incidents: map[string]incident.Incident{}}
	for _, e := range result.Episodes {
		r.episodes[e.ID] = e
	}
	for _, i := range result.Incidents {
		r.incidents[i.ID] = i
	}
	for _, d := range result.Dips {
		if d.Outage != "" {
			d.Tracking.Incident = incidentOf(d, result.Incidents)
		}
		r.dips[d.ClusterID()] = append(r.dips[d.ClusterID()], d)
	}
	return r
}

// incidentOf is the last of the cluster's incidents to have begun by the outage's start. They are in order.
func incidentOf(outage dip.Dip, incidents []incident.Incident) string {
	begun := sort.Search(len(incidents), func(i int) bool { return incidents[i].Start.After(outage.From) })
	for _, i := range slices.Backward(incidents[:begun]) {
		if i.ClusterID() == outage.ClusterID() {
			return i.ID
		}
	}
	return ""
}

func (r replayed) DipsOf(ctx context.Context, cluster fact.Cluster, families []dip.Family, since time.Time) ([]dip.Dip, error) {
	return r.dips[cluster].DipsOf(ctx, cluster, families, since)
}

func (r replayed) WalkDips(ctx context.Context, cluster fact.Cluster, since time.Time, visit func([]dip.Dip) error) error {
	dips, err := r.dips[cluster].DipsSince(ctx, cluster, since)
	if err != nil {
		return err
	}
	return visit(dips)
}

func (r replayed) EpisodeIDs(_ context.Context, cluster fact.Cluster, since time.Time) (ids []string, _ error) {
	for id, e := range r.episodes {
		if e.ClusterID() == cluster && !e.End.Before(since) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (r replayed) Episode(_ context.Context, id string) (episode.Episode, bool, error) {
	e, found := r.episodes[id]
	return e, found, nil
}

func (r replayed) Incident(_ context.Context, id string) (incident.Incident, error) {
	return r.incidents[id], nil
}

// AttachSignals gives the meter each service's earlier dips too, which it keeps out of the usual values.
func (r replayed) AttachSignals(ctx context.Context, dips []dip.Dip) error {
	for i, d := range dips {
		course := slices.DeleteFunc(slices.Clone(r.dips[d.ClusterID()]), func(other dip.Dip) bool {
			return other.ServiceKey() != d.ServiceKey() || !other.From.Before(d.From)
		})
		course = append(course, d)
		r.meter.MeasureSince(ctx, course, d.From)
		dips[i].Signals = course[len(course)-1].Signals
	}
	return nil
}
