package activities

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/text/crontab"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// ReportSchedule says when reports are due. Each run carries the one that fired it, since the settings may have changed by then.
type ReportSchedule struct {
	Cron string `json:"cron"`
	// Zone is an IANA name.
	Zone string `json:"zone"`
}

// Parse reads the fields in their zone.
func (s ReportSchedule) Parse() (crontab.Schedule, error) {
	zone, err := timetext.ParseZone(s.Zone)
	if err != nil {
		return crontab.Schedule{}, err
	}
	return crontab.Parse(s.Cron, zone)
}

// ReportRun is one firing of the schedule, or a run that somebody triggered.
type ReportRun struct {
	Schedule ReportSchedule `json:"schedule"`
	At       time.Time      `json:"at"`
}

// ReportPlan is what a run has to post.
type ReportPlan struct {
	// SettledAt is when the store should have the window's last facts, and the dips that follow from them.
	SettledAt time.Time       `json:"settledAt"`
	Reports   []ChannelReport `json:"reports"`
}

// ChannelReport is the report of one window, on the clusters of one channel.
type ChannelReport struct {
	// ID identifies its message, and the workflow that posts it.
	ID      string    `json:"id"`
	Channel string    `json:"channel"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	// Zone is the schedule's.
	Zone string `json:"zone"`
	// Clusters are fixed by the plan, so that each is in one report even if its channel changes meanwhile.
	Clusters []fact.Cluster `json:"clusters,omitempty"`
}

// PlanReport finds a run's window, and the channels that get a report.
func (a *Activities) PlanReport(ctx context.Context, run ReportRun) (ReportPlan, error) {
	defer heartbeat(ctx)()
	schedule, err := run.Schedule.Parse()
	if err != nil {
		return ReportPlan{}, temporal.NewNonRetryableApplicationError("the schedule cannot be read", "BadSchedule", err)
	}
	clusters, err := a.clustersByChannel(ctx)
	if err != nil {
		return ReportPlan{}, err
	}
	to := run.At.UTC().Truncate(time.Second)
	from := schedule.Before(to)
	// A late run waits as long as any other, since the episodes and dips may have stood still too.
	// That also keeps a row of late runs from using up Slack's rate, which alerts need.
	plan := ReportPlan{SettledAt: projection.Latest(to, a.Now()).Add(a.Rules.SettleMargin).UTC()}
	if isJustTriggered := !schedule.FiresAt(to) && a.Now().Sub(to) < a.Rules.SettleMargin; isJustTriggered {
		plan.SettledAt = to // Whoever triggers a run wants it now.
	}
	for _, channel := range slices.Sorted(maps.Keys(clusters)) {
		plan.Reports = append(plan.Reports, ChannelReport{
			ID: ReportID(a.Installation, channel, to), Channel: channel, Clusters: clusters[channel],
			From: from, To: to, Zone: run.Schedule.Zone,
		})
	}
	return plan, nil
}

// ReportID holds nothing of the run, so that every run for one time finds the same message.
func ReportID(installation, channel string, to time.Time) string {
	return outbox.ReportPrefix + installation + "/" + cmp.Or(channel, fact.Absent) + "/" + to.UTC().Format("20060102T150405Z")
}

// clustersByChannel groups our clusters by where their messages go. With none, the default channel is told that.
func (a *Activities) clustersByChannel(ctx context.Context) (map[string][]fact.Cluster, error) {
	feeds, err := a.Store.Feeds(ctx)
	if err != nil {
		return nil, err
	}
	clusters := map[string][]fact.Cluster{}
	for _, feed := range feeds {
		if !feed.Newest.IsZero() && a.Projector.Router.Ours(feed.Cluster) {
			channel := a.Sender.Channel(feed.Cluster)
			clusters[channel] = append(clusters[channel], feed.Cluster)
		}
	}
	if len(clusters) == 0 {
		clusters[a.Sender.Channel(fact.Cluster{})] = nil
	}
	return clusters, nil
}
