package activities

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// RenderReport sums the window up, words it, and saves the draft. It does not call Slack.
func (a *Activities) RenderReport(ctx context.Context, r ChannelReport) (delivery.Result, error) {
	defer heartbeat(ctx)()
	entries, err := a.Store.Outbox(ctx, r.ID)
	if err != nil {
		return delivery.Result{}, err
	}
	if entry := entries[r.ID]; isFinal(&entry) {
		return a.Sender.Result(delivery.NotDue, &entry), nil
	}
	clusters, err := a.clustersByChannel(ctx)
	if err != nil {
		return delivery.Result{}, err
	}
	fed := slices.Concat(slices.Collect(maps.Values(clusters))...)
	summary, err := a.sumUp(ctx, r, fed)
	if err != nil {
		return delivery.Result{}, err
	}
	if isPartOfStore := len(fed) > len(r.Clusters) || len(a.Projector.Router.Only) > 0; isPartOfStore && len(r.Clusters) > 0 {
		summary.ClusterFlag = clusterFlag(r.Clusters)
	}
	draft := a.Renderer.Report(summary)

	entry, err := a.Store.UpdateOutbox(ctx, r.ID, func(e *outbox.Entry) {
		if isFinal(e) {
			return // Another attempt was quicker.
		}
		e.Since = r.To
		e.Cluster = a.addresseeOf(r)
		e.Revise(draft, outbox.Suppression(a.Sender.Shadow, true))
	})
	return a.Sender.Result(delivery.Done, &entry), err
}

// addresseeOf is the cluster to whose channel the report goes: if possible, one that still has the planned channel.
func (a *Activities) addresseeOf(r ChannelReport) fact.Cluster {
	if len(r.Clusters) == 0 {
		return fact.Cluster{}
	}
	stayed := slices.IndexFunc(r.Clusters, func(c fact.Cluster) bool { return a.Sender.Channel(c) == r.Channel })
	return r.Clusters[max(stayed, 0)]
}

// sumUp reads the store as the command does that the message gives. fed lists our clusters that have a feed.
func (a *Activities) sumUp(ctx context.Context, r ChannelReport, fed []fact.Cluster) (message.Report, error) {
	zone, err := timetext.ParseZone(r.Zone)
	if err != nil {
		return message.Report{}, err
	}
	since := r.From.In(zone).Format(time.RFC3339)
	// --until takes in the second that it names, and the next window begins with r.To.
	until := r.To.Add(-time.Second).In(zone).Format(time.RFC3339)

	options := a.ReportOptions
	options.Now = projection.Latest(a.Now(), r.To).In(zone) // Temporal's clock may be ahead of ours.
	options.Since, options.Until = timetext.Bound(since), timetext.Bound(until)
	options.Cluster = "" // That of the settings is the one to watch, and narrows nothing.
	options.Only = func(cluster fact.Cluster) bool {
		// The plan knows only the clusters that have a feed, and a lost VM may belong to none.
		return slices.Contains(r.Clusters, cluster) || !slices.Contains(fed, cluster) && a.Sender.Channel(cluster) == r.Channel
	}
	whole, err := report.FromStore(ctx, a.Store, options)
	if err != nil {
		return message.Report{}, err
	}
	summary := summaryOf(whole)
	summary.Command = "nodefall report --since " + since + " --until " + until
	return summary, nil
}

// isFinal is true once a report is worded for Slack. One that shadow mode kept back can still be posted by a backfill.
func isFinal(e *outbox.Entry) bool { return e.Desired > 0 && e.Suppressed == "" }
