// Package ingest applies facts to the store, and says which workflows must hear of them.
package ingest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/store"
)

// Result is what became of one fact.
type Result struct {
	// Rejected says why the fact was not applied.
	Rejected fact.Reason
	// Cause goes with fact.Unstorable.
	Cause     error
	Duplicate bool
	// Unresolved is set for the loss of a VM that matches no cluster yet. Its wait is stored.
	Unresolved bool
	// FullNode names the fact's Node if its record was full, and dropped a loss that later facts could still have corrected.
	FullNode string
	// Placed holds the IDs of the waiting losses whose Node this fact made known. Their waits may be removed once Wakes are sent.
	Placed []string
	// Wakes are the same for a redelivery, since the first delivery may have died before signalling.
	Wakes []Wake
	// NextDeadline is the next event time that a workflow of the fact's cluster waits for, or zero.
	NextDeadline time.Time
}

// Wake asks a workflow to look again.
type Wake struct {
	// Workflow is the ID of an episode, of an incident, or of the workflow that follows a cluster's dips.
	Workflow string
	// Node is for an episode, and News for the dips. Both may be empty.
	Node string
	News follow.News
	// Occasion is set on a wake that every fact repeats until the workflow has dealt with it.
	Occasion string
}

// Options are the settings, and the clock, that applying a fact depends on.
type Options struct {
	Router route.Router

	Bucket, LookBack, PulseGap, RecoveryWatch time.Duration
	PodRetention, NodeRetention               time.Duration

	Now func() time.Time
}

// Projector applies facts to a store.
type Projector struct {
	Store *store.Store
	Options
}

// Apply stores the facts and returns a result for each. After an error, applying them again is safe.
func (p Projector) Apply(ctx context.Context, facts []fact.Fact) ([]Result, error) {
	return p.applyWhatFits(ctx, facts, false)
}

// Resolve applies the loss of a VM. With giveUp, one that still matches no cluster waits no longer.
func (p Projector) Resolve(ctx context.Context, loss fact.Fact, giveUp bool) (Result, error) {
	results, err := p.applyWhatFits(ctx, []fact.Fact{loss}, giveUp)
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// batch is one call's facts on their way into the store.
type batch struct {
	Projector
	giveUp bool
	items  []*item
	feeds  map[fact.Cluster]*clusterFeed
	// nodes holds the records that were read or written, by key.
	nodes map[string]projection.Node
}

// item is a fact and its result.
type item struct {
	fact.Fact
	Result
	// life is that of the fact's Pod, with the fact applied.
	life projection.Life
	// namesOwner is set for the first of a Pod's facts to give its owner, which brings all its past into a service.
	namesOwner bool
	// repeat is zero unless the fact says again what earlier ones of its Pod did.
	repeat projection.Repeat
	// hitAt is the time of the first loss that may have hit the Pod, if this fact bears on that.
	hitAt time.Time
	// foundBy is set for the loss of a waiting VM, which joined the batch since that fact names its Node.
	foundBy *item
}

func (p Projector) apply(ctx context.Context, facts []fact.Fact, giveUp bool) ([]Result, error) {
	b := &batch{
		Projector: p, giveUp: giveUp, items: make([]*item, len(facts)),
		feeds: map[fact.Cluster]*clusterFeed{}, nodes: map[string]projection.Node{},
	}
	for i, f := range facts {
		b.items[i] = &item{Fact: f}
	}
	// The order matters twice. Nodes are read after Pods are written, so a loss that
	// this batch does not see is correlated later and sees these Pods. And a feed
	// advances last, so that it never claims to be past facts that are not yet stored.
	for _, step := range []func(context.Context) error{b.applyPods, b.applyNodes, b.applyVMs, b.advanceFeeds, b.findWakes, b.handOverFound} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	results := make([]Result, len(facts))
	for i, it := range b.items[:len(facts)] {
		results[i] = it.Result
	}
	return results, nil
}

// findWakes says which workflows must hear of each fact that was applied.
func (b *batch) findWakes(ctx context.Context) error {
	episodes := b.waker()
	byCluster := map[fact.Cluster][]*item{}
	for _, it := range b.items {
		if it.Rejected == "" && !it.Unresolved {
			episodes.wake(it)
			byCluster[it.Cluster] = append(byCluster[it.Cluster], it)
		}
	}
	for cluster, items := range byCluster {
		if err := b.wakeFollowers(ctx, cluster, items); err != nil {
			return err
		}
	}
	return nil
}

func (it *item) note(outcome projection.Outcome) (changed bool) {
	it.Duplicate = outcome == projection.Duplicate
	if outcome == projection.Conflict {
		it.Rejected = fact.Conflict
	}
	return outcome == projection.Added
}

func (b *batch) applyPods(ctx context.Context) error {
	var ofPods []*item
	for _, it := range b.items {
		if it.Source == fact.FromCompute {
			continue
		}
		if err := b.rejectIfUnwanted(ctx, it); err != nil {
			return err
		}
		if it.Rejected == "" && it.Kind.AboutPod() {
			ofPods = append(ofPods, it)
		}
	}
	if err := b.findRepeats(ctx, ofPods); err != nil {
		return err
	}
	groups := map[bool]map[string][]*item{false: {}, true: {}}
	for _, it := range ofPods {
		group, key := groups[it.UID == ""], it.podKey()
		group[key] = append(group[key], it)
	}
	for uidless, group := range groups {
		err := b.Store.UpdatePods(ctx, uidless, slices.Sorted(maps.Keys(group)), func(key string, pod *projection.Pod) (changed bool) {
			for _, it := range group[key] {
				changed = it.note(it.addTo(pod)) || changed
			}
			life := pod.Life()
			for _, it := range group[key] {
				if !it.sharesRecord() {
					it.life, it.repeat = life, pod.RepeatOf(it.Event)
					it.namesOwner = pod.OwnerNamedBy() == it.ID
				}
			}
			return changed
		})
		if err != nil {
			return err
		}
	}
	return b.locateUIDlessEvents(ctx, groups[true])
}

// locateUIDlessEvents finds the Node of the Pod that an event without a UID happened to.
func (b *batch) locateUIDlessEvents(ctx context.Context, byKey map[string][]*item) error {
	for _, items := range byKey {
		event := items[0]
		if event.life.Node != "" || event.Name == "" {
			continue
		}
		if err := b.locate(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// locate gives an event without a UID the life of the Pod that it happened to.
func (b *batch) locate(ctx context.Context, event *item) error {
	pods, err := projection.FindPods(ctx, b.Store, projection.PodQuery{
		Cluster: event.Cluster, Index: projection.ByName, Values: []string{event.Namespace + "/" + event.Name},
	})
	for _, pod := range pods {
		if slices.ContainsFunc(pod.Events, func(e fact.Event) bool { return e.ID == event.ID }) {
			event.life, event.repeat = pod.Life(), pod.RepeatOf(event.Event)
		}
	}
	return err
}
