package dip

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// unreadyGrace is how long before a VM's loss its Pod may have turned unready because of it.
	unreadyGrace = 30 * time.Second
	// orphanLife is how long Kubernetes may take to delete a Pod whose Node is gone.
	orphanLife = 2 * time.Minute
)

// replica is one Pod of a service, with its Node and the losses that hit it.
type replica struct {
	*placement.Pod
	node   placement.Node
	losses []*placement.Loss
	// downs are the times at which those took it out of service, in order.
	downs []time.Time
	// taken holds its hits, once nothing more will move them.
	taken []hit
	// serving are the stretches in which it counts as ready, in order.
	serving []projection.Interval
	// trials are the times at which it came out of a crash loop and began to serve.
	trials []time.Time
	// countsAsBound is set if it serves from its binding, since the feed could not show it becoming ready.
	countsAsBound bool
	// restarts are the times from which it is presumed to be running again where a loss took it.
	restarts []time.Time
	// leftAt is when it began to terminate, or finished.
	leftAt time.Time
	// folded has moved its times, and missing is set if its object went in a gap.
	folded  foldedGaps
	missing bool
}

// hit is one loss taking one replica.
type hit struct {
	*replica
	loss *placement.Loss
	at   time.Time
	// wasServing is set when the hit lowered the count of ready Pods. Only such a hit opens a dip.
	wasServing bool
	// draining is set while the Pod waits for its turn in a drain.
	draining bool
	// wasLeaving is set if the Pod was terminating before its VM was lost. Its owner may not want it back.
	wasLeaving bool
}

// newReplica counts a bound Pod as ready if the feed has no readiness.
func newReplica(pod *placement.Pod, node placement.Node, feed *projection.Feed) *replica {
	r := &replica{Pod: pod, node: node, losses: node.LossesOf(pod)}
	r.dateDowns()
	r.serving = r.readyStretches()
	r.dropFalseStarts()
	switch {
	case feed.LacksReadiness():
		r.serving, r.countsAsBound = r.boundStretches(), true
	case feed.GainedReadinessAfter(r.Placed):
		r.countAsBoundUntilReported()
	}
	r.leftAt = projection.Earliest(projection.Earliest(r.Terminating, r.Ended), r.orphanedAt())
	return r
}

func (r *replica) dateDowns() {
	r.downs = make([]time.Time, len(r.losses))
	for i, loss := range r.losses {
		r.downs[i] = loss.DownAt(r.Pod)
	}
	slices.SortFunc(r.downs, time.Time.Compare)
}

func (r *replica) workload() Workload { return Workload{Kind: r.Owner.Kind, Name: r.Owner.Name} }

func (r *replica) givenUpAt() time.Time { return projection.Earliest(r.Unwanted, r.Retired) }

func (r *replica) servesAt(t time.Time) bool {
	return slices.ContainsFunc(r.serving, func(s projection.Interval) bool { return s.Contains(t) })
}

// firstReady is Forever for a Pod that has never served.
func (r *replica) firstReady() time.Time {
	if len(r.serving) == 0 {
		return projection.Forever
	}
	return r.serving[0].From
}

// firstRunning is Forever for a Pod whose containers have never started.
func (r *replica) firstRunning() time.Time {
	for _, e := range r.Events {
		if e.Pod.Running {
			return projection.Earliest(e.At, r.firstReady())
		}
	}
	return r.firstReady()
}

func (r *replica) hits() []hit {
	if r.taken != nil {
		return r.taken
	}
	hits := make([]hit, len(r.losses))
	for i, loss := range r.losses {
		h := hit{replica: r, loss: loss, at: r.folded.date(loss.DownAt(r.Pod))}
		if h.at.Equal(projection.Forever) {
			h.at, h.draining = loss.At, true
		}
		earliest := h.at
		if !loss.Gradual() {
			earliest, h.wasLeaving = h.at.Add(-unreadyGrace), r.Terminating.Before(h.at)
		}
		ended := sort.Search(len(r.serving), func(i int) bool { return r.serving[i].To.After(h.at) })
		if !h.draining && ended > 0 && !r.serving[ended-1].To.Before(earliest) {
			h.at, h.wasServing = r.serving[ended-1].To, true
		}
		hits[i] = h
	}
	return hits
}

// downSince is when a loss took the Pod, if it had not served again before t, and otherwise Forever.
func (r *replica) downSince(t time.Time) time.Time {
	var lastBack time.Time
	if begun := sort.Search(len(r.serving), func(i int) bool { return !r.serving[i].From.Before(t) }); begun > 0 {
		lastBack = r.serving[begun-1].From
	}
	hits := r.hits()
	for i := range hits {
		if h := &hits[i]; h.at.After(lastBack) && h.at.Before(t) && !h.draining {
			return h.at
		}
	}
	return projection.Forever
}

