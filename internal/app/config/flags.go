package config

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/nodefall/nodefall/internal/text/timetext"
)

const day = 24 * time.Hour

// Group declares related flags, with the defaults of their settings.
type Group func(*pflag.FlagSet)

// GlobalHeading is that of the flags that every command has.
const GlobalHeading = "Global"

// groups lists every group with its heading in a command's help. Headings come in this order.
var groups = []struct {
	heading string
	declare Group
}{
	{"Output", OutputFlag},
	{"Output", TimezoneFlag},
	{"Cluster", ClusterFlag},
	{"Cluster", KubeconfigFlag},
	{"Cluster", WatchFlag},
	{"Source", SourceFlags},
	{"Check", CheckFlags},
	{"Store", StoreFlags},
	{"Slack", SlackFlags},
	{"Message", MessageFlags},
	{"Rule", RuleFlags},
	{"Workflow", WorkerFlag},
	{"Workflow", WorkflowFlags},
	{"Process", ServiceFlags},
	{GlobalHeading, GlobalFlags},
}

func duration(flags *pflag.FlagSet, name string, value time.Duration, usage string) {
	flags.Var(new(timetext.Duration(value)), name, usage)
}

// GlobalFlags belong to every command.
func GlobalFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "YAML `file` of settings")
	flags.String("log-level", "info", "debug, info, warn or error")
	flags.String("log-format", "text", "text or json")
}

// OutputFlag chooses between text and JSON.
func OutputFlag(flags *pflag.FlagSet) {
	flags.StringP("output", "o", "text", "text or json")
}

// TimezoneFlag belongs to every command that reads or prints a time.
func TimezoneFlag(flags *pflag.FlagSet) {
	flags.String("timezone", "local", "`zone` in which times are read and printed: a name such as Asia/Seoul, UTC, local, or an offset such as +09:00")
}

// StoreFlags belong to every command that opens the store.
func StoreFlags(flags *pflag.FlagSet) {
	flags.String("project", "", "Google Cloud project of the subscription and of Firestore")
	flags.String("store", "firestore", "firestore, sqlite:PATH, or postgres://USER@HOST/DATABASE")
	flags.String("firestore-database", "(default)", "Firestore database ID")
	duration(flags, "pod-retention", 3*day, "how long ended Pods are kept")
	duration(flags, "node-retention", 30*day, "how long ended Nodes are kept")
	duration(flags, "episode-retention", 90*day, "how long episodes, dips and incidents are kept")
}

// KubeconfigFlag names a cluster to connect to.
func KubeconfigFlag(flags *pflag.FlagSet) {
	flags.String("kubeconfig", "", "kubeconfig `file` of the cluster")
	flags.String("context", "", "`name` of the kubeconfig context, in place of the current one")
}

// ClusterFlag names the cluster that an input belongs to.
func ClusterFlag(flags *pflag.FlagSet) {
	flags.String("cluster", "", "cluster, as NAME or PROJECT/LOCATION/NAME")
}

// SourceFlags say what the starter consumes.
func SourceFlags(flags *pflag.FlagSet) {
	flags.StringSlice("subscription", nil, "Pub/Sub subscription of log entries; repeat it for several")
	duration(flags, "batch-wait", 10*time.Second, "on Firestore, how long a busy cluster's entries may wait to share writes; a loss or a rule's deadline ends the wait")
}

// WatchFlag adds the watcher to a service.
func WatchFlag(flags *pflag.FlagSet) {
	flags.Bool("watch", false, "also watch --cluster through its API server; --kubeconfig or --context implies it")
}

// WorkerFlag lets the watcher leave the workflows to other processes.
func WorkerFlag(flags *pflag.FlagSet) {
	flags.Bool("worker", true, "also run the workflows; use --worker=false beside nodefall worker")
}

