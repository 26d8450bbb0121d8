package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/store"
)

// wakeFollowers wakes the workflow that follows a cluster's dips, and any that waits for its feed.
func (b *batch) wakeFollowers(ctx context.Context, cluster fact.Cluster, items []*item) error {
	followed, err := b.Store.FollowedCluster(ctx, cluster)
	if err != nil {
		return err
	}
	// One fact carries these for the batch. Until it is acknowledged, it will come again.
	last := items[len(items)-1]
	last.Wakes = append(last.Wakes, b.wakesOfFeed(&b.feeds[cluster].Feed, followed)...)

	deadline := followed.NextWait(b.feeds[cluster].Newest)
	byFamily := map[dip.Family][]*item{}
	for _, it := range items {
		it.NextDeadline = deadline
		switch {
		case it.Kind == fact.Pulse || it.Kind == fact.BodilessCall || !followed.Follows(it.mattersSince()):
		case it.repeat.IsIdle():
		case it.Kind.AboutNode():
			it.tell(follow.News{Node: it.Name})
		case it.Name == "":
			it.tell(follow.News{All: true})
		default:
			if it.UID == "" && it.life.Owner.Kind == "" {
				if err := b.locate(ctx, it); err != nil {
					return err
				}
			}
			if family := dip.FamilyOf(it.Namespace, it.life.Owner); family != "" {
				byFamily[family] = append(byFamily[family], it)
			}
		}
	}
	families, err := b.Store.FollowedFamilies(ctx, cluster, slices.Collect(maps.Keys(byFamily)))
	for family, f := range families {
		for _, it := range byFamily[family] {
			if !it.mattersSince().After(f.Until) {
				it.tell(follow.News{Family: family})
			}
		}
	}
	return err
}

// mattersSince is the earliest event time that the fact tells of.
func (it *item) mattersSince() time.Time {
	since := it.At
	if it.life.CrashLooped {
		since = since.Add(-dip.TrialTime) // It may undo a recovery.
	}
	if it.Loss != nil {
		since = projection.Earliest(since, it.Loss.At)
	}
	if it.namesOwner {
		since = projection.Earliest(since, it.life.Created)
	}
	return projection.Sooner(since, it.hitAt)
}

func (it *item) tell(news follow.News) {
	news.Since = it.mattersSince()
	it.Wakes = append(it.Wakes, Wake{Workflow: follow.WorkflowID(it.Cluster), News: news})
}

func (b *batch) wakesOfFeed(feed *projection.Feed, followed store.FollowedCluster) (wakes []Wake) {
	for workflow, at := range followed.Waits {
		if !feed.Newest.Before(at) {
			wakes = append(wakes, Wake{Workflow: workflow, Occasion: at.String()})
		}
	}
	coverage := feed.Coverage(b.PulseGap)
	if _, differs := coverage.DiffersFrom(followed.Coverage); differs && followed.Cluster == feed.Cluster {
		wakes = append(wakes, Wake{Workflow: follow.WorkflowID(feed.Cluster), Occasion: fact.NewID(fmt.Sprint(followed.Coverage, coverage))})
	}
	return wakes
}
