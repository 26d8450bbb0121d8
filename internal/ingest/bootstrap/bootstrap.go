// Package bootstrap seeds the projection from a list of a cluster's objects,
// verifies it, and records the time from which it can be trusted.
package bootstrap

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// factsPerWrite bounds one batch of seeds.
const factsPerWrite = 2000

// Bootstrap is one run's parts and choices.
type Bootstrap struct {
	ingest.Projector
	// Cluster is the value of --cluster. It may be empty if the store knows only one.
	Cluster string
	// Take lists the cluster. It is called once for each comparison.
	Take     func(context.Context) (*snapshot.Snapshot, error)
	Progress io.Writer

	// Verify compares without writing.
	Verify bool
	// Prune also ends the objects whose disappearance nothing explains.
	Prune bool
	// Lag is how long the feed gets to bring a change, and Pause the time between the two comparisons.
	Lag, Pause time.Duration
}

// Run carries the bootstrap out. A difference is part of the result, and no error.
func (b Bootstrap) Run(ctx context.Context) (*Result, error) {
	first, err := b.Take(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := b.cluster(ctx, first)
	if err != nil {
		return nil, err
	}
	result := &Result{Cluster: cluster, At: first.At, Nodes: first.Nodes(), Pods: first.Pods(), Verify: b.Verify}
	if !b.Verify {
		if err := b.seed(ctx, first, result); err != nil {
			return nil, err
		}
	}
	if result.Difference, err = b.compare(ctx, first, cluster); err != nil || !result.Empty() {
		return result, err
	}

	// What changes between the two lists reaches the projection only through the feed.
	fmt.Fprintln(b.Progress, "The first comparison agrees. Comparing again.")
	select {
	case <-time.After(b.Pause):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	second, err := b.Take(ctx)
	if err != nil {
		return nil, err
	}
	if result.Difference, err = b.compare(ctx, second, cluster); err != nil || !result.Empty() {
		return result, err
	}
	return result, b.trust(ctx, result)
}

func (b Bootstrap) cluster(ctx context.Context, s *snapshot.Snapshot) (fact.Cluster, error) {
	feeds, err := b.Store.Feeds(ctx)
	if err != nil {
		return fact.Cluster{}, err
	}
	cluster, err := projection.PickCluster(feeds, b.Cluster)
	if err != nil {
		return cluster, err
	}
	known := slices.ContainsFunc(feeds, func(f projection.Feed) bool { return f.Cluster == cluster })
	if !known && s.OnGCE && (cluster.Project == fact.Absent || cluster.Location == fact.Absent) {
		return cluster, fmt.Errorf("no log entry of %s has arrived yet, so name it as its entries will: --cluster PROJECT/LOCATION/%[1]s", cluster.Name)
	}
	if !b.Router.Ours(cluster) {
		return cluster, fmt.Errorf("%s is not in only-clusters", cluster)
	}
	return cluster, nil
}

func (b Bootstrap) seed(ctx context.Context, s *snapshot.Snapshot, result *Result) (err error) {
	feed, err := b.Store.Feed(ctx, result.Cluster)
	if err != nil {
		return err
	}
	if s.At.Before(feed.StaleBefore(b.Now(), b.PodRetention)) {
		return fmt.Errorf("the snapshot of %s is older than the Pod retention, and would revive Pods that have expired: take a new one", s.At.Format(time.RFC3339))
	}
	fmt.Fprintf(b.Progress, "Seeding %d Nodes and %d Pods of %s.\n", result.Nodes, result.Pods, result.Cluster)
	if result.Seeded, err = b.applyInBatches(ctx, s.Facts(result.Cluster), result); err != nil {
		return err
	}
	difference, err := s.Compare(ctx, b.Store, result.Cluster)
	if err != nil {
		return err
	}
	stale := slices.DeleteFunc(difference.OnlyInProjection, func(g snapshot.StaleObject) bool { return !g.Explained && !b.Prune })
	result.Ended, err = b.applyInBatches(ctx, s.DeletionFacts(result.Cluster, stale), result)
	return err
}

// applyInBatches returns how many of the facts were new.
func (b Bootstrap) applyInBatches(ctx context.Context, facts []fact.Fact, result *Result) (added int, err error) {
	for chunk := range slices.Chunk(facts, factsPerWrite) {
		results, err := b.Apply(ctx, chunk)
		if err != nil {
			return 0, err
		}
		for _, r := range results {
			if !r.Duplicate && r.Rejected == "" {
				added++
			}
			if len(r.Placed) > 0 {
				result.wake(r.Wakes...) // The worker's sweep removes the waits, and wakes these if we cannot.
			}
		}
	}
	return added, nil
}

// compare gives a feed that is alive the time to bring what the snapshot already shows.
func (b Bootstrap) compare(ctx context.Context, s *snapshot.Snapshot, cluster fact.Cluster) (snapshot.Difference, error) {
	return backoff.Retry(ctx, func() (snapshot.Difference, error) {
		difference, err := s.Compare(ctx, b.Store, cluster)
		if err != nil || difference.Empty() {
			return difference, backoff.Permanent(err)
		}
		feed, err := b.Store.Feed(ctx, cluster)
		now := b.Now()
		if err != nil || now.Sub(s.At) > b.Lag || now.Sub(feed.HeardAt) > b.Lag {
			return difference, backoff.Permanent(err)
		}
		return difference, fmt.Errorf("%d objects differ", len(difference.OnlyInCluster)+len(difference.OnlyInProjection))
	}, backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		fmt.Fprintf(b.Progress, "%v; waiting for the feed.\n", err)
	}))
}

// trust records the trust time and lists the episodes to wake, unless an earlier one still holds.
func (b Bootstrap) trust(ctx context.Context, result *Result) error {
	renewed := false
	note := func(feed *projection.Feed) {
		renewed = !b.Verify && (result.Ended > 0 || feed.NeedsRefresh || feed.CoverageGapAt(result.At) != "")
		if renewed {
			feed.Trust(result.At)
		}
		result.NoFeed = feed.Newest.IsZero()
		if feed.CoverageGapAt(result.At) == "" {
			result.TrustedSince = feed.TrustedBy(result.At)
		}
	}
	if b.Verify {
		feed, err := b.Store.Feed(ctx, result.Cluster)
		note(&feed)
		return err
	}
	if err := b.Store.UpdateFeed(ctx, result.Cluster, note); err != nil || !renewed {
		return err
	}
	err := b.Store.WalkEpisodes(ctx, result.At.Add(-b.PodRetention), func(episodes []episode.Episode) error {
		for _, e := range episodes {
			if e.ClusterID() == result.Cluster && (e.Impact().MayUndercount() || e.End.After(result.At)) {
				result.list(e.ID)
				for _, loss := range e.Losses {
					result.LostNodes = append(result.LostNodes, ingest.Wake{Workflow: e.ID, Node: loss.Node})
				}
			}
		}
		return nil
	})
	if len(result.Wake) > 0 {
		// The seeds may be Pods of a service that has a dip.
		result.LostNodes = append(result.LostNodes, ingest.Wake{Workflow: follow.WorkflowID(result.Cluster), News: follow.News{All: true}})
	}
	return err
}
