package announce

import (
	"context"
	"errors"
	"slices"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// ErrRegrouping means that an incident's outages are being moved. Its workflow is woken when that is done.
var ErrRegrouping = errors.New("the incident is being regrouped")

// stored is all that the store holds of an incident.
type stored struct {
	incident.Group
	feed     projection.Feed
	entries  []outbox.Entry
	response alarm.Response
	// linked holds, by ID, the delivery records of its episodes and of related incidents.
	linked map[string]outbox.Entry
}

func (a Announcer) read(ctx context.Context, id string) (_ *stored, err error) {
	s := &stored{}
	if s.Incident, err = a.Store.Incident(ctx, id); err != nil {
		return nil, err
	}
	if s.feed, err = a.Store.Feed(ctx, s.ClusterID()); err != nil {
		return nil, err
	}
	if s.Outages, err = a.Store.WithWholeDips().OutagesOf(ctx, id); err != nil {
		return nil, err
	}
	if len(s.Outages) == 0 && !s.Withdrawn() {
		return nil, ErrRegrouping
	}
	if a.AttachSignals != nil {
		a.AttachSignals(ctx, s.Outages)
	}
	if s.entries, err = a.Store.OutboxOfIncidents(ctx, id); err != nil {
		return nil, err
	}
	if s.response, err = a.Store.Response(ctx, s.Incident, a.Now()); err != nil {
		return nil, err
	}
	if s.linked, err = a.Store.Outbox(ctx, s.Episodes...); err != nil {
		return nil, err
	}
	others := slices.Clone(s.Related)
	if s.MergedInto != "" {
		others = append(others, s.MergedInto)
	}
	entries, err := a.Store.OutboxOfIncidents(ctx, others...)
	for _, entry := range entries {
		s.linked[entry.ID] = entry
	}
	return s, err
}

// permalinks gives the episodes' messages, and that of the incident that this one was merged into.
func (s *stored) permalinks(route string) map[string]string {
	links := map[string]string{}
	for _, id := range s.Episodes {
		links[id] = new(s.linked[id]).Permalink()
	}
	if s.MergedInto != "" {
		links[s.MergedInto] = new(s.linked[outbox.IncidentEntryID(s.MergedInto, route)]).Permalink()
	}
	return links
}
