package config

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// SubscriptionRetention is how long the subscription is expected to keep entries.
const SubscriptionRetention = day

// maxLinkTemplate leaves room for the links in one Slack block.
const maxLinkTemplate = 600

var (
	// LinkFields are the {fields} that a link template may hold.
	LinkFields = []string{"id", "short-id", "project", "location", "cluster", "zone", "namespace", "workload", "from", "to", "from-ms", "to-ms", "query"}

	linkField    = regexp.MustCompile(`\{+[^{}]*\}+`)
	slackChannel = regexp.MustCompile(`^[CGD][A-Z0-9]{2,}$`)
	slackGroup   = regexp.MustCompile(`^([SUW][A-Z0-9]{2,}|here|channel)$`)
)

const longestBatchWait = 15 * time.Second

// problems collects everything that is wrong, so that one run shows it all.
type problems []error

func (p *problems) require(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (s *Settings) validate() error {
	var p problems
	p.require(s.LogFormat == "text" || s.LogFormat == "json", "log-format is %q: use text or json", s.LogFormat)
	p.require(s.Language == "en" || s.Language == "ko", "language is %q: use en or ko", s.Language)
	p.require(isWebURL(s.SlackAPIURL), "slack-api-url is not an http or https URL")
	p.require(s.SlackUpdatesPerMinute >= 2, "slack-updates-per-minute must be at least 2")
	p.require(s.BatchWait.Get() <= longestBatchWait, "batch-wait is %s: use at most %s, since recoveries are told that much later", s.BatchWait, longestBatchWait)
	p.require(s.TaskQueue != "", "task-queue is empty")

	// An episode's ID holds its start to the minute.
	p.require(s.Bucket > 0 && s.Bucket.Get()%time.Minute == 0 && day%s.Bucket.Get() == 0, "bucket is %s: use whole minutes that divide a day, such as 10m", s.Bucket)
	p.require(s.PulseGap > 0 && s.OverdueAfter > 0 && s.RecoveryWatch > 0 && s.ShutdownTimeout > 0,
		"pulse-gap, overdue-after, recovery-watch and shutdown-timeout must be above 0")
	p.require(s.RemindAfter == 0 || s.RemindAfter.Get() >= time.Second, "remind-after is %s: use at least 1s, or 0 for never", s.RemindAfter)
	p.require(timetext.Duration(SubscriptionRetention) < s.PodRetention && s.PodRetention < s.NodeRetention && s.NodeRetention < s.EpisodeRetention,
		"retention must grow from the subscription's (1d) through pod-retention (%s) and node-retention (%s) to episode-retention (%s), or a redelivery could revive what expired",
		s.PodRetention, s.NodeRetention, s.EpisodeRetention)

	if s.Cluster != "" {
		_, err := fact.ParseCluster(s.Cluster)
		p = append(p, err)
	}
	for i, c := range s.Clusters {
		p.require(c.Name.Name != "", "clusters[%d] has no name", i)
		p.require(!slices.Contains(c.VMPrefixes, ""), "clusters[%d] has an empty VM prefix", i)
	}
	patterns := slices.Concat(s.SystemNamespaces, s.PriorityNamespaces)
	for i, m := range s.Mentions {
		p.require(len(m.Namespaces) > 0, `mentions[%d] has no namespaces; ["*"] means all`, i)
		p.group(fmt.Sprintf("mentions[%d]", i), m.Group)
		patterns = append(patterns, m.Namespaces...)
	}
	for i, service := range s.Services {
		p.service(fmt.Sprintf("services[%d]", i), service)
	}
	for _, pattern := range patterns {
		_, err := path.Match(pattern, "")
		p.require(err == nil, "namespace pattern %q is not valid", pattern)
	}
	p.prometheus(s.Prometheus)
	p.prices(s.Prices)
	p.onCall(s)
	p.reportSchedule(s)
	p.link("logs", s.Links.Logs)
	p.link("temporal", s.Links.Temporal)
	p.link("dashboard", s.Links.Dashboard)
	p.link("runbook", s.Links.Runbook)
	return errors.Join(p...)
}

func (p *problems) group(name, group string) {
	p.require(slackGroup.MatchString(group), "%s.group is %q: use a user group's ID such as S0123456789, a member's ID, here or channel", name, group)
}

func (p *problems) service(name string, service Service) {
	p.require(len(service.Match) > 0, `%s has no match; ["*/*"] means all`, name)
	for _, pattern := range service.Match {
		err := dip.CheckPattern(pattern)
		p.require(err == nil, "%s.match holds %q: %v", name, pattern, err)
	}
	if service.MinReady != "" {
		_, err := dip.ParseMinimum(service.MinReady)
		p.require(err == nil, "%s.min-ready is %q: %v", name, service.MinReady, err)
	}
	if service.Channel != "" {
		p.require(slackChannel.MatchString(service.Channel), "%s.channel is %q: use the channel's ID, such as C0123456789", name, service.Channel)
	}
	if service.Group != "" {
		p.group(name, service.Group)
	}
	onlyIgnores := service.MinReady == "" && service.For == nil && service.Channel == "" && service.Group == "" && len(service.Page) == 0
	p.require(!service.Ignore || onlyIgnores, "%s has ignore beside other keys, which would have no effect", name)
}

func (p *problems) link(name, template string) {
	if template == "" {
		return
	}
	p.require(isWebURL(linkField.ReplaceAllString(template, "x")) && len(template) <= maxLinkTemplate,
		"links.%s is not an http or https URL of at most %d characters", name, maxLinkTemplate)
	for _, field := range linkField.FindAllString(template, -1) {
		p.require(slices.Contains(LinkFields, field[1:len(field)-1]), "links.%s holds %s: the fields are {%s}", name, field, strings.Join(LinkFields, "}, {"))
	}
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
