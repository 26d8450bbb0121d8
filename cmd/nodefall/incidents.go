package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/timeline"
)

func (a *app) incidentsCommand() *cobra.Command {
	var bounds windowFlags
	cmd := &cobra.Command{
		Use:   "incidents [ID]",
		Short: "List the stored incidents, or tell one as a timeline",
		Example: `  nodefall incidents --project acme --since 7d
  nodefall incidents --project acme --since "yesterday 18:00" --until 09:00 --timezone Asia/Seoul
  nodefall incidents d39a8e --project acme -o markdown > post-mortem.md
  nodefall incidents d39a8e --project acme -o html > incident.html`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeIncidentIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := a.output("markdown", "md", "html")
			if err != nil {
				return err
			}
			if len(args) == 0 && format != "text" && format != "json" {
				return usagef("-o %s tells one incident: give its ID, which `nodefall incidents` lists", format)
			}
			window, err := bounds.within(a.now(), time.Time{}, time.Time{})
			if err != nil {
				return err
			}
			s, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer s.Close()
			reader := timeline.Reader{Store: s, Renderer: a.renderer(), PulseGap: a.settings.PulseGap.Get(), Now: time.Now()}
			if len(args) == 1 {
				return a.tellIncident(cmd, reader, args[0], format)
			}
			return a.print(cmd, reader.List(cmd.Context(), timeline.Query{Cluster: a.settings.Cluster, Window: window}))
		},
	}
	bounds.declare(cmd)
	config.Declare(cmd.Flags(), config.OutputFlag, config.TimezoneFlag, config.StoreFlags, config.ClusterFlag, config.MessageFlags)
	cmd.Flags().Lookup("output").Usage = "text or json; with an ID also markdown or html"
	return cmd
}

func (a *app) tellIncident(cmd *cobra.Command, reader timeline.Reader, id, format string) error {
	story, err := reader.Tell(cmd.Context(), id)
	switch {
	case err != nil:
		return err
	case format == "html":
		return story.WriteHTML(cmd.OutOrStdout())
	case format == "markdown" || format == "md":
		return story.WriteMarkdown(cmd.OutOrStdout())
	}
	return a.print(cmd, story)
}
