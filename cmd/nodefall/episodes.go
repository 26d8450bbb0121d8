package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/service"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
	"github.com/nodefall/nodefall/starter"
)

func (a *app) episodesCommand() *cobra.Command {
	var age timetext.Duration
	cmd := &cobra.Command{
		Use:   "episodes [ID]",
		Short: "List the stored episodes and their delivery, or show one in full",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.read(cmd, func(ctx context.Context, s *store.Store) (printer, error) {
				renderer := a.settings.Renderer()
				if len(args) == 1 {
					return listing.One(ctx, s, renderer, args[0])
				}
				var since time.Time
				if age > 0 {
					since = time.Now().Add(-age.Get())
				}
				return listing.Since(ctx, s, renderer, a.settings.Cluster, since)
			})
		},
	}
	cmd.Flags().Var(&age, "since", "list only this much of the past, such as 2h or 7d")
	config.Declare(cmd.Flags(), config.OutputFlag, config.StoreFlags, config.ClusterFlag, config.MessageFlags)
	return cmd
}

// read prints the answer to a question about the store.
func (a *app) read(cmd *cobra.Command, ask func(context.Context, *store.Store) (printer, error)) error {
	if _, err := a.output(); err != nil {
		return err
	}
	s, err := store.OpenExisting(cmd.Context(), a.settings.StoreOptions())
	if err != nil {
		return err
	}
	defer s.Close()
	answer, err := ask(cmd.Context(), s)
	if err != nil {
		return err
	}
	return a.print(cmd, answer)
}

func (a *app) recorrelateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recorrelate ID",
		Short: "Work an episode or an incident out again, and edit its message if the answer changed",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := store.OpenExisting(cmd.Context(), a.settings.StoreOptions())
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

// episodeOrIncident turns a full or short ID of either into the full one.
func episodeOrIncident(ctx context.Context, s *store.Store, id string) (string, error) {
	found, err := s.Incident(ctx, id)
	if !errors.Is(err, store.ErrNoIncident) {
		return found.ID, err
	}
	full, err := s.FullIDOfLosses(ctx, id)
	if errors.Is(err, store.ErrNoEpisode) {
		err = fmt.Errorf("%w, and `nodefall incidents` the incidents", err)
	}
	return full, err
}

func (a *app) withSignaller(signal func(*starter.Signaller) error) error {
	options, err := service.TemporalOptions()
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
