package workload

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// step is a count that holds from an instant on.
type step struct {
	at    time.Time
	count int
}

// timeline is a count of Pods over time, with one step for each instant.
type timeline []step

// countOver adds up the stretches in which each Pod counts.
func countOver(stretches []projection.Interval) timeline {
	changes := make([]step, 0, 2*len(stretches))
	for _, s := range stretches {
		changes = append(changes, step{s.From, +1})
		if !s.To.Equal(projection.Forever) {
			changes = append(changes, step{s.To, -1})
		}
	}
	slices.SortFunc(changes, func(a, b step) int { return a.at.Compare(b.at) })
	var line timeline
	count := 0
	for i, change := range changes {
		count += change.count
		if i+1 == len(changes) || !changes[i+1].at.Equal(change.at) {
			line = append(line, step{change.at, count})
		}
	}
	return line
}

// after returns the steps that come later than t.
func (l timeline) after(t time.Time) timeline {
	return l[sort.Search(len(l), func(i int) bool { return l[i].at.After(t) }):]
}

func (l timeline) until(t time.Time) timeline { return l[:len(l)-len(l.after(t))] }

func (l timeline) at(t time.Time) int {
	if past := l.until(t); len(past) > 0 {
		return past[len(past)-1].count
	}
	return 0
}

func (l timeline) justBefore(t time.Time) int { return l.at(t.Add(-time.Nanosecond)) }

// whenReaches follows the count from t until it reaches target. It returns when that
// was, or Forever, and the lowest count on the way.
func (l timeline) whenReaches(t time.Time, target int) (reached time.Time, fewest int) {
	fewest = l.at(t)
	if fewest >= target {
		return t, fewest
	}
	for _, s := range l.after(t) {
		if s.count >= target {
			return s.at, fewest
		}
		fewest = min(fewest, s.count)
	}
	return projection.Forever, fewest
}

// replica is one Pod of a workload, with its Node and the losses that hit it.
type replica struct {
	*placement.Pod
	node placement.Node
	hits []*placement.Loss
}

func newReplica(pod *placement.Pod, node placement.Node) replica {
	r := replica{Pod: pod, node: node}
	for i := range node.Losses {
		if node.Losses[i].Hit(pod) {
			r.hits = append(r.hits, &node.Losses[i])
		}
	}
	return r
}

// readyStretches are the times in which the Pod served. A hit Pod is down until its
// next Ready, although a dead Node's Pods stay ready in the API server for a while.
func (r replica) readyStretches() []projection.Interval {
	var stretches []projection.Interval
	for i, e := range r.Events {
		if e.Pod.Ready != fact.Ready || len(stretches) > 0 && stretches[len(stretches)-1].To.After(e.At) {
			continue
		}
		end := r.stopsCountingAt(e.At)
		if j := slices.IndexFunc(r.Events[i:], func(e fact.Event) bool { return e.Pod.Ready == fact.NotReady }); j >= 0 {
			end = projection.Earliest(end, r.Events[i+j].At)
		}
		if end.After(e.At) {
			stretches = append(stretches, projection.Interval{From: e.At, To: end})
		}
	}
	return stretches
}

// boundStretches are the times in which the Pod held a place on a working Node.
func (r replica) boundStretches() []projection.Interval {
	stretches := r.readyStretches()
	// A Node that is lost again with the Pod on it had come back.
	hitLater := slices.ContainsFunc(r.hits, func(l *placement.Loss) bool { return l.At.After(r.Placed) })
	boundToDeadNode := !r.Ran && !hitLater && slices.ContainsFunc(r.node.Losses, func(l placement.Loss) bool {
		return l.Generation.AliveAt(r.Placed) && r.Placed.After(l.At) && r.Placed.Before(l.Shutdown.To)
	})
	end := r.stopsCountingAt(r.Placed)
	if r.Refused || boundToDeadNode || !end.After(r.Placed) {
		return stretches
	}
	stretches = slices.DeleteFunc(stretches, func(s projection.Interval) bool { return s.From.Before(end) })
	return append(stretches, projection.Interval{From: r.Placed, To: end})
}

// stopsCountingAt is when the Pod next stops counting, for any reason but its own readiness.
func (r replica) stopsCountingAt(t time.Time) time.Time {
	generation, _ := projection.GenerationAt(r.node.Generations, t)
	stop := projection.Earliest(generation.Ended, projection.Earliest(r.Terminating, r.Ended))
	for _, loss := range r.hits {
		if down := loss.DownAt(r.Pod); !down.Before(t) {
			stop = projection.Earliest(stop, down)
		}
	}
	return stop
}

// nodeLabels are those of the Node that the Pod was placed on, or nil if they are not known.
func (r replica) nodeLabels() *fact.Node {
	generation, _ := projection.GenerationAt(r.node.Generations, r.Placed)
	var last *fact.Node
	if n := len(r.node.Generations); n > 0 {
		last = r.node.Generations[n-1].Node
	}
	return cmp.Or(generation.Node, last)
}

func count(replicas []replica, stretches func(replica) []projection.Interval) timeline {
	var all []projection.Interval
	for _, r := range replicas {
		all = append(all, stretches(r)...)
	}
	return countOver(all)
}
