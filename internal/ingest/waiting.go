package ingest

import (
	"context"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// A lost VM's wait is stored before its Node is looked for one last time, and a Node's name is stored
// before its waiting VMs are looked for. So whichever comes second finds the other.

// arrivals holds, by Node name, the fact that may have made the name known.
type arrivals map[string]*item

// note leaves the waiting VMs of another installation's cluster to that one.
func (a arrivals) note(name string, it *item) {
	if it.Rejected == "" {
		a[name] = it
	}
}

// addWaitingVMs adds to the batch the losses that wait for one of the names.
func (b *batch) addWaitingVMs(ctx context.Context, arrived arrivals) error {
	vms, err := b.Store.WaitingVMsNamed(ctx, slices.Sorted(maps.Keys(arrived))...)
	for _, vm := range vms {
		b.items = append(b.items, &item{Fact: vm.Loss, foundBy: arrived[vm.Loss.Name]})
	}
	return err
}

// startWaits stores the wait of each loss that is undecided, and adds the decisions that can be made after all.
func (b *batch) startWaits(ctx context.Context, losses []*item, decisions routeDecisions) error {
	var waiting []fact.Fact
	for _, it := range losses {
		if _, decided := decisions[it.ID]; !decided && it.foundBy == nil {
			waiting = append(waiting, it.Fact)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	if err := b.Store.AddWaitingVMs(ctx, waiting); err != nil {
		return err
	}
	known, err := b.readCandidates(ctx, waiting)
	if err != nil {
		return err
	}
	matched := slices.DeleteFunc(waiting, func(loss fact.Fact) bool {
		_, ok := b.Router.Route(loss, known.nodes[loss.Name], known.feeds)
		return !ok
	})
	late, err := b.routeVMs(ctx, matched, known)
	maps.Copy(decisions, late)
	return err
}

// candidates is what lost VMs are matched with.
type candidates struct {
	// nodes holds those of every cluster, by name.
	nodes map[string][]projection.Node
	feeds []projection.Feed
}

func (b *batch) readCandidates(ctx context.Context, losses []fact.Fact) (candidates, error) {
	names := map[string]bool{}
	for _, loss := range losses {
		names[loss.Name] = true
	}
	nodes, err := b.Store.NodesNamed(ctx, slices.Collect(maps.Keys(names))...)
	known := candidates{nodes: map[string][]projection.Node{}}
	for _, node := range nodes {
		known.nodes[node.Name] = append(known.nodes[node.Name], node)
	}
	if err == nil && (len(b.Router.Prefixes) > 0 || b.giveUp) {
		known.feeds, err = b.Store.Feeds(ctx)
	}
	return known, err
}

// handOverFound gives each placed VM's wakes to the fact that found it, which comes again until they are sent.
// One that is skipped is left to the sweep, which counts it.
func (b *batch) handOverFound(context.Context) error {
	for _, it := range b.items {
		if it.foundBy == nil {
			continue
		}
		it.foundBy.Wakes = append(it.foundBy.Wakes, it.Wakes...)
		if !it.Unresolved && it.Rejected == "" {
			it.foundBy.Placed = append(it.foundBy.Placed, it.ID)
		}
	}
	return nil
}
