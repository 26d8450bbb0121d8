package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/dev/demo"
	"github.com/nodefall/nodefall/internal/source/kube"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// flagValues holds what to offer for each flag of that name, in any command.
var flagValues = map[string]cobra.CompletionFunc{
	"log-level":   oneOf("debug", "info", "warn", "error"),
	"log-format":  oneOf("text", "json"),
	"language":    oneOf("en", "ko"),
	"fail-on":     oneOf("info", "warning", "error", "none"),
	"reason":      oneOf("Underutilized", "Empty", "Drifted"),
	"table":       oneOf("services", "outages", "rates"),
	"scenario":    oneOf(slices.Sorted(maps.Keys(demo.Scenarios))...),
	"since":       oneOf("1h", "12h", "1d", "7d", "today", "yesterday"),
	"until":       oneOf("now", "today", "yesterday"),
	"at":          oneOf("now"),
	"snapshot-at": oneOf("now"),
	"output":      completeOutput,
	"timezone":    completeZone,
	"context":     completeContext,
	"cluster":     completeCluster,
	"namespace":   completeNamespace,
	"store":       completeStore,
	"from":        completeStore,
	"to":          completeStore,
}

// completeFlags gives a command and those under it the completion of their flags' values.
func completeFlags(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		complete, known := flagValues[flag.Name]
		if takes, _ := pflag.UnquoteUsage(flag); !known && slices.Contains([]string{"", "file", "dir", "folder"}, takes) {
			return // It takes no value, or the shell offers paths.
		}
		if !known {
			complete = cobra.NoFileCompletions
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // A command's own function stays.
	})
	takesNoArguments := !strings.Contains(cmd.Use, " ")
	if takesNoArguments && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		completeFlags(sub)
	}
}

func oneOf(values ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, values), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith(typed string, values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		return !strings.HasPrefix(strings.ToLower(value), strings.ToLower(typed)) || termtext.Line(value) != value
	})
}

// completeOutput offers the formats that the command's help names.
func completeOutput(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	formats := slices.DeleteFunc([]string{"text", "json", "markdown", "html", "csv", "sarif"}, func(format string) bool {
		return !strings.Contains(cmd.Flag("output").Usage, format)
	})
	return oneOf(formats...)(cmd, args, typed)
}

func completeZone(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return oneOf(timetext.ZoneNames()...)(cmd, args, typed)
}

func completeContext(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if settings, err := config.Load(cmd.Flags()); err == nil {
		names, _ = kube.Contexts(settings.Kubeconfig) // A kubeconfig that cannot be read offers nothing.
	}
	return oneOf(names...)(cmd, args, typed)
}

// completeStore leaves the cursor after a prefix, where the rest of the address goes.
func completeStore(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	kinds := startingWith(typed, []string{"firestore", "sqlite:", "postgres://"})
	if len(kinds) == 1 && kinds[0] != "firestore" {
		return kinds, cobra.ShellCompDirectiveNoSpace
	}
	return kinds, cobra.ShellCompDirectiveDefault
}
