package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/service"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/starter"
)

func (a *app) recorrelateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "recorrelate ID",
		Short:             "Work an episode or an incident out again, and edit its message if the answer changed",
		Example:           "  nodefall recorrelate 968be0 --config nodefall.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeEpisodeAndIncidentIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer s.Close()
			id, err := episodeOrIncident(cmd.Context(), s, args[0])
			if err != nil {
				return err
			}
			err = a.withSignaller(func(s *starter.Signaller) error { return s.Recorrelate(cmd.Context(), id) })
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Signalled %s.\n", id)
			return err
		},
	}
	config.Declare(cmd.Flags(), config.StoreFlags, config.WorkflowFlags)
	return cmd
}

// episodeOrIncident turns a full or short ID of either, or the start of one, into the full one.
func episodeOrIncident(ctx context.Context, s *store.Store, id string) (string, error) {
	found, err := s.Incident(ctx, id)
	incidents, err := candidates(found.ID, err)
	if err != nil {
		return "", err
	}
	findEpisode := s.FullID
	if len(incidents) == 0 {
		findEpisode = s.FullIDOfLosses
	}
	episodes, err := candidates(findEpisode(ctx, id))
	if err != nil {
		return "", err
	}
	full, err := store.MatchID(id, append(incidents, episodes...))
	if full == "" && err == nil {
		return "", fmt.Errorf("no episode %q is stored; %w, and `nodefall incidents` the incidents", id, store.ErrNoEpisode)
	}
	return full, err
}

// candidates turns the outcome of a search for one ID into all that matched.
func candidates(id string, err error) ([]string, error) {
	if several, ok := errors.AsType[*store.AmbiguousIDError](err); ok {
		return several.Candidates, nil
	}
	if errors.Is(err, store.ErrNoIncident) || errors.Is(err, store.ErrNoEpisode) {
		return nil, nil
	}
	return []string{id}, err
}

func (a *app) withSignaller(signal func(*starter.Signaller) error) error {
	options, err := service.TemporalOptions(a.settings)
	if err != nil {
		return err
	}
	temporal, err := service.ConnectTemporal(options, a.log)
	if err != nil {
		return err
	}
	defer temporal.Close()
	return signal(starter.NewSignaller(temporal, a.settings, a.log))
}
