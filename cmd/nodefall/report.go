package main

import (
	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

func (a *app) reportCommand() *cobra.Command {
	var since timetext.Bound
	var snapshot snapshotFlags
	cmd := &cobra.Command{
		Use:   "report [FILE...]",
		Short: "Sum up a week of losses: causes, workloads hit, recovery times and our own record",
		Long: "Report reads the store or, if files are given, exported logs. For files the window ends\n" +
			"where the input does, and --since counts back from there. As in replay, --snapshot or\n" +
			"--kubeconfig adds the Nodes and Pods that are older than the logs.",
		Example: `  nodefall report --project acme -o html > week.html
  nodefall report --project acme --since 2026-03-01 -o markdown
  nodefall report logs.json --snapshot snapshot.json`,
		RunE: func(cmd *cobra.Command, files []string) error {
			format, err := a.output("markdown", "md", "html")
			if err != nil {
				return err
			}
			r, err := a.report(cmd, files, snapshot, since)
			switch {
			case err != nil:
				return err
			case format == "html":
				return r.WriteHTML(cmd.OutOrStdout())
			case format == "markdown" || format == "md":
				return r.WriteMarkdown(cmd.OutOrStdout())
			}
			return a.print(cmd, r)
		},
	}
	cmd.Flags().Var(&since, "since", "start of the window, such as 36h, 02:14 or 2026-03-01 (default: 7d of the store, or all of the files)")
	snapshot.declareForLogs(cmd)
	declarePrometheusURL(cmd)
	config.Declare(cmd.Flags(), config.OutputFlag, config.TimezoneFlag, config.StoreFlags, config.ClusterFlag, config.RuleFlags)
	cmd.Flags().Lookup("output").Usage = "text, markdown, json or html"
	return cmd
}

func (a *app) report(cmd *cobra.Command, files []string, snapshot snapshotFlags, since timetext.Bound) (*report.Report, error) {
	meter, err := a.meter(cmd)
	if err != nil {
		return nil, err
	}
	options := report.Options{
		Cluster: a.settings.Cluster, Router: a.settings.Router(), Now: a.now(), Meter: meter,
		PulseGap: a.settings.PulseGap.Get(), EpisodeRetention: a.settings.EpisodeRetention,
	}
	if len(files) > 0 {
		export, err := a.load(cmd, files, snapshot)
		if err != nil {
			return nil, err
		}
		return report.FromExport(cmd.Context(), export, options, since)
	}
	if snapshot.givenTo(cmd) {
		return nil, usagef("--snapshot, --snapshot-at, --kubeconfig and --context go with exported logs")
	}
	if err := report.CheckSince(since, options.Now); err != nil {
		return nil, err
	}
	s, err := a.openStore(cmd.Context())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return report.FromStore(cmd.Context(), s, options, since)
}