// RuleFlags bear on episodes, dips and incidents. Give every command the same values.
func RuleFlags(flags *pflag.FlagSet) {
	flags.StringSlice("only-clusters", nil, "ignore all clusters but these")
	duration(flags, "bucket", 10*time.Minute, "length of an episode")
	duration(flags, "look-back", time.Minute, "how far a Node's shutdown may lead its log entry")
	duration(flags, "settle-margin", time.Minute, "how far past a loss the feed must be to settle it")
	duration(flags, "pulse-gap", 5*time.Minute, "pulses further apart than this mark a gap in the feed")
	duration(flags, "not-ready-after", 30*time.Second, "a Node that is not ready for this long is lost")
	duration(flags, "overdue-after", 5*time.Minute, "a hit Pod with no ready replacement after this is an outage, and a drain that gets nowhere is stuck")
	duration(flags, "recovery-watch", time.Hour, "how long an episode's workflow stays open for a service that is not back")
	duration(flags, "quiet-period", 10*time.Minute, "an outage this soon after another joins its incident")
	duration(flags, "remind-after", 30*time.Minute, "notify again of an outage that lasts this long; 0 never does")
	flags.StringSlice("system-namespaces", []string{
		"kube-system", "kube-public", "kube-node-lease", "gke-*", "gmp-system", "gmp-public",
		"config-management-*", "resource-group-system", "configconnector-operator-system", "cnrm-system",
	}, "namespaces whose Pods count as system")
	flags.Bool("system-daemonsets", true, "count DaemonSet Pods as system")
	flags.Bool("system-mirror-pods", true, "count mirror Pods as system")
}

// WorkflowFlags belong to every command that signals or runs workflows.
func WorkflowFlags(flags *pflag.FlagSet) {
	flags.String("temporal-dir", "", "run Temporal's development server as a child process, with its state in this `folder`; other commands find it there")
	flags.String("task-queue", "nodefall", "Temporal task queue")
	duration(flags, "cluster-wait", 10*time.Minute, "how long a lost VM waits for its Node to become known")
	duration(flags, "grace", 5*time.Minute, "how long a workflow stays open after its bucket and its last signal")
}

// MessageFlags shape the message.
func MessageFlags(flags *pflag.FlagSet) {
	flags.String("language", "en", "language of the message: en or ko")
	PriorityFlag(flags)
}

// PriorityFlag is the one of MessageFlags that a report needs.
func PriorityFlag(flags *pflag.FlagSet) {
	flags.StringSlice("priority-namespaces", nil, "namespaces whose Pods and services are named first")
}

// SlackFlags say where and when messages go.
func SlackFlags(flags *pflag.FlagSet) {
	flags.String("slack-channel", "", "Slack channel `ID`, such as C0123456789")
	flags.String("slack-api-url", "https://slack.com/api/", "base `URL` of the Slack Web API")
	flags.Int("slack-updates-per-minute", 50, "most message edits in any minute, over all episodes and workers")
	duration(flags, "slack-history-lag", 10*time.Second, "how long a post may take to show in channel history")
	flags.StringSlice("slack-responders", nil, "`IDs` of the members who may use the buttons and /nodefall; without it, anybody may")
	flags.Bool("shadow", false, "work out and store everything, but send nothing to Slack or to a receiver")
	flags.Bool("post-harmless", true, "post forced losses that caused no outage")
	flags.Bool("post-routine-drains", false, "post voluntary losses that caused no outage")
	duration(flags, "silence-after", 10*time.Minute, "tell Slack when a cluster's feed is silent for this long; 0 never does")
	flags.String("report-schedule", "", "post a short report at these times: five `cron` fields in --timezone, such as \"0 9 * * MON\"")
}

// ServiceFlags belong to the commands that run until they are stopped.
func ServiceFlags(flags *pflag.FlagSet) {
	flags.String("listen", "", "`address` for /healthz, /readyz and /metrics, such as :8080")
	duration(flags, "shutdown-timeout", 20*time.Second, "how long to finish work in hand after SIGTERM")
}

// CheckFlags tell `check` what manifests cannot say for themselves.
func CheckFlags(flags *pflag.FlagSet) {
	flags.String("fail-on", "warning", "lowest `severity` that exits 1: info, warning, error or none")
	flags.StringSlice("spot-label", nil, "your own Node label for Spot, as `KEY=VALUE`; repeat it for several")
	flags.StringSlice("floor", nil, "Pods that a Service must keep without Spot, as `NAMESPACE/NAME=N`; repeat it for several")
	duration(flags, "gke-notice", 15*time.Second, "how long a Pod gets to stop on a GKE Spot Node")
}
