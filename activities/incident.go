package activities

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/notify/announce"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/paging"
	"github.com/nodefall/nodefall/internal/store"
)

// IncidentSummary is what a workflow knows of its incident.
type IncidentSummary struct {
	Start time.Time `json:"start,omitzero"`
	// End is empty while an outage lasts.
	End      time.Time `json:"end,omitzero"`
	Services int       `json:"services"`
	// Out counts the services whose outage lasts.
	Out          int        `json:"out"`
	WorstService string     `json:"worstService,omitempty"`
	Outage       dip.Outage `json:"outage,omitempty"`
	MergedInto   string     `json:"mergedInto,omitempty"`
	// FeedBehind is set while nobody is notified because the feed is behind.
	FeedBehind bool      `json:"feedBehind,omitempty"`
	RemindAt   time.Time `json:"remindAt,omitzero"`
	// MutedUntil is when the first mute of an outage expires.
	MutedUntil time.Time `json:"mutedUntil,omitzero"`
}

// RenderedIncident is an incident, and what is left to do about its message in each channel and its pages at each receiver.
type RenderedIncident struct {
	IncidentSummary
	Messages []IncidentMessage `json:"messages"`
	Pages    []paging.Due      `json:"pages,omitempty"`
}

// IncidentMessage is one of those messages.
type IncidentMessage struct {
	// ID is the outbox entry's.
	ID   string        `json:"id"`
	Plan delivery.Plan `json:"plan"`
}

// RenderIncident decides who must be notified and paged of the stored incident, words its messages, and saves the drafts.
// It reads no Pod or Node, and calls neither Slack nor a receiver.
func (a *Activities) RenderIncident(ctx context.Context, id string) (RenderedIncident, error) {
	defer heartbeat(ctx)()
	guard, err := a.guard(ctx, id)
	if err != nil {
		return RenderedIncident{}, err
	}
	announcer := announce.Announcer{Store: a.Store, Policy: a.Policy, Renderer: a.Renderer, Shadow: a.Sender.Shadow, Now: a.Now, Log: a.Log}
	announcer.AttachSignals = a.attachSignals
	result, err := announcer.Announce(ctx, guard, id)
	if unreadable, ok := errors.AsType[*store.UnreadableDipsError](err); ok {
		return RenderedIncident{}, a.askForDips(ctx, id, unreadable.Dips)
	}
	if errors.Is(err, store.ErrNoIncident) || errors.Is(err, announce.ErrRegrouping) {
		return RenderedIncident{}, nil
	}
	if err != nil {
		return RenderedIncident{}, err
	}
	rendered := RenderedIncident{IncidentSummary: summarizeIncident(result), Pages: result.Pages}
	for _, entry := range result.Entries {
		rendered.Messages = append(rendered.Messages, IncidentMessage{ID: entry.ID, Plan: a.Sender.Plan(&entry)})
	}

	cluster := result.ClusterID()
	followed, err := a.Store.FollowedCluster(ctx, cluster)
	if err != nil {
		return RenderedIncident{}, err
	}
	var wakeAt time.Time
	if result.FeedBehind {
		wakeAt = follow.CaughtUpAt(a.Now().UTC(), a.Rules.PulseGap)
	}
	return rendered, a.waitForFeed(ctx, followed, cluster, id, wakeAt)
}

// askForDips has an incident's unreadable dips worked out again, which wakes it.
func (a *Activities) askForDips(ctx context.Context, id string, unreadable []dip.Tracking) error {
	cluster, _ := incident.ClusterOf(id) // It is stored.
	var wakes []ingest.Wake
	for _, d := range unreadable {
		wakes = append(wakes, ingest.Wake{Workflow: follow.WorkflowID(cluster), News: follow.NewsOfUnreadable(d, a.Now())})
	}
	return a.Wake(ctx, wakes)
}

func summarizeIncident(result announce.Result) IncidentSummary {
	i := result.Incident
	summary := IncidentSummary{
		Start: i.Start, End: i.End, Services: len(i.Services) + i.ServicesOmitted, Outage: i.Outage, MergedInto: i.MergedInto,
		FeedBehind: result.FeedBehind, RemindAt: result.RemindAt, MutedUntil: result.MutedUntil,
	}
	for _, d := range result.Outages {
		if d.Open() {
			summary.Out++
		}
	}
	if len(result.Outages) > 0 {
		summary.WorstService = new(slices.MinFunc(result.Outages, dip.CompareWorst)).QualifiedName()
	}
	return summary
}

// RecorrelateIncident has all the dips since an incident's start worked out again.
func (a *Activities) RecorrelateIncident(ctx context.Context, id string) (struct{}, error) {
	defer heartbeat(ctx)()
	i, err := a.Store.Incident(ctx, id)
	if errors.Is(err, store.ErrNoIncident) {
		return struct{}{}, nil
	}
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, a.Wake(ctx, []ingest.Wake{{Workflow: follow.WorkflowID(i.ClusterID()), News: follow.News{All: true, Since: i.Start}}})
}

// WakeEpisodesOf lets the episodes of an incident link to its message.
func (a *Activities) WakeEpisodesOf(ctx context.Context, incident string) (int, error) {
	defer heartbeat(ctx)()
	outages, err := a.Store.OutagesOf(ctx, incident)
	if err != nil {
		return 0, err
	}
	episodes := map[string]bool{}
	for _, d := range outages {
		for _, id := range d.Episodes {
			episodes[id] = true
		}
	}
	return len(episodes), a.wakeAll(ctx, slices.Collect(maps.Keys(episodes)))
}

// WakeIncidentsOf lets the incidents of an episode link to its message.
func (a *Activities) WakeIncidentsOf(ctx context.Context, episode string) (int, error) {
	defer heartbeat(ctx)()
	incidents, err := a.incidentsOf(ctx, episode)
	if err != nil {
		return 0, err
	}
	return len(incidents), a.wakeAll(ctx, incidents)
}

// incidentsOf returns the IDs of the incidents that have an outage in which the episode had a part.
func (a *Activities) incidentsOf(ctx context.Context, episode string) ([]string, error) {
	id, err := projection.ParseEpisodeID(episode)
	if err != nil {
		return nil, err
	}
	outages, err := a.Store.OutagesSince(ctx, id.Cluster, id.Start.Add(-a.Rules.Reach()))
	return dip.IncidentsOf(outages, episode), err
}
