package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

var (
	// shortID matches a short ID or its start, also as it is copied from Slack.
	shortID       = regexp.MustCompile("^[ `\\[]*([0-9a-fA-F]{1,10})[ `\\]]*$")
	namespaceName = regexp.MustCompile(`^[a-z0-9-]+$`)
)

type episodesFlags struct {
	window     windowFlags
	namespaces []string
	snapshot   snapshotFlags
}

func (a *app) episodesCommand() *cobra.Command {
	var flags episodesFlags
	cmd := &cobra.Command{
		Use:   "episodes [ID] [FILE...]",
		Short: "List the episodes and their delivery, or show one in full",
		Long: "Episodes reads the store or, if files are given, exported logs, with the flags of replay. For files,\n" +
			"a duration counts back from the end of the input. The first few characters of an ID will do.",
		Example: `  nodefall episodes --project acme --since 02:00 --until 03:00 --namespace payments
  nodefall episodes 968be0 --project acme
  nodefall episodes logs.json --snapshot snapshot.json --timezone Asia/Seoul`,
		ValidArgsFunction: completeEpisodeIDsOrFiles,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.episodes(cmd, args, flags) },
	}
	flags.window.declare(cmd)
	cmd.Flags().StringSliceVarP(&flags.namespaces, "namespace", "n", nil, "list only those that hit a Pod of this `namespace`; repeat it for several")
	flags.snapshot.declareForLogs(cmd)
	config.Declare(cmd.Flags(), config.OutputFlag, config.TimezoneFlag, config.StoreFlags, config.ClusterFlag, config.RuleFlags, config.MessageFlags)
	return cmd
}

func (a *app) episodes(cmd *cobra.Command, args []string, flags episodesFlags) error {
	id, files, err := splitEpisodeID(args)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		return a.readFiles(cmd, files, flags.snapshot, func(ctx context.Context, export *replay.Export) (printer, error) {
			return a.exportedEpisodes(ctx, export, id, flags)
		})
	}
	if flags.snapshot.givenTo(cmd) {
		return usagef("--snapshot, --snapshot-at, --kubeconfig and --context go with exported logs")
	}
	query, err := a.episodeQuery(flags, time.Time{}, time.Time{})
	if err != nil {
		return err
	}
	return a.read(cmd, func(ctx context.Context, s *store.Store) (printer, error) {
		if id != "" {
			return listing.OneStored(ctx, s, a.renderer(), id)
		}
		return listing.Stored(ctx, s, a.renderer(), query)
	})
}

func (a *app) exportedEpisodes(ctx context.Context, export *replay.Export, id string, flags episodesFlags) (printer, error) {
	from, to, err := export.Span(ctx)
	if err != nil {
		return nil, err
	}
	query, err := a.episodeQuery(flags, from, to)
	if err != nil {
		return nil, err
	}
	result, err := export.Result(ctx)
	if err != nil {
		return nil, err
	}
	if id != "" {
		return listing.OneExported(result.Episodes, a.renderer(), id)
	}
	feeds, err := export.Feeds(ctx)
	if err != nil {
		return nil, err
	}
	input := listing.InputOf(feeds, result.Episodes)
	input.Span = projection.Interval{From: from, To: to}
	return listing.Exported(result.Episodes, result.Skipped, input, a.renderer(), query)
}

func (a *app) episodeQuery(flags episodesFlags, from, to time.Time) (listing.Query, error) {
	window, err := flags.window.within(a.now(), from, to)
	_, sinceIsLength := flags.window.since.Length()
	query := listing.Query{Cluster: a.settings.Cluster, Window: window, WholeBuckets: sinceIsLength && to.IsZero()}
	for _, given := range flags.namespaces {
		namespace := strings.ToLower(strings.TrimSpace(given))
		if !namespaceName.MatchString(namespace) {
			return query, usagef("namespace is %q: give a namespace's name, such as payments", given)
		}
		query.Namespaces = append(query.Namespaces, namespace)
	}
	return query, err
}

// splitEpisodeID tells the ID among the arguments, if there is one, from the files.
func splitEpisodeID(args []string) (id string, files []string, err error) {
	for _, arg := range args {
		switch {
		case len(args) > 1 && !isEpisodeID(arg) && arg != "-" && !exists(arg):
			return "", nil, usagef("%q is no file: give one ID at most, and exported logs", arg)
		case !isEpisodeID(arg):
			files = append(files, arg)
		case id != "":
			return "", nil, usagef("give one ID at most: neither %q nor %q is a file", id, arg)
		default:
			id = arg
		}
	}
	return id, files, nil
}

// isEpisodeID takes a whole ID for one even if a file has that name. The start of one gives way to a file.
func isEpisodeID(arg string) bool {
	short := shortID.FindStringSubmatch(arg)
	if _, err := projection.ParseEpisodeID(arg); err == nil || short != nil && len(short[1]) == len(projection.ShortID(arg)) {
		return true
	}
	if exists(arg) {
		return false
	}
	// What looks like a mistyped path should be refused as one.
	first, _, hasSlash := strings.Cut(arg, "/")
	return short != nil || hasSlash && first != "" && !exists(first) && filepath.Ext(arg) == ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// read prints the answer to a question about the store.
func (a *app) read(cmd *cobra.Command, ask func(context.Context, *store.Store) (printer, error)) error {
	if _, err := a.output(); err != nil {
		return err
	}
	s, err := a.openStore(cmd.Context())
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
