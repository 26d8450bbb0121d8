package config

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/store"
)

// These methods hand each package the few settings that it needs, and the wall clock.

// StoreOptions say where the store is, and how long it keeps records.
func (s *Settings) StoreOptions() store.Options {
	return store.Options{
		Address:           s.Store,
		Project:           s.Project,
		FirestoreDatabase: s.FirestoreDatabase,
		BilledByRead:      s.Store.Kind() == store.Firestore,
		PodRetention:      s.PodRetention.Get(),
		NodeRetention:     s.NodeRetention.Get(),
		EpisodeRetention:  s.EpisodeRetention.Get(),
		Now:               time.Now,
	}
}

// IngestOptions say which facts are stored, and which episodes hear of them.
func (s *Settings) IngestOptions() ingest.Options {
	return ingest.Options{
		Router:        s.Router(),
		Bucket:        s.Bucket.Get(),
		LookBack:      s.LookBack.Get(),
		PulseGap:      s.PulseGap.Get(),
		RecoveryWatch: s.RecoveryWatch.Get(),
		PodRetention:  s.PodRetention.Get(),
		NodeRetention: s.NodeRetention.Get(),
		Now:           time.Now,
	}
}

// WaitForBatch is zero for a store whose writes cost nothing.
func (s *Settings) WaitForBatch() time.Duration {
	if s.Store.Kind() != store.Firestore {
		return 0
	}
	return s.BatchWait.Get()
}

// ReplayOptions say how exported logs are read and judged.
func (s *Settings) ReplayOptions() replay.Options {
	return replay.Options{
		Cluster:     s.Cluster,
		Router:      s.Router(),
		Rules:       s.Rules(),
		Drains:      s.DrainOptions(),
		Bucket:      s.Bucket.Get(),
		QuietPeriod: s.QuietPeriod.Get(),
		Policy:      s.AlarmPolicy(),
		Renderer:    s.Renderer(),
	}
}

// ReportOptions say what a report covers, and how it ranks and prices that. The caller adds the window and the time.
func (s *Settings) ReportOptions() report.Options {
	return report.Options{
		Cluster:            s.Cluster,
		Router:             s.Router(),
		Rules:              s.dipRules(),
		PriorityNamespaces: s.PriorityNamespaces,
		Prices:             s.Prices.forReport(),
		PulseGap:           s.PulseGap.Get(),
		EpisodeRetention:   s.EpisodeRetention,
	}
}

// DrainOptions say when a Node that is not ready is lost, and when a drain is stuck.
func (s *Settings) DrainOptions() drain.Options {
	return drain.Options{NotReadyAfter: s.NotReadyAfter.Get(), StuckAfter: s.OverdueAfter.Get()}
}

// Renderer words messages as the settings ask.
func (s *Settings) Renderer() message.Renderer {
	return message.Renderer{Language: s.Language, PriorityNamespaces: s.PriorityNamespaces, Links: message.Links(s.Links), Buttons: s.SlackAppToken != ""}
}

// AlarmPolicy says which episodes are posted, and who is notified of an outage.
func (s *Settings) AlarmPolicy() alarm.Policy {
	policy := alarm.Policy{
		Rules:             s.dipRules(),
		Channel:           s.Channel,
		RemindAfter:       s.RemindAfter.Get(),
		PostHarmless:      s.PostHarmless,
		PostRoutineDrains: s.PostRoutineDrains,
	}
	for _, mention := range s.Mentions {
		policy.Mentions = append(policy.Mentions, alarm.Mention(mention))
	}
	return policy
}

// SlackOptions say how to reach Slack.
func (s *Settings) SlackOptions() slack.Options {
	return slack.Options{APIURL: s.SlackAPIURL, Token: string(s.SlackToken)}
}

// DeliveryOptions say where messages go, and how fast.
func (s *Settings) DeliveryOptions() delivery.Options {
	return delivery.Options{
		Channel:          s.Channel,
		Shadow:           s.Shadow,
		HistoryLag:       s.SlackHistoryLag.Get(),
		UpdatesPerMinute: s.SlackUpdatesPerMinute,
		Now:              time.Now,
	}
}

// Rules are the settings that an episode's answer depends on.
func (s *Settings) Rules() episode.Rules {
	return episode.Rules{Rules: s.dipRules(), ClusterWait: s.ClusterWait.Get(), SystemDaemonSets: s.SystemDaemonSets, SystemMirrors: s.SystemMirrorPods}
}

func (s *Settings) dipRules() dip.Rules {
	rules := dip.Rules{
		SystemNamespaces: s.SystemNamespaces,
		LookBack:         s.LookBack.Get(),
		SettleMargin:     s.SettleMargin.Get(),
		PulseGap:         s.PulseGap.Get(),
		OverdueAfter:     s.OverdueAfter.Get(),
		PodRetention:     s.PodRetention.Get(),
	}
	for _, service := range s.Services {
		rule := dip.Rule{Match: service.Match, Ignore: service.Ignore, Channel: service.Channel, Group: service.Group, Page: service.Page}
		if minimum, err := dip.ParseMinimum(service.MinReady); err == nil { // Only an empty one passes the checks and fails here.
			rule.MinReady = &minimum
		}
		if service.For != nil {
			rule.For = new(service.For.Get())
		}
		rules.Services = append(rules.Services, rule)
	}
	return rules
}

// Router decides which cluster a lost VM belonged to.
func (s *Settings) Router() route.Router {
	router := route.Router{Only: s.OnlyClusters}
	for _, cluster := range s.Clusters {
		for _, prefix := range cluster.VMPrefixes {
			router.Prefixes = append(router.Prefixes, route.Prefix{Prefix: prefix, Cluster: cluster.Name})
		}
	}
	return router
}

// Channel is the Slack channel of a cluster's messages.
func (s *Settings) Channel(cluster fact.Cluster) string {
	for _, c := range s.Clusters {
		if c.Channel != "" && c.Name.Matches(cluster) {
			return c.Channel
		}
	}
	return s.SlackChannel
}

// Channels lists every configured Slack channel once.
func (s *Settings) Channels() []string {
	channels := []string{s.SlackChannel}
	for _, c := range s.Clusters {
		channels = append(channels, c.Channel)
	}
	for _, service := range s.Services {
		channels = append(channels, service.Channel)
	}
	slices.Sort(channels)
	return slices.DeleteFunc(slices.Compact(channels), func(channel string) bool { return channel == "" })
}
