package activities

import (
	"context"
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
	summary, err := a.sumUp(ctx, r)
	if err != nil {
		return delivery.Result{}, err
	}
	covered := clusters[r.Channel]
	if isPartOfStore := len(clusters) > 1 || len(a.Projector.Router.Only) > 0; isPartOfStore && len(covered) > 0 {
		summary.ClusterFlag = clusterFlag(covered)
	}
	draft := a.Renderer.Report(summary)

	entry, err := a.Store.UpdateOutbox(ctx, r.ID, func(e *outbox.Entry) {
		if isFinal(e) {
			return // Another attempt was quicker.
		}
		e.Since = r.To
		if len(covered) > 0 {
			e.Cluster = covered[0]
		}
		e.Revise(draft, outbox.Suppression(a.Sender.Shadow, true))
	})
	return a.Sender.Result(delivery.Done, &entry), err
}

// sumUp reads the store as the command does that the message gives.
func (a *Activities) sumUp(ctx context.Context, r ChannelReport) (message.Report, error) {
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
	options.Only = func(cluster fact.Cluster) bool { return a.Sender.Channel(cluster) == r.Channel }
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
