package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// shutdownReach is how far from a loss its shutdown can be.
	shutdownReach = 3 * time.Minute
	// usualRemoval is longer than a cluster takes to delete the object of a Node that has stopped.
	usualRemoval = 15 * time.Minute
	// slowStart is longer than a feed with readiness takes to show some after a Node's creation.
	slowStart = 15 * time.Minute
)

// node is what is known of one Node name.
type node struct {
	name string
	// lives has an item for each generation, oldest first.
	lives []life
	// questions counts the lives that need the Pods which had not ended by podsSince.
	questions int
	podsSince time.Time
	// podsUnknownUntil is the end of the last Pod whose record is damaged.
	podsUnknownUntil time.Time
}

// life is one generation, with what its losses and Pods say of it.
type life struct {
	projection.Generation
	group                 Group
	began                 time.Time
	isWanted, needsTiming bool
	firstReady            time.Time

	isDeleted bool
	// stopped is when its last loss stopped it. It is zero if none did, or if it is known to have come back.
	stopped time.Time
	// seenDown is set if the cluster itself showed that stop, and hadPods if a Pod that was there then still has a record.
	seenDown, hadPods bool
}

// reduce works out all that a record says without Pods.
func (m *Meter) reduce(record *projection.Node) *node {
	reduced := placement.ReduceNode(*record, shutdownReach)
	n := &node{name: record.Name, lives: livesOf(record, &reduced), podsSince: projection.Forever}
	for i := range n.lives {
		l := &n.lives[i]
		l.began = m.beginningOf(l.Generation)
		isServerless := l.Node != nil && l.Node.Serverless
		l.isWanted = !isServerless && slices.ContainsFunc(m.stretches, l.touches)
		l.needsTiming = l.isWanted && m.canTime(l.Generation)
		switch {
		case l.needsTiming:
			n.askForPods(l.Created)
		case l.isWanted && l.mayHaveLingered():
			n.askForPods(l.stopped.Add(-shutdownReach))
		}
	}
	return n
}

func (n *node) askForPods(since time.Time) {
	n.questions++
	n.podsSince = projection.Earliest(n.podsSince, since)
}

func livesOf(record *projection.Node, reduced *placement.Node) []life {
	deletes := map[int64]bool{}
	for _, e := range record.Events {
		if e.Kind == fact.NodeDeleted {
			deletes[e.At.UnixMicro()] = true
		}
	}
	lives := make([]life, len(reduced.Generations))
	positions := make(map[projection.Generation]int, len(lives))
	for i, g := range reduced.Generations {
		lives[i] = life{Generation: g, group: groupOf(g.Node), isDeleted: deletes[g.Ended.UnixMicro()]}
		positions[g] = i
	}
	for i := range reduced.Losses {
		loss := &reduced.Losses[i]
		if position, known := positions[loss.Generation]; known {
			lives[position].noteLoss(&loss.Loss.Loss)
		}
	}
	return lives
}

func groupOf(labels *fact.Node) Group {
	if labels == nil {
		return Group{Capacity: UnknownCapacity}
	}
	group := Group{Zone: labels.Zone, Pool: labels.Pool, MachineType: labels.MachineType, Capacity: Standard}
	if labels.Spot {
		group.Capacity = Spot
	}
	return group
}

// beginningOf bounds a generation that is known only by its delete. It may have been created in the last gap
// before that, and a list of the cluster would have shown it. A rollback's trust times are no lists.
func (m *Meter) beginningOf(g projection.Generation) time.Time {
	isOnlyDeleted := !g.SawCreation && g.Node == nil && !g.Ended.Equal(projection.Forever)
	if !isOnlyDeleted {
		return g.Created
	}
	began := g.Created
	for _, gap := range m.gaps {
		if gap.From.Before(g.Ended) {
			began = projection.Latest(began, projection.Earliest(gap.To, g.Ended))
		}
	}
	if m.feed.Rollback != nil {
		return began
	}
	return projection.Latest(began, m.feed.TrustedBy(g.Ended.Add(-shutdownReach)))
}

func (m *Meter) canTime(g projection.Generation) bool {
	if !g.SawCreation || g.Created.Before(m.podsKeptFrom) {
		return false
	}
	if !m.feed.Readiness || m.feed.ReadinessSince.After(g.Created.Add(slowStart)) {
		return false
	}
	return slices.ContainsFunc(m.stretches, func(in projection.Interval) bool { return in.Contains(g.Created) })
}

func (l *life) touches(in projection.Interval) bool {
	return l.began.Before(in.To) && !l.Ended.Before(in.From)
}

// noteLoss takes a generation's losses, oldest first.
func (l *life) noteLoss(loss *fact.Loss) {
	if l.Node == nil {
		l.group.Zone = cmp.Or(l.group.Zone, loss.Zone)
		l.group.Pool = cmp.Or(l.group.Pool, loss.Pool)
		if loss.Cause == fact.SpotPreemption {
			l.group.Capacity = Spot
		}
	}
	switch {
	case !loss.Back.IsZero():
		l.stopped = time.Time{}
	case !loss.Gradual():
		l.stopped, l.seenDown = loss.At, loss.BeganDown()
	case !loss.Drain.Stopped.IsZero():
		l.stopped, l.seenDown = loss.Drain.Stopped, true
	}
}

// mayHaveLingered reports whether the Node stopped, and no delete soon followed.
func (l *life) mayHaveLingered() bool {
	if l.stopped.IsZero() {
		return false
	}
	return !l.isDeleted || l.Ended.Sub(l.stopped) > usualRemoval
}

// end is when the Node's clock stops.
func (l *life) end(feed *projection.Feed) time.Time {
	if !l.mayHaveLingered() {
		return l.Ended
	}
	// A cloud soon deletes the object of a VM that has gone. With nothing else to go by, a late delete shows that it came back.
	wouldShowReturn := l.seenDown || l.hadPods && feed.Readiness
	if l.isDeleted && !wouldShowReturn {
		return l.Ended
	}
	return projection.Earliest(l.Ended, projection.Latest(l.began, l.stopped))
}
