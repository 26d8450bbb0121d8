package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest/unfinished"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	rebuildEvery   = 30 * time.Second
	rebuildTimeout = 10 * time.Minute
	// checkpointEvery is how far a feed moves before its checkpoint is written again.
	checkpointEvery = 5 * time.Minute
)

// rebuilder starts again the workflows that Temporal has lost. They take up from the store,
// which knows what Slack and the receivers were told, so nobody is notified twice.
type rebuilder struct {
	*Worker
	// namespaceID is the one that the last pass found. It is empty before the first.
	namespaceID string
	// toCatchUp holds the clusters that may have had signals which no worker took, before this one came to the namespace.
	toCatchUp map[fact.Cluster]bool
	// shared holds the clusters that a worker of another namespace also takes for its own. Their workflows may be running there.
	shared map[fact.Cluster]bool
}

// keepRebuilding runs apart from the other maintenance, since one pass can take long.
func (w *Worker) keepRebuilding(ctx context.Context) {
	r := &rebuilder{Worker: w, shared: map[fact.Cluster]bool{}}
	for {
		w.do(ctx, "rebuild lost workflows", rebuildTimeout, r.pass)
		select {
		case <-time.After(rebuildEvery):
		case <-ctx.Done():
			return
		}
	}
}

// pass goes on past a failure, so that one cluster's bad record holds up no other.
func (r *rebuilder) pass(ctx context.Context) error {
	namespace, err := r.temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: r.namespace})
	if err != nil {
		return err
	}
	feeds, err := r.activities.Store.Feeds(ctx)
	if err != nil {
		return err
	}
	feeds = slices.DeleteFunc(feeds, func(feed projection.Feed) bool { return !r.isOurs(feed.Cluster) })

	if id := cmp.Or(namespace.GetNamespaceInfo().GetId(), r.namespace); id != r.namespaceID {
		r.enterNamespace(id, feeds)
	}
	var failures error
	for _, feed := range feeds {
		if err := r.checkCluster(ctx, feed); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", feed.Cluster, err))
		}
	}
	current, err := r.unfinished.Current(ctx, feeds)
	current = slices.DeleteFunc(current, r.mayRunElsewhere)
	return errors.Join(failures, err, r.restartIfLost(ctx, current))
}

// enterNamespace comes at the worker's start, and when its Temporal has lost its state.
func (r *rebuilder) enterNamespace(id string, feeds []projection.Feed) {
	r.namespaceID, r.toCatchUp = id, map[fact.Cluster]bool{}
	for _, feed := range feeds {
		r.toCatchUp[feed.Cluster] = true
	}
}

func (r *rebuilder) mayRunElsewhere(w unfinished.Workflow) bool {
	return r.shared[w.Cluster] || w.Cluster.IsUnknown() && len(r.shared) > 0
}

// visit notes in a cluster's checkpoint that our namespace has a worker, and finds out whether another has too.
func (r *rebuilder) visit(ctx context.Context, cluster fact.Cluster) (store.Checkpoint, error) {
	now := fact.Instant(r.activities.Now())
	checkpoint, err := r.activities.Store.UpdateCheckpoint(ctx, cluster, func(c *store.Checkpoint) {
		c.NoteVisit(r.namespaceID, now)
		if c.IsShared(r.namespaceID, now) {
			c.NamespaceID = "" // Whichever is left must catch up.
		}
	})
	switch {
	case err != nil:
	case !checkpoint.IsShared(r.namespaceID, now):
		delete(r.shared, cluster)
	case !r.shared[cluster]:
		r.log.Warn("workers of two Temporal namespaces have just used this store, so lost workflows are not rebuilt until one has been gone for 3 minutes; if both are to stay, give each its own only-clusters", "cluster", cluster)
		r.shared[cluster], r.toCatchUp[cluster] = true, true
	}
	return checkpoint, err
}

// checkCluster makes up for a cluster's lost signals, and then moves its checkpoint on.
func (r *rebuilder) checkCluster(ctx context.Context, feed projection.Feed) error {
	checkpoint, err := r.visit(ctx, feed.Cluster)
	if err != nil || r.shared[feed.Cluster] {
		return err
	}
	isSameTemporal := checkpoint.NamespaceID == r.namespaceID
	if checkpoint.NamespaceID != "" && !isSameTemporal {
		r.log.Warn("Temporal has lost its state, or another Temporal ran this cluster's workflows: rebuilding them from the store", "cluster", feed.Cluster)
		r.toCatchUp[feed.Cluster] = true
	}
	if r.toCatchUp[feed.Cluster] {
		recent, err := r.unfinished.Recent(ctx, feed, projection.Sooner(checkpoint.Reached, feed.Newest))
		if err != nil {
			return err
		}
		if isSameTemporal {
			err = r.catchUpOnSameTemporal(ctx, recent)
		} else {
			err = r.catchUpOnNewTemporal(ctx, recent)
		}
		if err != nil {
			return err
		}
		delete(r.toCatchUp, feed.Cluster)
	}
	if isSameTemporal && feed.Newest.Sub(checkpoint.Reached) < checkpointEvery {
		return nil
	}
	_, err = r.activities.Store.UpdateCheckpoint(ctx, feed.Cluster, func(c *store.Checkpoint) { c.NamespaceID, c.Reached = r.namespaceID, feed.Newest })
	return err
}

// catchUpOnNewTemporal wakes even a workflow that is there. A new fact may have started it, but not told it what the lost one was told.
func (r *rebuilder) catchUpOnNewTemporal(ctx context.Context, recent []unfinished.Workflow) error {
	lost, err := r.lost(ctx, recent)
	if err != nil {
		return err
	}
	r.report(lost)
	return r.restart(ctx, recent)
}

// catchUpOnSameTemporal leaves alone what has finished, which Temporal forgets after a while.
func (r *rebuilder) catchUpOnSameTemporal(ctx context.Context, recent []unfinished.Workflow) error {
	var suspects []unfinished.Workflow
	for _, w := range recent {
		status, err := r.statusOf(ctx, w.ID)
		if err != nil {
			return err
		}
		if status == cutShort || status == unknown && w.NeverRan {
			suspects = append(suspects, w)
		}
		// Starters may have signalled another Temporal meanwhile, in a move that was given up.
		if status == running {
			if err := r.signaller.Refresh(ctx, w); err != nil {
				return err
			}
		}
	}
	return r.restartIfLost(ctx, suspects)
}
