package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/nodefall/nodefall/internal/app/build"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/source/kube"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

func (a *app) checkCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:   "check [FILE|DIR|-]... | --kubeconfig FILE",
		Short: "Say what will break when a Node, a zone or all Spot goes",
		Long: "check reads manifests or a live cluster. It shows how many Pods each Service has left\n" +
			"after losing a Node, a zone or all Spot, and then the mistakes that make it worse.\n\n" +
			"Silence a rule for one object with the annotation " + manifest.IgnoreAnnotation + ": RULE[,RULE].",
		Example: "  nodefall check k8s/\n  helm template shop ./chart | nodefall check -\n  nodefall check --kubeconfig ~/.kube/config -n shop",
		RunE:    func(cmd *cobra.Command, paths []string) error { return a.check(cmd, paths, namespace) },
	}
	config.Declare(cmd.Flags(), config.OutputFlag, config.TimezoneFlag, config.KubeconfigFlag, config.CheckFlags)
	cmd.Flags().Lookup("output").Usage = "text, json or sarif"
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "assess only this namespace, which is also that of manifests that name none")
	return cmd
}

func (a *app) check(cmd *cobra.Command, paths []string, namespace string) error {
	format, err := a.output("sarif")
	if err != nil {
		return err
	}
	failOn, err := check.ParseSeverity(a.settings.FailOn)
	options := check.Options{Namespace: namespace, GKENotice: a.settings.GKENotice.Get()}
	for _, label := range a.settings.SpotLabels {
		err = errors.Join(err, options.AddSpotLabel(label))
	}
	for _, floor := range a.settings.Floors {
		err = errors.Join(err, options.AddFloor(floor))
	}
	if err != nil {
		return usageError{err}
	}
	set, err := a.readObjects(cmd, paths, namespace, manifest.ReadCluster)
	if err != nil {
		return err
	}

	report := check.Run(set, options)
	report.Schedules = schedulesOf(set, a.now())
	if format == "sarif" {
		err = report.WriteSARIF(termtext.NewJSONWriter(cmd.OutOrStdout()), build.Current().Version)
	} else {
		err = a.print(cmd, report)
	}
	if err = errors.Join(err, report.Incomplete()); err == nil && report.Count(failOn) > 0 {
		return errFindings
	}
	return err
}

type clusterReader func(context.Context, *kube.Client) (*manifest.Set, error)

// readObjects reads the manifests at paths or, with none, the cluster of --kubeconfig and --context.
func (a *app) readObjects(cmd *cobra.Command, paths []string, namespace string, fromCluster clusterReader) (*manifest.Set, error) {
	live := namesCluster(cmd)
	switch {
	case len(paths) > 0 && live:
		return nil, usagef("give manifests or a cluster (--kubeconfig, --context), not both")
	case len(paths) > 0:
		return manifest.Read(paths, cmd.InOrStdin(), namespace)
	case !live && !a.hasCluster():
		return nil, usagef("give a file, a folder, - for standard input, or --kubeconfig or --context")
	}
	client, err := a.connect()
	if err != nil {
		return nil, err
	}
	return fromCluster(cmd.Context(), client)
}
