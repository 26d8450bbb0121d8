package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// foldedGaps are gaps whose changes all count at their last instant. The list after a gap dates the Pods that
// came, but not those that went, so only the counts before it and after it are known. They are in order.
type foldedGaps []projection.Interval

// lastInstant is just inside the gap. The watcher dates there what it cannot date better.
func lastInstant(gap projection.Interval) time.Time { return gap.To.Add(-time.Microsecond) }

// inGap includes the gap's end, which is the time of the list.
func inGap(gap projection.Interval, t time.Time) bool { return t.After(gap.From) && !t.After(gap.To) }

// foldGaps makes up for the gaps that a list ended. One in which no Pod was lost from sight keeps its own times.
func foldGaps(replicas []*replica, gaps []projection.Interval) {
	var folded foldedGaps
	for _, gap := range gaps {
		if slices.ContainsFunc(replicas, func(r *replica) bool { return r.wentUnseenIn(gap) }) {
			folded = append(folded, gap)
		}
	}
	for _, r := range replicas {
		if len(folded) > 0 {
			r.fold(folded)
		}
		// An operator may be slow to replace a Pod, or down itself, so only Kubernetes' own controllers show what they want.
		r.missing = r.Owner.Kind.IsService() && slices.ContainsFunc(gaps, func(gap projection.Interval) bool { return inGap(gap, r.Deleted) })
	}
}

// wentUnseenIn reports whether the Pod counted at the gap's start, and stopped at some unknown time in it.
func (r *replica) wentUnseenIn(gap projection.Interval) bool {
	undatedLoss := slices.ContainsFunc(r.losses, func(l *placement.Loss) bool { return l.At.Equal(lastInstant(gap)) })
	if !undatedLoss && !inGap(gap, r.Deleted) {
		return false
	}
	return r.leftAt.After(gap.From) && r.downSince(gap.From).Equal(projection.Forever)
}

func (gaps foldedGaps) date(t time.Time) time.Time {
	for _, gap := range gaps {
		if inGap(gap, t) {
			t = lastInstant(gap)
		}
	}
	return t
}

// fold moves the replica's times. It copies the record, which others share.
func (r *replica) fold(gaps foldedGaps) {
	record := *r.Pod.Pod
	record.Events = make([]fact.Event, len(r.Events))
	for i, e := range r.Events {
		e.At = gaps.date(e.At)
		record.Events[i] = e
	}
	r.Pod, r.folded = &placement.Pod{Pod: &record, Life: r.Life}, gaps

	times := []*time.Time{&r.Created, &r.Placed, &r.Terminating, &r.Ended, &r.Deleted, &r.leftAt}
	for i := range r.serving {
		times = append(times, &r.serving[i].From, &r.serving[i].To)
	}
	for i := range r.trials {
		times = append(times, &r.trials[i])
	}
	for _, t := range times {
		*t = gaps.date(*t)
	}
	r.serving = slices.DeleteFunc(r.serving, func(s projection.Interval) bool { return !s.To.After(s.From) })
	r.dateDowns()
}

// beforeGaps moves a time that is in a gap back to its start, so that a gap is always read whole.
func beforeGaps(t time.Time, gaps []projection.Interval) time.Time {
	for _, gap := range slices.Backward(gaps) {
		if inGap(gap, t) {
			t = gap.From
		}
	}
	return t
}
