package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// vmsPerStep keeps the sweep's transactions short, since those of a first post queue behind them.
const vmsPerStep = 100

// VMSweep ends the waits of lost VMs that no Node's arrival has ended. Any number can share a store.
//
// It lists the waiting VMs once in each ClusterWait, and remembers when each is due.
// A wait that begins after one listing cannot run out before the next.
type VMSweep struct {
	Projector
	ClusterWait time.Duration
	Wake        func(context.Context, []Wake) error
	// Skipped hears of each VM that went to no episode, from the one sweep that ended its wait.
	Skipped func(loss fact.Fact, reason fact.Reason)

	// due holds when each wait runs out, by loss ID.
	due    map[string]time.Time
	listed time.Time
	// feeds are those that were known at the listing, if vm-prefixes need any.
	feeds []projection.Feed
}

// Pass ends the waits that are due. Those that it fails on are left for the next.
func (s *VMSweep) Pass(ctx context.Context) error {
	failure := s.listIfOutdated(ctx)
	now := s.Now()
	due := slices.DeleteFunc(slices.Collect(maps.Keys(s.due)), func(id string) bool { return s.due[id].After(now) })
	for ids := range slices.Chunk(due, vmsPerStep) {
		failure = cmp.Or(failure, s.endOrSplit(ctx, ids))
	}
	return failure
}

func (s *VMSweep) listIfOutdated(ctx context.Context) (err error) {
	var feeds []projection.Feed
	if s.Router.NeedsFeeds() {
		if feeds, err = s.Store.Feeds(ctx); err != nil {
			return err
		}
	}
	now := s.Now()
	hasSameFeeds := slices.EqualFunc(feeds, s.feeds, func(a, b projection.Feed) bool { return a.Cluster == b.Cluster })
	if hasSameFeeds && now.Before(s.listed.Add(s.ClusterWait)) {
		return nil
	}
	vms, err := s.Store.WaitingVMs(ctx)
	if err != nil {
		return err
	}
	s.due, s.listed, s.feeds = make(map[string]time.Time, len(vms)), now, feeds
	for _, vm := range vms {
		s.due[vm.Loss.ID] = s.dueAt(vm)
	}
	return nil
}

func (s *VMSweep) dueAt(vm store.WaitingVM) time.Time {
	if decision, ok := s.Router.Route(vm.Loss, nil, s.feeds); ok && decision.Skipped == "" {
		return s.listed
	}
	if !s.Router.CouldBeOurs(vm.Loss) {
		return vm.Since.Add(2 * s.ClusterWait) // An installation that shares the store, and could hold it, goes first.
	}
	return vm.Since.Add(s.ClusterWait)
}

// endOrSplit halves a step that fails, so that one bad record holds up no other VM.
// It stops splitting where both halves fail, as they do when the store or Temporal is down.
// Each pass takes the VMs in another order, and so parts those that share a half.
func (s *VMSweep) endOrSplit(ctx context.Context, ids []string) error {
	err := s.end(ctx, ids)
	for err != nil && len(ids) > 1 {
		left, right := ids[:len(ids)/2], ids[len(ids)/2:]
		leftErr, rightErr := s.end(ctx, left), s.end(ctx, right)
		switch {
		case leftErr == nil:
			ids, err = right, rightErr
		case rightErr == nil:
			ids, err = left, leftErr
		default:
			return leftErr
		}
	}
	return err
}

// end removes a wait only once its episode has been woken.
func (s *VMSweep) end(ctx context.Context, ids []string) error {
	losses, err := s.Store.StillWaiting(ctx, ids)
	if err != nil {
		return err
	}
	results, err := s.apply(ctx, losses, true)
	if err != nil {
		return err
	}
	var wakes []Wake
	var settled []string
	for i, result := range results {
		wakes, settled = append(wakes, result.Wakes...), append(settled, losses[i].ID)
	}
	if err := s.Wake(ctx, wakes); err != nil {
		return err
	}
	removed, err := s.Store.RemoveWaitingVMs(ctx, settled)
	if err != nil {
		return err
	}
	for i, result := range results {
		if result.Rejected != "" && removed[losses[i].ID] {
			s.Skipped(losses[i], result.Rejected)
		}
	}
	for _, id := range ids {
		delete(s.due, id)
	}
	return nil
}
