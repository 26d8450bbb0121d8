package report

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/reading"
	"github.com/nodefall/nodefall/internal/ingest/totals"
	"github.com/nodefall/nodefall/internal/store"
)

// FromStore reports on what the store holds of the clusters that the options cover. It reads a page at a time.
func FromStore(ctx context.Context, s *store.Store, options Options) (*Report, error) {
	w, err := options.storeWindow()
	if err != nil {
		return nil, err
	}
	feeds, err := options.ownFeeds(ctx, s)
	if err != nil {
		return nil, err
	}
	feeds = slices.DeleteFunc(feeds, func(f projection.Feed) bool { return !options.coversStored(f.Cluster) })
	r := newReport(Stored, w, feeds, options)
	r.describeStore()

	episodes, err := r.addStoredEpisodes(ctx, s)
	if err != nil {
		return nil, err
	}
	if options.Cluster != "" && len(feeds)+episodes == 0 {
		return nil, fmt.Errorf("the store holds nothing of %s, so %w", options.Cluster, projection.ErrWhichCluster)
	}
	if err := r.addStoredDips(ctx, s); err != nil {
		return nil, err
	}
	for _, p := range r.periods() {
		for i := range feeds {
			usage, err := totals.Usage(ctx, s, &feeds[i], p.Interval)
			if err != nil {
				return nil, err
			}
			p.addUsage(usage)
		}
	}
	r.finish()
	return r, nil
}

func (r *Report) describeStore() {
	r.Window = "From the store, up to now."
	if r.current.cut {
		r.Window = "From the store."
	}
	if !r.isKept(r.From) {
		r.Caveats = append(r.Caveats, "Episodes are kept for "+r.options.EpisodeRetention.String()+", so older losses are missing.")
	}
	r.BlindSpots = []blindspot.Spot{}
	for _, feed := range r.feeds {
		r.BlindSpots = append(r.BlindSpots, blindspot.Find(feed, blindspot.CloudLogging, r.From)...)
		if feed.Source == fact.FromWatch {
			r.addInput(Watcher)
		} else {
			r.addInput(CloudLogging)
		}
	}
}

// addStoredEpisodes returns the number of episodes that it read.
func (r *Report) addStoredEpisodes(ctx context.Context, s *store.Store) (count int, err error) {
	err = s.WalkEpisodes(ctx, r.periods()[0].From, func(episodes []episode.Episode) error {
		episodes = slices.DeleteFunc(episodes, func(e episode.Episode) bool { return !r.options.coversStored(e.ClusterID()) })
		var inWindow []string
		for _, e := range episodes {
			if e.End.After(r.From) {
				inWindow = append(inWindow, e.ID)
			}
		}
		entries, err := s.Outbox(ctx, inWindow...)
		if err != nil {
			return err
		}
		for _, e := range episodes {
			r.stretchTo(e.Losses)
			r.addEpisode(e, entries[e.ID])
		}
		count += len(episodes)
		return nil
	})
	return count, err
}

// stretchTo moves the window's end to the losses that a cluster's clock may have dated after the present.
func (r *Report) stretchTo(losses []episode.Loss) {
	for _, loss := range losses {
		if !r.current.cut && !loss.At.After(r.options.Now.Add(maxClockLead)) {
			r.current.To = projection.Latest(r.current.To, loss.At)
		}
	}
}

// feedsOfDips also has those of the clusters that are known only from a list, or from their episodes.
func (r *Report) feedsOfDips(ctx context.Context, s *store.Store) (map[fact.Cluster]*projection.Feed, error) {
	feeds := map[fact.Cluster]*projection.Feed{}
	for _, cluster := range r.Clusters {
		feeds[cluster] = &projection.Feed{Cluster: cluster}
	}
	stored, err := s.Feeds(ctx)
	for i, feed := range stored {
		if r.options.coversStored(feed.Cluster) {
			feeds[feed.Cluster] = &stored[i]
		}
	}
	return feeds, err
}

func (r *Report) addStoredDips(ctx context.Context, s *store.Store) error {
	feeds, err := r.feedsOfDips(ctx, s)
	if err != nil {
		return err
	}
	// The dips just before the window must be kept out of the signals' usual values.
	since := projection.Earliest(r.periods()[0].From, r.From.Add(-reading.Reach))
	wanted := func(d dip.Dip) bool { return r.covers(&d) && !d.From.After(r.current.To) }
	measured := newDipsToMeasure(r.options.Meter != nil)
	err = s.WalkDipsByStart(ctx, slices.Collect(maps.Keys(feeds)), since, wanted, func(dips []dip.Dip) error {
		if err := s.AttachSignals(ctx, dips); err != nil {
			return err
		}
		for i := range dips {
			d, feed := &dips[i], feeds[dips[i].ClusterID()]
			d.CatchUp(feed)
			r.addDip(d, feed)
			measured.add(d, r.From)
		}
		return nil
	})
	if err == nil {
		r.measure(ctx, measured.dips)
	}
	return err
}
