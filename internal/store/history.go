package store

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/store/document"
)

// episodeStart is the part of an episode's record that gives its place.
type episodeStart struct {
	ID    string    `json:"id"`
	Start time.Time `json:"start"`
}

// WalkEpisodes visits the episodes whose bucket ended at or after since, oldest first.
// Like each walk, it gives a page at a time, which may be empty, and stops at visit's first error.
func (s *Store) WalkEpisodes(ctx context.Context, since time.Time, visit func([]episode.Episode) error) error {
	// The index goes by the end, which is another order once the bucket has been changed.
	starts := table[episodeStart]{store: s, collection: document.Episodes}
	places, err := starts.places(ctx, document.EpisodesSince, since, []string{everything}, func(e episodeStart) (place, bool) {
		return placeOf(e.Start, "", e.ID), true
	})
	if err != nil {
		return err
	}
	return s.episodes().walkPlaces(ctx, places, func(heads []episode.Episode) error {
		episodes, err := s.assemble(ctx, heads)
		if err != nil {
			return err
		}
		return visit(episodes)
	})
}

// WalkEpisodesWithoutLosses is WalkEpisodes at only one read for each, in the order of their ends.
func (s *Store) WalkEpisodesWithoutLosses(ctx context.Context, since time.Time, visit func([]episode.Episode) error) error {
	return s.episodes().walk(ctx, document.EpisodesSince, since, everything, visit)
}

// WalkIncidents visits those that had not ended before since, in the order of their ends. It includes the withdrawn ones.
func (s *Store) WalkIncidents(ctx context.Context, since time.Time, visit func([]incident.Incident) error) error {
	return s.incidents().walk(ctx, document.IncidentsSince, since, everything, visit)
}

// WalkIncidentsByStart is WalkIncidents in the order of incident.Compare, at a second read for each that is wanted.
func (s *Store) WalkIncidentsByStart(ctx context.Context, since time.Time, wanted func(incident.Incident) bool, visit func([]incident.Incident) error) error {
	locate := func(i incident.Incident) (place, bool) { return placeOf(i.Start, "", i.ID), wanted(i) }
	places, err := s.incidents().places(ctx, document.IncidentsSince, since, []string{everything}, locate)
	if err != nil {
		return err
	}
	return s.incidents().walkPlaces(ctx, places, visit)
}

// WalkDips visits the dips of DipsSince, in the order of their Tracking.Until.
func (s *Store) WalkDips(ctx context.Context, cluster fact.Cluster, since time.Time, visit func([]dip.Dip) error) error {
	return s.dips().walk(ctx, document.DipsByCluster, since, scope(cluster), unwrappingDips(visit))
}

// WalkDipsByStart is WalkDips for several clusters, in the order of dip.Compare, at a second read for each that is wanted.
func (s *Store) WalkDipsByStart(ctx context.Context, clusters []fact.Cluster, since time.Time, wanted func(dip.Dip) bool, visit func([]dip.Dip) error) error {
	scopes := make([]string, len(clusters))
	for i, cluster := range clusters {
		scopes[i] = scope(cluster)
	}
	locate := func(stored storedDip) (place, bool) {
		d, readable := stored.unwrap()
		return placeOf(d.From, d.Cluster+"\x00"+d.QualifiedName(), d.Tracking.ID), readable && wanted(d)
	}
	places, err := s.dips().places(ctx, document.DipsByCluster, since, scopes, locate)
	if err != nil {
		return err
	}
	return s.dips().walkPlaces(ctx, places, unwrappingDips(visit))
}

func unwrappingDips(visit func([]dip.Dip) error) func([]storedDip) error {
	return func(page []storedDip) error {
		dips := make([]dip.Dip, 0, len(page))
		for _, stored := range page {
			if d, readable := stored.unwrap(); readable {
				dips = append(dips, d)
			}
		}
		return visit(dips)
	}
}
