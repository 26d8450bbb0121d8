package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/store/document"
)

// ErrNoIncident ends the error for an ID that matches no incident.
var ErrNoIncident = errors.New("`nodefall incidents` lists them")

func (s *Store) incidents() table[incident.Incident] {
	return table[incident.Incident]{s, document.Incidents, func(i *incident.Incident) document.Document {
		return document.Document{
			Fields: document.Fields{document.Scope: everything, document.Name: i.ShortID},
			Until:  i.Span().To, Expires: s.expiry(i.Span().To, s.options.EpisodeRetention),
		}
	}}
}

// Incidents returns those that had not ended before since, oldest first. It includes the withdrawn ones.
func (s *Store) Incidents(ctx context.Context, since time.Time) ([]incident.Incident, error) {
	found, err := s.incidents().find(ctx, document.IncidentsSince, since, everything)
	slices.SortFunc(found, incident.Compare)
	return found, err
}

// Incident returns the incident with a full or short ID, or the start of one. Only the last reads other incidents.
// If there is none, the error wraps ErrNoIncident. If there are several, it is an AmbiguousIDError.
func (s *Store) Incident(ctx context.Context, id string) (incident.Incident, error) {
	var ids []string
	var found incident.Incident
	err := s.incidents().search(ctx, id, document.IncidentsByName, document.IncidentsSince, func(i incident.Incident) {
		if !mayName(id, i.ID) {
			return
		}
		ids = append(ids, i.ID)
		if found.ID != id {
			found = i
		}
	})
	if err != nil {
		return incident.Incident{}, err
	}
	full, err := MatchID(id, ids)
	if err != nil {
		return incident.Incident{}, err
	}
	if full == "" {
		return incident.Incident{}, fmt.Errorf("no incident %q is stored; %w", id, ErrNoIncident)
	}
	return found, nil
}

// SaveIncident writes an incident.
func (s *Store) SaveIncident(ctx context.Context, guard Guard, i incident.Incident) error {
	err := s.transact(ctx, s.check(guard), s.incidents().edit([]string{i.ID}, func(_ string, stored *incident.Incident) bool {
		*stored = i
		return true
	}))
	if err != nil {
		return fmt.Errorf("save %s: %w", i.ID, err)
	}
	return nil
}
