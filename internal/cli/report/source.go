package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const (
	usualSince timetext.Bound = "7d"
	// maxClockLead is how far a loss may move the window's end.
	maxClockLead = 30 * time.Minute
)

// start sets From. A length counts back from To, and a time without a date is one since first, if that is known.
func (r *Report) start(since timetext.Bound, now, first time.Time) error {
	start, err := since.Within(now, first, r.To)
	if err != nil {
		return err
	}
	if !start.Before(r.To) {
		return timetext.Error{Err: fmt.Errorf("--since %s is not before the end of the window, %s", since, r.instant(r.To))}
	}
	r.From = start.UTC()
	return nil
}

// CheckSince refuses what FromStore would, so that a wrong call need not open the store.
func CheckSince(since timetext.Bound, now time.Time) error {
	r := Report{To: now, zone: now.Location()}
	return r.start(cmp.Or(since, usualSince), now, time.Time{})
}

// Options are the settings, and the time, that a report depends on.
type Options struct {
	// Cluster is the value of --cluster, and may be empty.
	Cluster          string
	Router           route.Router
	PulseGap         time.Duration
	EpisodeRetention timetext.Duration
	// Meter is nil if no Prometheus is set.
	Meter *measure.Meter
	// Now is in the zone in which times are read and printed.
	Now time.Time
}

// FromStore reports on the stored episodes up to now: all, or those of the cluster that the options name.
func FromStore(ctx context.Context, s *store.Store, options Options, since timetext.Bound) (*Report, error) {
	r := newReport(Stored, options.Now.Location())
	r.To, r.Window = options.Now.UTC().Truncate(time.Second), "From the store, up to now."
	if err := r.start(cmp.Or(since, usualSince), options.Now, time.Time{}); err != nil {
		return nil, err
	}
	feeds, err := ownFeeds(ctx, s, options.Router)
	if err != nil {
		return nil, err
	}
	feeds = slices.DeleteFunc(feeds, func(f projection.Feed) bool { return !options.covers(f.Cluster) })
	episodes, err := r.addStored(ctx, s, options)
	if err != nil {
		return nil, err
	}
	if options.Cluster != "" && len(feeds)+episodes == 0 {
		return nil, fmt.Errorf("the store holds nothing of %s, so %w", options.Cluster, projection.ErrWhichCluster)
	}
	if r.From.Before(options.Now.Add(-options.EpisodeRetention.Get() - time.Minute)) {
		r.Caveats = append(r.Caveats, "Episodes are kept for "+options.EpisodeRetention.String()+", so older losses are missing.")
	}
	r.BlindSpots = []blindspot.Spot{}
	for _, feed := range feeds {
		r.BlindSpots = append(r.BlindSpots, blindspot.Find(feed, blindspot.CloudLogging, r.From)...)
	}
	r.finish(feeds, options.PulseGap)
	return r, r.measureStored(ctx, options.Meter, s, feeds)
}

func (o Options) covers(cluster fact.Cluster) bool {
	only, err := fact.ParseCluster(o.Cluster)
	return err != nil || cluster.Matches(only)
}

// addStored returns the number of episodes that it read.
func (r *Report) addStored(ctx context.Context, s *store.Store, options Options) (count int, err error) {
	err = s.WalkEpisodes(ctx, r.From, func(episodes []episode.Episode) error {
		episodes = slices.DeleteFunc(episodes, func(e episode.Episode) bool { return !options.covers(e.ClusterID()) })
		ids := make([]string, len(episodes))
		for i, e := range episodes {
			ids[i] = e.ID
		}
		entries, err := s.Outbox(ctx, ids...)
		if err != nil {
			return err
		}
		for _, e := range episodes {
			r.stretchTo(e.Losses, options.Now)
			r.add(e, entries[e.ID])
		}
		count += len(episodes)
		return nil
	})
	return count, err
}

// stretchTo moves the window's end to the losses that a cluster's clock may have dated after the present.
func (r *Report) stretchTo(losses []episode.Loss, present time.Time) {
	for _, loss := range losses {
		if !loss.At.After(present.Add(maxClockLead)) {
			r.To = projection.Latest(r.To, loss.At)
		}
	}
}

// FromExport reports on exported logs. Its window ends where they do.
func FromExport(ctx context.Context, export *replay.Export, options Options, since timetext.Bound) (*Report, error) {
	result, err := export.Result(ctx)
	if err != nil {
		return nil, err
	}
	feeds, err := ownFeeds(ctx, export, options.Router)
	if err != nil {
		return nil, err
	}
	_, lastEntry, err := export.Span(ctx)
	if err != nil {
		return nil, err
	}
	r := newReport(Exported, options.Now.Location())
	r.Window, r.BlindSpots = "From exported files: the whole input.", result.BlindSpots
	if r.From, r.To = extent(feeds, result.Episodes, lastEntry); since != "" && !r.To.IsZero() {
		if err = r.start(since, options.Now, r.From); err != nil {
			return nil, err
		}
		r.Window = "From exported files. The window ends where the input does, and --since counts back from there, not from now."
	}
	for _, coverage := range result.Clusters {
		if options.Router.Ours(coverage.Cluster) {
			r.SnapshotLimits = append(r.SnapshotLimits, coverage.Limits()...)
		}
	}
	if unread := result.Skipped[fact.Malformed] + result.Skipped[fact.Conflict]; unread > 0 {
		r.Caveats = append(r.Caveats, "The input has "+plural(unread, "damaged part")+", so losses may be missing.")
	}
	for _, e := range result.Episodes {
		r.add(e, outbox.Entry{})
	}
	r.finish(feeds, options.PulseGap)
	r.measure(ctx, options.Meter, result.Dips)
	return r, nil
}

func ownFeeds(ctx context.Context, view projection.View, router route.Router) ([]projection.Feed, error) {
	feeds, err := view.Feeds(ctx)
	return slices.DeleteFunc(slices.Clone(feeds), func(f projection.Feed) bool { return f.Newest.IsZero() || !router.Ours(f.Cluster) }), err
}

// extent runs from the first pulse or loss to the last fact. A loss long after the last entry has a wrong date.
func extent(feeds []projection.Feed, episodes []episode.Episode, lastEntry time.Time) (from, to time.Time) {
	include := func(t time.Time) { from, to = projection.Sooner(from, t), projection.Latest(to, t) }
	for _, feed := range feeds {
		include(feed.Newest)
		if len(feed.Pulses) > 0 {
			include(feed.Pulses[0].From)
		}
	}
	for _, e := range episodes {
		for _, loss := range e.Losses {
			if !loss.At.After(lastEntry.Add(maxClockLead)) {
				include(loss.At)
			}
		}
	}
	return from, to
}
