package timeline

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// Reader answers questions about a store's incidents.
type Reader struct {
	Store *store.Store
	// Renderer also gives the zone of the times in text, Markdown and HTML.
	Renderer message.Renderer
	// PulseGap and Now tell whether a feed is behind.
	PulseGap time.Duration
	Now      time.Time
}

// Query picks the incidents of a listing.
type Query struct {
	// Cluster is the value of --cluster, and may be empty.
	Cluster string
	timetext.Window
}

func (q Query) covers(cluster fact.Cluster) bool {
	only, err := fact.ParseCluster(q.Cluster)
	return err != nil || cluster.Matches(only)
}

// storedIncident is all that is read of one incident.
type storedIncident struct {
	incident.Group
	entries  []outbox.Entry
	onCall   OnCall
	headline string
	zone     *time.Location
	// asOf is how far the feed has got. It and feedBehind are only set while an outage lasts.
	asOf       time.Time
	feedBehind bool
}

// Tell returns the story of the incident with a full or short ID, or the start of one.
func (r Reader) Tell(ctx context.Context, id string) (*Story, error) {
	found, err := r.Store.Incident(ctx, id)
	if err != nil {
		return nil, err
	}
	pages, err := r.pagesSince(ctx, found.Start)
	if err != nil {
		return nil, err
	}
	incidents, err := r.read(ctx, []incident.Incident{found}, pages)
	if err != nil {
		return nil, err
	}
	i := incidents[0]
	return &Story{Records: i.records(), Timeline: i.events(), incident: i}, nil
}

func (r Reader) read(ctx context.Context, found []incident.Incident, pages pagesByIncident) ([]storedIncident, error) {
	incidents := make([]storedIncident, len(found))
	ids := make([]string, len(found))
	byID := map[string]*storedIncident{}
	for n, i := range found {
		incidents[n].Incident = i
		incidents[n].zone = r.Renderer.TextZone
		ids[n] = i.ID
		byID[i.ID] = &incidents[n]
	}
	outages, err := r.Store.OutagesOf(ctx, ids...)
	if err != nil {
		return nil, err
	}
	if err := r.Store.AttachSignals(ctx, outages); err != nil {
		return nil, err
	}
	for _, d := range outages {
		i := byID[d.Tracking.Incident]
		i.Outages = append(i.Outages, d)
	}
	entries, err := r.Store.OutboxOfIncidents(ctx, ids...)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		i := byID[entry.Incident]
		i.entries = append(i.entries, entry)
	}
	for n := range incidents {
		if err := r.catchUp(ctx, &incidents[n]); err != nil {
			return nil, err
		}
		incidents[n].headline = r.headline(incidents[n])
	}
	return incidents, r.readOnCall(ctx, incidents, pages)
}

// catchUp brings the outages that last up to their feed, since a dip is only stored when it changes.
func (r Reader) catchUp(ctx context.Context, i *storedIncident) error {
	if !slices.ContainsFunc(i.Outages, isOpen) {
		return nil
	}
	feed, err := r.Store.Feed(ctx, i.ClusterID())
	if err != nil {
		return err
	}
	for n := range i.Outages {
		i.Outages[n].CatchUp(&feed)
	}
	i.asOf = dip.EventTime(&feed, r.Now)
	i.feedBehind = feed.IsBehind(r.Now, r.PulseGap)
	return nil
}

func isOpen(d dip.Dip) bool { return d.Open() }

func (r Reader) headline(i storedIncident) string {
	if len(i.Outages) == 0 && !i.Withdrawn() {
		return i.Cluster + ": its outages have expired, or are being moved to another incident"
	}
	news := message.IncidentNews{Incident: i.Incident, Outages: i.Outages}
	if i.feedBehind {
		news.FeedBehindAt = i.asOf
	}
	return r.Renderer.IncidentHeadline(news)
}
