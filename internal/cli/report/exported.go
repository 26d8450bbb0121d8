package report

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// FromExport reports on exported logs. Its window ends where they do, or at --until.
func FromExport(ctx context.Context, export *replay.Export, options Options) (*Report, error) {
	result, err := export.Result(ctx)
	if err != nil {
		return nil, err
	}
	feeds, err := options.ownFeeds(ctx, export)
	if err != nil {
		return nil, err
	}
	_, lastEntry, err := export.Span(ctx)
	if err != nil {
		return nil, err
	}
	w, err := options.inputWindow(extent(feeds, result, lastEntry))
	if err != nil {
		return nil, err
	}
	r := newReport(Exported, w, feeds, options)
	r.describeExport(export, result)

	for _, e := range result.Episodes {
		r.addEpisode(e, outbox.Entry{})
	}
	if err := r.addExportedDips(ctx, export, result); err != nil {
		return nil, err
	}
	for _, p := range r.periods() {
		for i := range feeds {
			usage, err := fleet.Measure(ctx, export, &feeds[i], p.Interval)
			if err != nil {
				return nil, err
			}
			p.addUsage(usage)
		}
	}
	r.finish()
	return r, nil
}

func (r *Report) describeExport(export *replay.Export, result *replay.Result) {
	_, sinceIsLength := r.options.Since.Length()
	_, untilIsLength := r.options.Until.Length()
	switch {
	case r.options.Since == "" && r.options.Until == "" || r.To.IsZero():
		r.Window = "From exported files: the whole input."
	case sinceIsLength && r.options.Until == "":
		r.Window = "From exported files. The window ends where the input does, and --since counts back from there, not from now."
	case sinceIsLength || untilIsLength:
		r.Window = "From exported files. A duration counts back from the input's end, not from now."
	default:
		r.Window = "From exported files."
	}
	r.BlindSpots = result.BlindSpots
	for _, feed := range r.feeds {
		if export.LogOf(feed.Cluster) == blindspot.AuditLog {
			r.addInput(AuditLog)
		} else {
			r.addInput(CloudLogging)
		}
	}
	for _, coverage := range result.Clusters {
		if r.options.Router.Ours(coverage.Cluster) {
			r.SnapshotLimits = append(r.SnapshotLimits, coverage.Limits()...)
		}
		if coverage.BeginsAfterSnapshot() {
			r.lateLogs = append(r.lateLogs, coverage.Cluster)
		}
	}
	if unread := result.Skipped[fact.Malformed] + result.Skipped[fact.Conflict]; unread > 0 {
		r.inputIsDamaged = true
		r.Caveats = append(r.Caveats, "The input has "+plural(unread, "damaged part")+", so losses may be missing.")
	}
}

func (r *Report) addExportedDips(ctx context.Context, export *replay.Export, result *replay.Result) error {
	incidents := result.IncidentOfDip()
	dips := slices.DeleteFunc(result.Dips, func(d dip.Dip) bool { return !r.covers(&d) })
	for i := range dips {
		d := &dips[i]
		feed, err := export.Feed(ctx, d.ClusterID())
		if err != nil {
			return err
		}
		d.Tracking.Incident = incidents[d.Tracking.ID]
		r.addDip(d, &feed)
	}
	r.measure(ctx, dips)
	return nil
}

// extent runs from the start of the feeds, or the first hit, to the last fact. A loss long after the last entry has a wrong date.
func extent(feeds []projection.Feed, result *replay.Result, lastEntry time.Time) (input projection.Interval) {
	include := func(t time.Time) {
		if !t.After(lastEntry.Add(maxClockLead)) {
			input = projection.Interval{From: projection.Sooner(input.From, t), To: projection.Latest(input.To, t)}
		}
	}
	for _, feed := range feeds {
		include(startOf(feed))
		include(feed.Newest)
	}
	for _, e := range result.Episodes {
		for _, loss := range e.Losses {
			include(loss.At)
		}
	}
	for i := range result.Dips {
		include(result.Dips[i].From) // A shutdown can lead its notice.
	}
	return input
}
