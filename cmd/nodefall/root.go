package main

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/jsonstream"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// app holds what every command has once its call has been parsed.
type app struct {
	settings *config.Settings
	log      *slog.Logger
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "nodefall",
		Short:             "Say which Pods were on lost Nodes, how badly each workload was hit, and whether it is back",
		Long:              "nodefall says which Pods were on preempted or drained Nodes, how badly each workload\nwas hit, and whether it is back, in one Slack message that keeps itself true.",
		Example:           "  nodefall demo\n  nodefall replay logs.json\n  nodefall incidents --project acme --since 7d",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: a.configure,
	}
	config.Declare(root.PersistentFlags(), config.GlobalFlags)
	root.AddCommand(
		a.demoCommand(),
		a.replayCommand(),
		a.serveCommand(),
		a.starterCommand(),
		a.workerCommand(),
		a.watchCommand(),
		a.bootstrapCommand(),
		a.doctorCommand(),
		a.episodesCommand(),
		a.whyCommand(),
		a.incidentsCommand(),
		a.ackCommand(),
		a.muteCommand(),
		a.unmuteCommand(),
		a.podsCommand(),
		a.reportCommand(),
		a.recorrelateCommand(),
		a.repairCommand(),
		a.copyCommand(),
		a.filterCommand(),
		a.checkCommand(),
		a.budgetCommand(),
		a.versionCommand(),
	)
	declareVersion(root)
	root.SetHelpFunc(showHelp)
	completeFlags(root)
	return root
}

func (a *app) configure(cmd *cobra.Command, _ []string) error {
	// A completion reads the settings of the command that is being typed, and keeps quiet about them.
	if cmd.Name() == cobra.ShellCompRequestCmd {
		return nil
	}
	// Cobra checks these only after this hook, too late to count as a wrong call.
	if err := cmd.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	settings, err := config.Load(cmd.Flags())
	if err != nil {
		return err
	}
	a.use(settings, cmd.ErrOrStderr())
	return nil
}

func (a *app) use(settings *config.Settings, logTo io.Writer) {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	a.settings, a.log = settings, slog.New(slog.NewTextHandler(logTo, options))
	if settings.LogFormat == "json" {
		a.log = slog.New(slog.NewJSONHandler(termtext.NewJSONWriter(logTo), options))
	}
}

// openStore opens an existing store, and has it warn of the damaged records that a command meets.
func (a *app) openStore(ctx context.Context) (*store.Store, error) {
	s, err := store.OpenExisting(ctx, a.settings.StoreOptions())
	if err == nil {
		s.OnUnreadable(store.Sparingly(time.Now, func(u store.Unreadable) { u.Log(a.log) }))
	}
	return s, err
}

// output returns the chosen output format, which must be text, json or one of the command's own.
func (a *app) output(own ...string) (string, error) {
	formats := append([]string{"text", "json"}, own...)
	if !slices.Contains(formats, a.settings.Output) {
		return "", usagef("output is %q: use %s", a.settings.Output, strings.Join(formats, ", "))
	}
	return a.settings.Output, nil
}

// printer is a result that can be shown as text or, by its fields, as JSON.
type printer interface {
	WriteText(io.Writer) error
}

// print writes a result in the chosen output format.
func (a *app) print(cmd *cobra.Command, result printer) error {
	format, err := a.output()
	if err != nil {
		return err
	}
	if format == "text" {
		return writeText(cmd.OutOrStdout(), result)
	}
	return writeJSON(cmd.OutOrStdout(), result)
}

// streamer is a result that is too long to hold, and so writes its own JSON.
type streamer interface {
	WriteJSON(io.Writer) error
}

func writeJSON(w io.Writer, result printer) error {
	w = termtext.NewJSONWriter(w)
	if long, streams := result.(streamer); streams {
		return long.WriteJSON(w)
	}
	return jsonstream.NewEncoder(w).Encode(result)
}
