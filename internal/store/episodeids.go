package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// ErrNoEpisode ends the error for an ID that matches nothing.
var ErrNoEpisode = errors.New("`nodefall episodes` lists them")

// FullID turns a full or short episode ID, or the start of one, into the full ID of a stored episode.
func (s *Store) FullID(ctx context.Context, id string) (string, error) {
	var ids []string
	err := s.episodes().search(ctx, id, document.EpisodesByName, document.EpisodesSince, func(e episode.Episode) {
		if mayName(id, e.ID) {
			ids = append(ids, e.ID)
		}
	})
	if err != nil {
		return "", err
	}
	return onlyMatch(id, ids)
}

// FullIDOfLosses is FullID, but also finds an episode that was never correlated,
// and that only the records of its lost Nodes name. That reads every Node record.
func (s *Store) FullIDOfLosses(ctx context.Context, id string) (string, error) {
	full, err := s.FullID(ctx, id)
	if !errors.Is(err, ErrNoEpisode) {
		return full, err
	}
	clusters, err := s.clustersOf(ctx, id)
	if err != nil {
		return "", err
	}
	var ids []string
	keep := func(nodes []projection.Node) error {
		for _, node := range nodes {
			for _, full := range node.Episodes {
				if mayName(id, full) {
					ids = append(ids, full)
				}
			}
		}
		return nil
	}
	for _, cluster := range clusters {
		if err := s.nodes().walk(ctx, document.NodesByCluster, time.Time{}, scope(cluster), keep); err != nil {
			return "", err
		}
	}
	return onlyMatch(id, ids)
}

// clustersOf lists the clusters that an ID can belong to. A short ID names none.
func (s *Store) clustersOf(ctx context.Context, id string) ([]fact.Cluster, error) {
	if full, err := projection.ParseEpisodeID(id); err == nil {
		return []fact.Cluster{full.Cluster}, nil
	}
	feeds, err := s.Feeds(ctx)
	var clusters []fact.Cluster
	for _, feed := range feeds {
		clusters = append(clusters, feed.Cluster)
		if unknown := fact.UnknownCluster(feed.Cluster.Project); !slices.Contains(clusters, unknown) {
			clusters = append(clusters, unknown)
		}
	}
	return clusters, err
}

// shortForm also takes a short ID as it is copied from Slack.
func shortForm(id string) string {
	if strings.Contains(id, "/") {
		return projection.ShortID(id)
	}
	return strings.ToLower(strings.Trim(id, " `[]"))
}

func onlyMatch(id string, among []string) (string, error) {
	full, err := MatchID(id, among)
	if full == "" && err == nil {
		return "", fmt.Errorf("no episode %q is stored; %w", id, ErrNoEpisode)
	}
	return full, err
}
