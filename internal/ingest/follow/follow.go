// Package follow keeps a cluster's stored dips and incidents true to its facts.
// One workflow a cluster calls it, so it is their only writer.
package follow

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

const workflowPrefix = "dips/"

// WorkflowID names the workflow that follows a cluster's dips.
func WorkflowID(cluster fact.Cluster) string { return workflowPrefix + cluster.String() }

// ClusterOf reads the form that WorkflowID writes.
func ClusterOf(workflowID string) (fact.Cluster, bool) {
	name, ok := strings.CutPrefix(workflowID, workflowPrefix)
	cluster, err := fact.ParseCluster(name)
	return cluster, ok && err == nil
}

// News says that something may have changed dips from an event time on.
// The zero News only asks for a look at the feed.
type News struct {
	Since time.Time `json:"since,omitzero"`
	// Family has a new fact, or a new hit.
	Family dip.Family `json:"family,omitempty"`
	// Node has a new fact, which matters to the families that are followed already. LostNode matters to all that were on it.
	Node     string `json:"node,omitempty"`
	LostNode string `json:"lostNode,omitempty"`
	// All stands for every family that is followed.
	All bool `json:"all,omitempty"`
	// Repeat says that a workflow was lost, whose last pass may have saved changes and woken nobody.
	Repeat bool `json:"repeat,omitempty"`
	// Episode is to be woken afterwards, whether or not its dips have changed.
	Episode string `json:"episode,omitempty"`
}

// Merge keeps, of the news about each thing, the one that goes furthest back. It leaves out the zero News.
func Merge(news []News) []News {
	subject := func(n News) News {
		n.Since = time.Time{}
		return n
	}
	var merged []News
	index := map[News]int{}
	for _, n := range news {
		if i, seen := index[subject(n)]; seen {
			merged[i].Since = projection.Earliest(merged[i].Since, n.Since)
		} else if subject(n) != (News{}) {
			index[subject(n)] = len(merged)
			merged = append(merged, n)
		}
	}
	return merged
}

// Follower works on a store.
type Follower struct {
	Store       *store.Store
	Rules       dip.Rules
	QuietPeriod time.Duration
	Now         func() time.Time
	// Wake takes the IDs of the episodes and incidents that show something that has changed.
	Wake func(ctx context.Context, workflows []string) error
	// WakeSignals takes the event time from which dips that need signals have changed, or zero.
	// It returns the wall time at which it must be called again, or zero. It may be nil.
	WakeSignals func(ctx context.Context, guard store.Guard, cluster fact.Cluster, since time.Time) time.Time
}

// Result is what a pass leaves to its workflow.
type Result struct {
	// Services counts the families that were worked out, and Open those that still have a dip or a drain under way.
	Services int `json:"services"`
	Open     int `json:"open"`
	// NextPass is the wall time at which to look again even without news. It is zero for never.
	NextPass time.Time `json:"nextPass,omitzero"`
}

// pass is one run of Follow.
type pass struct {
	Follower
	guard  store.Guard
	finder dip.Finder
	feed   *projection.Feed
	now    time.Time
	// isRepeat is set when an earlier pass may have saved changes, and died before it woke anybody.
	isRepeat bool

	// active holds the families that are followed without end.
	active map[dip.Family]store.FollowedFamily
	// until is the latest end of the others that this pass has seen.
	until time.Time
	wake  map[string]bool
	// outagesChangedSince is Forever until an outage has changed.
	outagesChangedSince time.Time
	// signalsSince is zero until a dip needs its signals read.
	signalsSince time.Time
}

// runPass works out again the dips that the news, the feed or a deadline can have changed, and then the incidents.
func (f Follower) runPass(ctx context.Context, guard store.Guard, cluster fact.Cluster, news []News, isRepeat bool) (Result, error) {
	feed, err := f.Store.Feed(ctx, cluster)
	if err != nil {
		return Result{}, err
	}
	p := &pass{
		Follower: f, guard: guard, feed: &feed, now: f.Now().UTC(), isRepeat: isRepeat,
		wake: map[string]bool{}, outagesChangedSince: projection.Forever, signalsSince: recorrelatedSince(news),
	}
	p.finder = dip.Finder{Reader: placement.NewReader(f.Store, cluster, f.Rules.LookBack), Records: f.Store, Rules: f.Rules, Feed: &feed, Now: p.now}

	changes, err := p.gather(ctx, news)
	if err != nil {
		return Result{}, err
	}
	if err := p.announce(ctx, changes); err != nil {
		return Result{}, err
	}
	var followed []store.FollowedFamily
	err = p.finder.Revise(ctx, changes, func(revisions []dip.Revision) error {
		for _, revision := range revisions {
			followed = append(followed, p.followedAfter(revision, changes[revision.Family]))
		}
		return p.save(ctx, revisions)
	})
	if err != nil {
		return Result{}, err
	}
	if err := p.regroup(ctx); err != nil {
		return Result{}, err
	}
	if err := f.Wake(ctx, slices.Sorted(maps.Keys(p.wake))); err != nil {
		return Result{}, err
	}
	var signalsRetry time.Time
	if f.WakeSignals != nil {
		signalsRetry = f.WakeSignals(ctx, guard, cluster, p.signalsSince)
	}
	next, err := p.finish(ctx, followed)
	return Result{Services: len(changes), Open: len(p.active), NextPass: projection.Sooner(next, signalsRetry)}, err
}
