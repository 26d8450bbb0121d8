package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// These bound a completion of IDs.
const (
	completedIDs = 50
	recentIDs    = 7 * 24 * time.Hour
)

// offer is an ID that can be completed.
type offer struct {
	id, shortID string
	cluster     fact.Cluster
	start       time.Time
	about       string
}

// offerReader visits the offers since a time.
type offerReader func(ctx context.Context, s *store.Store, since time.Time, visit func(offer)) error

// completeIncidentIDs is the ValidArgsFunction of a command that takes one incident's ID and the store's flags.
func completeIncidentIDs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeID(cmd, args, typed, incidentOffers)
}

func completeEpisodeAndIncidentIDs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeID(cmd, args, typed, incidentOffers, episodeOffers)
}

func completeEpisodeIDsOrFiles(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	ids, directive := completeID(cmd, args, typed, episodeOffers)
	if len(ids) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return ids, directive
}

func completeID(cmd *cobra.Command, args []string, typed string, readers ...offerReader) ([]string, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if len(args) > 0 || typed != "" && !shortID.MatchString(typed) {
		return nil, directive
	}
	return offeredByStore(cmd, func(ctx context.Context, s *store.Store, settings *config.Settings) ([]string, error) {
		offers, err := findOffers(ctx, s, settings.Cluster, strings.ToLower(typed), readers)
		return describeOffers(offers, settings.Zone()), err
	}), directive
}

func describeOffers(offers []offer, zone *time.Location) (ids []string) {
	for _, o := range offers {
		about := timetext.Format(o.start, zone) + " " + o.cluster.Name + ": " + o.about
		ids = append(ids, cobra.CompletionWithDesc(o.shortID, termtext.Line(about)))
	}
	return ids
}

// findOffers keeps the newest. It reads the older records only if no recent one matches.
func findOffers(ctx context.Context, s *store.Store, cluster, typed string, readers []offerReader) (offers []offer, _ error) {
	only, noCluster := fact.ParseCluster(cluster)
	keep := func(o offer) {
		if !strings.HasPrefix(o.shortID, typed) || noCluster == nil && !o.cluster.Matches(only) {
			return
		}
		at, _ := slices.BinarySearchFunc(offers, o, newestFirst)
		offers = slices.Insert(offers, at, o)
		offers = offers[:min(len(offers), completedIDs)]
	}
	for _, since := range []time.Time{time.Now().Add(-recentIDs), {}} {
		for _, read := range readers {
			if err := read(ctx, s, since, keep); err != nil {
				return nil, err
			}
		}
		if len(offers) > 0 {
			break
		}
	}
	return offers, nil
}

func newestFirst(a, b offer) int { return cmp.Or(b.start.Compare(a.start), cmp.Compare(a.id, b.id)) }

func incidentOffers(ctx context.Context, s *store.Store, since time.Time, visit func(offer)) error {
	return s.WalkIncidents(ctx, since, func(incidents []incident.Incident) error {
		for _, i := range slices.DeleteFunc(incidents, incident.Incident.Withdrawn) {
			about := listing.Names(i.Services, i.ServicesOmitted)
			if i.End.IsZero() {
				about += " (going on)"
			}
			visit(offer{i.ID, i.ShortID, i.ClusterID(), i.Start, about})
		}
		return nil
	})
}

func episodeOffers(ctx context.Context, s *store.Store, since time.Time, visit func(offer)) error {
	return s.WalkEpisodesWithoutLosses(ctx, since, func(episodes []episode.Episode) error {
		for _, e := range episodes {
			visit(offer{e.ID, e.ShortID, e.ClusterID(), e.Start, "episode in " + cmp.Or(e.Zone, "pool "+e.Pool)})
		}
		return nil
	})
}
