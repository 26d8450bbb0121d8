// Package config reads nodefall's settings from flags, NODEFALL_* variables and
// one YAML file, in that order.
package config

import (
	"log/slog"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// Settings holds every setting under its flag's name, which is also its key in the file.
type Settings struct {
	Config    string     `mapstructure:"config"`
	Output    string     `mapstructure:"output"`
	LogLevel  slog.Level `mapstructure:"log-level"`
	LogFormat string     `mapstructure:"log-format"`
	Timezone  string     `mapstructure:"timezone"`

	Project           string            `mapstructure:"project"`
	Store             store.Address     `mapstructure:"store"`
	FirestoreDatabase string            `mapstructure:"firestore-database"`
	PodRetention      timetext.Duration `mapstructure:"pod-retention"`
	NodeRetention     timetext.Duration `mapstructure:"node-retention"`
	EpisodeRetention  timetext.Duration `mapstructure:"episode-retention"`

	Kubeconfig string `mapstructure:"kubeconfig"`
	Context    string `mapstructure:"context"`
	Cluster    string `mapstructure:"cluster"`
	Watch      bool   `mapstructure:"watch"`
	Worker     bool   `mapstructure:"worker"`

	Subscriptions []string          `mapstructure:"subscription"`
	BatchWait     timetext.Duration `mapstructure:"batch-wait"`
	OnlyClusters  []fact.Cluster    `mapstructure:"only-clusters"`

	Bucket           timetext.Duration `mapstructure:"bucket"`
	LookBack         timetext.Duration `mapstructure:"look-back"`
	SettleMargin     timetext.Duration `mapstructure:"settle-margin"`
	PulseGap         timetext.Duration `mapstructure:"pulse-gap"`
	NotReadyAfter    timetext.Duration `mapstructure:"not-ready-after"`
	OverdueAfter     timetext.Duration `mapstructure:"overdue-after"`
	RecoveryWatch    timetext.Duration `mapstructure:"recovery-watch"`
	QuietPeriod      timetext.Duration `mapstructure:"quiet-period"`
	RemindAfter      timetext.Duration `mapstructure:"remind-after"`
	SystemNamespaces []string          `mapstructure:"system-namespaces"`
	SystemDaemonSets bool              `mapstructure:"system-daemonsets"`
	SystemMirrorPods bool              `mapstructure:"system-mirror-pods"`

	TemporalDir string            `mapstructure:"temporal-dir"`
	TaskQueue   string            `mapstructure:"task-queue"`
	ClusterWait timetext.Duration `mapstructure:"cluster-wait"`
	Grace       timetext.Duration `mapstructure:"grace"`

	Language           string   `mapstructure:"language"`
	PriorityNamespaces []string `mapstructure:"priority-namespaces"`

	SlackChannel          string            `mapstructure:"slack-channel"`
	SlackAPIURL           string            `mapstructure:"slack-api-url"`
	SlackUpdatesPerMinute int               `mapstructure:"slack-updates-per-minute"`
	SlackHistoryLag       timetext.Duration `mapstructure:"slack-history-lag"`
	SlackResponders       []string          `mapstructure:"slack-responders"`
	Shadow                bool              `mapstructure:"shadow"`
	PostHarmless          bool              `mapstructure:"post-harmless"`
	PostRoutineDrains     bool              `mapstructure:"post-routine-drains"`
	SilenceAfter          timetext.Duration `mapstructure:"silence-after"`
	ReportSchedule        string            `mapstructure:"report-schedule"`

	Listen          string            `mapstructure:"listen"`
	ShutdownTimeout timetext.Duration `mapstructure:"shutdown-timeout"`

	FailOn     string            `mapstructure:"fail-on"`
	SpotLabels []string          `mapstructure:"spot-label"`
	Floors     []string          `mapstructure:"floor"`
	GKENotice  timetext.Duration `mapstructure:"gke-notice"`

	// These exist only in the file.
	Clusters  []ClusterSettings `mapstructure:"clusters"`
	Services  []Service         `mapstructure:"services"`
	Receivers []Receiver        `mapstructure:"receivers"`
	Mentions  []Mention         `mapstructure:"mentions"`
	Links     Links             `mapstructure:"links"`

	Prometheus Prometheus `mapstructure:"prometheus"`
	Prices     Prices     `mapstructure:"prices"`

	// The tokens come only from SLACK_BOT_TOKEN and SLACK_APP_TOKEN, to keep them out of files and process lists.
	SlackToken    Secret `mapstructure:"-"`
	SlackAppToken Secret `mapstructure:"-"`
}

// Secret is a string that does not show when it is printed or logged.
type Secret string

func (Secret) String() string { return "[hidden]" }

// MarshalText implements encoding.TextMarshaler.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ClusterSettings apply to the clusters that Name matches.
type ClusterSettings struct {
	Name       fact.Cluster `mapstructure:"name"`
	Channel    string       `mapstructure:"channel"`
	VMPrefixes []string     `mapstructure:"vm-prefixes"`
}

// Service is the rule for the services that one of its patterns matches.
type Service struct {
	Match []string `mapstructure:"match"`
	// MinReady is a number of Pods, such as 2, or a share, such as 50%.
	MinReady string             `mapstructure:"min-ready"`
	For      *timetext.Duration `mapstructure:"for"`
	Ignore   bool               `mapstructure:"ignore"`
	Channel  string             `mapstructure:"channel"`
	Group    string             `mapstructure:"group"`
	// Page names receivers.
	Page []string `mapstructure:"page"`
}

// Mention names the Slack group to notify of an outage in one of the namespaces, unless the service's rule names one.
type Mention struct {
	Namespaces []string `mapstructure:"namespaces"`
	Group      string   `mapstructure:"group"`
}

// Links holds the templates of the links under a message.
type Links struct {
	Logs      string `mapstructure:"logs"`
	Temporal  string `mapstructure:"temporal"`
	Dashboard string `mapstructure:"dashboard"`
	Runbook   string `mapstructure:"runbook"`
}
