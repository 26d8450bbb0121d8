package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/store"
)

// nodeChange is what a batch does to one Node record. With no items it only makes the name known.
type nodeChange struct {
	cluster fact.Cluster
	name    string
	items   []*item
}

type nodeChanges map[string]*nodeChange

func (c nodeChanges) add(cluster fact.Cluster, name string, items ...*item) {
	key := projection.NodeKey(cluster, name)
	if c[key] == nil {
		c[key] = &nodeChange{cluster: cluster, name: name}
	}
	c[key].items = append(c[key].items, items...)
}

// applyNodes also keeps the Node names of clusters outside the allow-list. Without
// them those clusters' lost VMs would be reported as belonging to an unknown one.
func (b *batch) applyNodes(ctx context.Context) error {
	changes, arrived := nodeChanges{}, arrivals{}
	targets := map[fact.Cluster]map[string]*item{}
	for _, it := range b.items {
		switch {
		case it.Source == fact.FromCompute, it.Rejected != "" && it.Rejected != fact.NotOurCluster:
		case it.Kind.AboutPod():
			node := cmp.Or(it.life.Node, it.Pod.Node)
			if node == "" {
				continue
			}
			if targets[it.Cluster] == nil {
				targets[it.Cluster] = map[string]*item{}
			}
			targets[it.Cluster][node] = it
			if it.Duplicate {
				arrived.note(node, it) // Its first delivery may have stored the name, and died.
			}
		case it.Kind.AboutNode() && (it.Rejected == "" || it.Loss == nil):
			changes.add(it.Cluster, it.Name, it)
			arrived.note(it.Name, it)
		}
	}
	for cluster, byName := range targets {
		known, err := b.Store.Nodes(ctx, cluster, slices.Sorted(maps.Keys(byName)))
		if err != nil {
			return err
		}
		for name, it := range byName {
			if node, ok := known[name]; ok {
				b.nodes[projection.NodeKey(cluster, name)] = node
			} else {
				changes.add(cluster, name)
				arrived.note(name, it)
			}
		}
	}
	if err := b.writeNodes(ctx, changes); err != nil {
		return err
	}
	return b.addWaitingVMs(ctx, arrived)
}

func (b *batch) writeNodes(ctx context.Context, changes nodeChanges) error {
	return b.Store.UpdateNodes(ctx, slices.Sorted(maps.Keys(changes)), func(key string, node *projection.Node) bool {
		change := changes[key]
		changed := node.Name == ""
		node.Cluster, node.Name = change.cluster, change.name
		for _, it := range change.items {
			changed = it.note(node.Add(it.Fact, b.Bucket)) || changed
		}
		if feed := b.feeds[node.Cluster]; feed != nil && changed && !feed.Newest.IsZero() {
			node.Forget(feed.Newest.Add(-b.NodeRetention))
		}
		if changed {
			b.compact(node, change.items)
		}
		b.nodes[key] = *node
		return changed
	})
}

// compact bounds a record, and has a fact that filled it tell if a recent loss had to go.
func (b *batch) compact(node *projection.Node, items []*item) {
	dropped, feed := node.Compact(), b.feeds[node.Cluster]
	if feed != nil && dropped.After(feed.staleBefore) && len(items) > 0 {
		items[0].FullNode = projection.NodeKey(node.Cluster, node.Name)
	}
}

// applyVMs gives each lost VM its cluster, and records the loss on that cluster's Node.
func (b *batch) applyVMs(ctx context.Context) error {
	losses := slices.DeleteFunc(slices.Clone(b.items), func(it *item) bool { return it.Source != fact.FromCompute })
	if len(losses) == 0 {
		return nil
	}
	decisions, err := b.decideVMs(ctx, losses)
	if err != nil {
		return err
	}
	changes := nodeChanges{}
	for _, it := range losses {
		decision, decided := decisions[it.ID]
		it.Unresolved, it.Rejected = !decided, decision.Skipped
		if it.Unresolved || it.Rejected != "" {
			continue
		}
		it.Cluster = decision.Cluster
		if err := b.rejectIfUnwanted(ctx, it); err != nil {
			return err
		}
		if it.Rejected == "" {
			changes.add(it.Cluster, it.Name, it)
		}
	}
	return b.writeNodes(ctx, changes)
}

// routeDecisions holds, by fact ID, the decisions of the losses that have one.
type routeDecisions map[string]route.Decision

// decideVMs leaves a loss that gets no decision waiting.
func (b *batch) decideVMs(ctx context.Context, losses []*item) (routeDecisions, error) {
	facts := make([]fact.Fact, len(losses))
	for i, it := range losses {
		facts[i] = it.Fact
	}
	known, err := b.readCandidates(ctx, facts)
	if err != nil {
		return nil, err
	}
	decisions, err := b.routeVMs(ctx, facts, known)
	if err != nil {
		return nil, err
	}
	return decisions, b.startWaits(ctx, losses, decisions)
}

// routeVMs stores the decisions that can be made. The first cluster to be stored
// stands, so one loss lives in one episode whatever is redelivered.
func (b *batch) routeVMs(ctx context.Context, losses []fact.Fact, known candidates) (routeDecisions, error) {
	byID := map[string]fact.Fact{}
	for _, loss := range losses {
		byID[loss.ID] = loss
	}
	decisions := routeDecisions{}
	err := b.Store.UpdateRoutes(ctx, slices.Sorted(maps.Keys(byID)), func(id string, stored *store.Route) bool {
		loss := byID[id]
		if stored.Cluster == (fact.Cluster{}) {
			if decision, ok := b.Router.Route(loss, known.nodes[loss.Name], known.feeds); ok {
				*stored = store.Route{At: loss.At, Decision: decision}
			} else if b.giveUp {
				*stored = store.Route{At: loss.At, Decision: b.Router.GiveUp(loss, known.feeds)}
			}
		}
		if stored.At.IsZero() {
			return false
		}
		decisions[id] = stored.Decision
		return true
	})
	return decisions, err
}
