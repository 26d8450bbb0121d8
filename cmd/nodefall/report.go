package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/dip"
)

type reportFlags struct {
	window               windowFlags
	namespaces, services []string
	table                string
	snapshot             snapshotFlags
}

func (a *app) reportCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report [FILE...]",
		Short: "Sum up a week: the outages that losses brought, what Spot saved, and what to change",
		Long: "Report reads the store or, if files are given, exported logs. For files a duration counts back\n" +
			"from the end of the input. As in replay, --snapshot or --kubeconfig adds the Nodes and Pods\n" +
			"that are older than the logs. Each figure stands beside that of the window before.",
		Example: `  nodefall report --project acme -o html > week.html
  nodefall report --project acme --since 2026-03-01 --until 2026-03-31 --namespace payments
  nodefall report logs.json --snapshot snapshot.json -o csv`,
		RunE: func(cmd *cobra.Command, files []string) error { return a.printReport(cmd, files, flags) },
	}
	cmd.Flags().Var(&flags.window.since, "since", "start of the window, such as 36h, 02:14 or 2026-03-01 (default: 7d before its end, or all of the files)")
	cmd.Flags().Var(&flags.window.until, "until", "end of the window, in the same forms; a date includes its day (default: now, or the end of the files)")
	cmd.Flags().StringSliceVarP(&flags.namespaces, "namespace", "n", nil, "only the services of this `namespace`, where * stands for any text; repeat it for several")
	cmd.Flags().StringSliceVar(&flags.services, "service", nil, "only this `service`, as NAME or NAMESPACE/NAME; repeat it for several")
	cmd.Flags().StringVar(&flags.table, "table", string(report.ServicesTable), "the `table` that -o csv writes: services, outages or rates")
	flags.snapshot.declareForLogs(cmd)
	declarePrometheusURL(cmd)
	config.Declare(cmd.Flags(), config.OutputFlag, config.TimezoneFlag, config.StoreFlags, config.ClusterFlag, config.RuleFlags, config.PriorityFlag)
	cmd.Flags().Lookup("output").Usage = "text, markdown, json, html or csv"
	return cmd
}

func (a *app) printReport(cmd *cobra.Command, files []string, flags reportFlags) error {
	format, err := a.output("markdown", "md", "html", "csv")
	switch {
	case err != nil:
		return err
	case !slices.Contains(report.Tables, report.Table(flags.table)):
		return usagef("table is %q: use services, outages or rates", flags.table)
	case cmd.Flags().Changed("table") && format != "csv":
		return usagef("--table goes with -o csv")
	}
	r, err := a.report(cmd, files, flags)
	switch {
	case err != nil:
		return err
	case format == "html":
		return r.WriteHTML(cmd.OutOrStdout())
	case format == "markdown" || format == "md":
		return r.WriteMarkdown(cmd.OutOrStdout())
	case format == "csv":
		if !r.Totals.Complete {
			cmd.PrintErrln("Counts may be short, so rows may be missing. The text of the report says why.")
		}
		return r.WriteCSV(cmd.OutOrStdout(), report.Table(flags.table))
	}
	return a.print(cmd, r)
}

func (a *app) report(cmd *cobra.Command, files []string, flags reportFlags) (_ *report.Report, err error) {
	options := a.settings.ReportOptions()
	options.Since, options.Until, options.Now = flags.window.since, flags.window.until, a.now()
	if options.Filter, err = flags.filter(); err != nil {
		return nil, err
	}
	if options.Meter, err = a.meter(cmd); err != nil {
		return nil, err
	}
	if len(files) > 0 {
		export, err := a.load(cmd, files, flags.snapshot)
		if err != nil {
			return nil, err
		}
		return report.FromExport(cmd.Context(), export, options)
	}
	if flags.snapshot.givenTo(cmd) {
		return nil, usagef("--snapshot, --snapshot-at, --kubeconfig and --context go with exported logs")
	}
	if err := report.CheckWindow(options); err != nil {
		return nil, err
	}
	s, err := a.openStore(cmd.Context())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return report.FromStore(cmd.Context(), s, options)
}

func (f reportFlags) filter() (filter report.Filter, err error) {
	for _, given := range f.namespaces {
		namespace := strings.ToLower(strings.TrimSpace(given))
		if dip.CheckPattern(namespace+"/*") != nil {
			return filter, usagef("namespace is %q: give a namespace's name, such as payments", given)
		}
		filter.Namespaces = append(filter.Namespaces, namespace)
	}
	for _, given := range f.services {
		service := strings.ToLower(strings.TrimSpace(given))
		if dip.CheckPattern(service) != nil && dip.CheckPattern("*/"+service) != nil {
			return filter, usagef("service is %q: give NAME or NAMESPACE/NAME, such as payments/api", given)
		}
		filter.Services = append(filter.Services, service)
	}
	return filter, nil
}
