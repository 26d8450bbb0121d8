package follow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// Follow runs a pass. If that needs a dip whose record is damaged, a second works the family out from all of its Pods that are left.
func (f Follower) Follow(ctx context.Context, guard store.Guard, cluster fact.Cluster, news []News, isRepeat bool) (Result, error) {
	strict := f
	strict.Store = f.Store.WithWholeDips()
	result, err := strict.runPass(ctx, guard, cluster, news, isRepeat)
	unreadable, ok := errors.AsType[*store.UnreadableDipsError](err)
	if !ok {
		return result, err
	}
	news = slices.Clone(news)
	var incidents []string
	for _, d := range unreadable.Dips {
		news = append(news, News{Family: d.Family, Since: f.Now().UTC().Add(-f.Rules.PodRetention)})
		if d.Incident != "" {
			incidents = append(incidents, d.Incident)
		}
	}
	if result, err = f.runPass(ctx, guard, cluster, news, true); err != nil {
		return Result{}, err
	}
	// This comes last, since the damaged records are what tells a repeated attempt of the work.
	if err := f.Store.DiscardDips(ctx, unreadable.Dips); err != nil {
		return Result{}, err
	}
	return result, f.Wake(ctx, incidents)
}

// NewsOfUnreadable makes a pass read a dip whose record is damaged.
func NewsOfUnreadable(d dip.Tracking, now time.Time) News {
	return News{Family: d.Family, Since: projection.Earliest(d.Until, now.UTC())}
}