// orphanedAt ends a Pod whose delete the feed missed, so that it is not wanted for ever.
func (r *replica) orphanedAt() time.Time {
	if g, arrived := r.node.LastGenerationOf(r.Pod); arrived {
		return projection.Earliest(g.Ended.Add(orphanLife), projection.Forever)
	}
	return projection.Forever
}

// readyStretches are the times in which the Pod served. A hit Pod is down until its
// next Ready, although a dead Node's Pods stay ready in the API server for a while.
func (r *replica) readyStretches() []projection.Interval {
	var stretches []projection.Interval
	for _, e := range r.eventsWithReturns() {
		last := len(stretches) - 1
		isServing := last >= 0 && stretches[last].To.After(e.At)
		switch {
		case e.Pod.Ready == fact.NotReady && isServing:
			stretches[last].To = e.At
		case e.Pod.Ready == fact.Ready && !isServing:
			stretches = append(stretches, projection.Interval{From: e.At, To: r.stopsCountingAt(e.At)})
		}
	}
	return slices.DeleteFunc(stretches, func(s projection.Interval) bool { return !s.To.After(s.From) })
}

// eventsWithReturns adds a Ready for each time that the Pod's Node came back before anybody had marked
// the Pod unready. Its kubelet then has nothing to correct, and the Pod would stay down for ever.
func (r *replica) eventsWithReturns() []fact.Event {
	var returns []fact.Event
	for _, loss := range r.losses {
		down := loss.DownAt(r.Pod)
		if loss.Back.IsZero() || !r.ReadyAt(down) || r.TurnsUnreadyIn(projection.Interval{From: down, To: loss.Back.Add(unreadyGrace)}) {
			continue
		}
		returns = append(returns, fact.Event{At: loss.Back, Pod: &fact.Pod{Ready: fact.Ready}})
	}
	if len(returns) == 0 {
		return r.Events
	}
	events := slices.Concat(r.Events, returns)
	slices.SortStableFunc(events, fact.Compare)
	return events
}

// boundStretches are the times in which the Pod held a place on a working Node.
func (r *replica) boundStretches() []projection.Interval {
	stretches := r.readyStretches()
	// A Node that is lost again with the Pod on it had come back.
	hitLater := slices.ContainsFunc(r.losses, func(l *placement.Loss) bool { return l.At.After(r.Placed) })
	near := r.node.LossesNear(projection.Interval{From: r.Placed, To: r.Placed})
	boundToDeadNode := !r.Ran && !hitLater && slices.ContainsFunc(near, func(l *placement.Loss) bool {
		return l.Generation.AliveAt(r.Placed) && r.Placed.After(l.At) && r.Placed.Before(l.Shutdown.To)
	})
	end := r.stopsCountingAt(r.Placed)
	if r.Refused || boundToDeadNode || !end.After(r.Placed) {
		return stretches
	}
	stretches = slices.DeleteFunc(stretches, func(s projection.Interval) bool { return s.From.Before(end) })
	return slices.Insert(stretches, 0, projection.Interval{From: r.Placed, To: end})
}

// stopsCountingAt is when the Pod next stops counting, for any reason but its own readiness.
func (r *replica) stopsCountingAt(t time.Time) time.Time {
	generation, _ := projection.GenerationAt(r.node.Generations, t)
	stop := projection.Earliest(generation.Ended, projection.Earliest(r.Terminating, r.Ended))
	if next, _ := slices.BinarySearchFunc(r.downs, t, time.Time.Compare); next < len(r.downs) {
		stop = projection.Earliest(stop, r.downs[next])
	}
	return stop
}

// capacity is the price class of a Pod's Node.
type capacity int

const (
	unknownCapacity capacity = iota
	spot
	standard
)

func (r *replica) capacity() capacity {
	generation, _ := projection.GenerationAt(r.node.Generations, r.Placed)
	var last *fact.Node
	if n := len(r.node.Generations); n > 0 {
		last = r.node.Generations[n-1].Node
	}
	labels := cmp.Or(generation.Node, last)
	preempted := slices.ContainsFunc(r.losses, func(l *placement.Loss) bool { return l.Cause == fact.SpotPreemption })
	switch {
	case preempted || labels != nil && labels.Spot:
		return spot
	case labels != nil:
		return standard
	}
	return unknownCapacity
}

func sameTemplate(a, b *replica) bool {
	return a.workload() == b.workload() && a.templateHash() == b.templateHash()
}

// templateHash falls back on the Pod's name, OWNER-HASH-SUFFIX, for a record of format 1.
func (r *replica) templateHash() string {
	if r.Owner.Template != "" || r.Owner.Kind != fact.Deployment {
		return r.Owner.Template
	}
	hash, _, _ := strings.Cut(strings.TrimPrefix(r.Name, r.Owner.Name+"-"), "-")
	return hash
}
