package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// maxReplacements bounds those that a dip keeps.
	maxReplacements = 100
	// patience is how long a Pod may take to start, or to go, before that counts as an obstacle.
	patience = time.Minute
	// schedulerRetry is how soon the scheduler finds room that was already being freed. So short a wait holds nothing up.
	schedulerRetry = 5 * time.Second
)

// obstacles gathers what kept a dip's replacements from serving.
type obstacles struct {
	clock clock
	span  projection.Interval

	ever, now           map[fact.Obstacle]bool
	causes              fact.SchedulingCauses
	starting, scheduled int
	// since is when the first obstacle was met.
	since time.Time
	// deadline is when patience runs out with a Pod.
	deadline time.Time
}

// explainDelay fills in the dip's replacements, and what held them. It returns when they were first held up, or Forever.
func explainDelay(d *Dip, changes []change, wanted *ledger, c clock) (heldUpAt time.Time) {
	o := &obstacles{clock: c, span: d.Span(), ever: map[fact.Obstacle]bool{}, now: map[fact.Obstacle]bool{}, since: projection.Forever, deadline: projection.Forever}
	d.Replacements = []Replacement{}
	for _, change := range changes {
		switch change.kind {
		case created:
			replacement := o.follow(change.pod)
			if d.BoundOnly {
				replacement.Running, replacement.Ready = time.Time{}, time.Time{} // It counted from its binding.
			}
			d.Replacements = append(d.Replacements, replacement)
		case createRefused:
			o.note(fact.CreateRefused, change.at, len(wanted.vacant) > 0)
		default:
		}
	}
	for _, p := range wanted.places {
		if p.pod != nil && !p.vacantSince.IsZero() {
			o.checkOldPod(p)
		}
	}
	for _, p := range wanted.falling {
		if p.fall.stuckAt.Before(o.span.To) && c.hasPassed(p.fall.stuckAt) {
			o.note(fact.OldPodTerminating, p.fall.stuckAt, true)
		}
	}

	d.Stuck, d.SchedulingCauses = listObstacles(o.ever), o.causes.List()
	if d.Open() {
		d.Starting, d.Scheduled = o.starting, o.scheduled
	}
	if now := listObstacles(o.now); d.Open() && len(now) > 0 {
		d.StuckNow = now
	}
	d.ReplacementsOmitted = max(len(d.Replacements)-maxReplacements, 0)
	d.Replacements = d.Replacements[:len(d.Replacements)-d.ReplacementsOmitted]
	d.awaitDeadline(o.deadline)
	return o.since
}

func listObstacles(set map[fact.Obstacle]bool) []fact.Obstacle {
	return slices.DeleteFunc(slices.Clone(fact.Obstacles), func(o fact.Obstacle) bool { return !set[o] })
}

func (o *obstacles) note(obstacle fact.Obstacle, at time.Time, holdsStill bool) {
	o.since = projection.Earliest(o.since, at)
	o.ever[obstacle] = true
	o.now[obstacle] = o.now[obstacle] || holdsStill
}

// follow tells a replacement's course until it was first ready.
func (o *obstacles) follow(pod *replica) Replacement {
	r := Replacement{Name: pod.Name, Created: pod.Created, Scheduled: o.within(pod.Placed), Ready: o.within(pod.firstReady()), Gone: o.within(pod.leftAt)}
	if !r.Scheduled.IsZero() {
		r.Node, r.Running = pod.Node, o.within(pod.firstRunning())
	}
	var current fact.Obstacle
	meet := func(obstacle fact.Obstacle, at time.Time) {
		current = obstacle
		o.note(obstacle, at, false)
		if !slices.ContainsFunc(r.Held, func(h Hold) bool { return h.Obstacle == obstacle }) {
			r.Held = append(r.Held, Hold{Obstacle: obstacle, At: at})
		}
	}
	// clearSince is when the Pod last got past an obstacle.
	clearSince := pod.Placed
	for _, e := range pod.Events {
		switch {
		case e.At.After(o.span.To) || e.At.After(pod.leftAt):
		case e.Pod.Held == fact.Unschedulable && pod.Placed.Sub(pod.Created) < schedulerRetry:
		case e.Pod.Held != "":
			meet(e.Pod.Held, e.At)
			o.causes = o.causes.Union(e.Pod.Causes)
		// A crash loop passes through running, and only Ready ends it.
		case current != "" && (e.Pod.Ready == fact.Ready || e.Pod.Running && current != fact.CrashLoop):
			current, clearSince = "", e.At
		}
	}
	if current == fact.Unschedulable && !r.Scheduled.IsZero() {
		current = ""
	}
	waitedUntil := projection.Earliest(pod.firstReady(), pod.leftAt)
	if at, tooLong := o.outlastsPatience(clearSince, waitedUntil); tooLong && current == "" {
		meet(fact.StaysNotReady, at)
	}

	isServing := len(pod.serving) > 0 && pod.serving[len(pod.serving)-1].To.Equal(projection.Forever)
	if !isServing && r.Gone.IsZero() {
		o.starting++
		if bound := pod.boundStretches(); len(bound) > 0 && bound[0].To.Equal(projection.Forever) {
			o.scheduled++
		}
		if current != "" {
			o.now[current] = true
		}
	}
	return r
}

// checkOldPod notices a hit Pod that is not replaced because its object is still there.
// If the Pod is starting again where it was, then what holds that up is the obstacle.
func (o *obstacles) checkOldPod(p *place) {
	for _, e := range slices.Backward(p.pod.EventsIn(projection.Interval{From: p.vacantSince, To: o.span.To})) {
		if e.Pod.Held != "" && e.At.After(p.vacantSince) && e.At.Before(projection.Earliest(p.pod.leftAt, o.span.To)) {
			o.note(e.Pod.Held, e.At, p.pod.leftAt.Equal(projection.Forever))
			return
		}
	}
	goneAt := p.pod.Deleted
	if p.pod.Owner.Kind.UsesReplicaSets() {
		goneAt = projection.Earliest(p.pod.Terminating, p.pod.Ended)
	}
	blockedUntil := projection.Earliest(goneAt, p.to)
	if at, tooLong := o.outlastsPatience(p.vacantSince, blockedUntil); tooLong {
		o.note(fact.OldPodTerminating, at, blockedUntil.Equal(projection.Forever))
	}
}

// outlastsPatience reports whether, and when, a wait became too long. If it yet may, it notes the deadline.
func (o *obstacles) outlastsPatience(from, to time.Time) (time.Time, bool) {
	due := o.clock.after(from, patience)
	if !due.Before(projection.Earliest(to, o.span.To)) {
		return due, false
	}
	if !o.clock.hasPassed(due) {
		o.deadline = projection.Earliest(o.deadline, due)
	}
	return due, o.clock.hasPassed(due)
}

// within is zero for what had not happened by the dip's end.
func (o *obstacles) within(t time.Time) time.Time {
	if t.Equal(projection.Forever) || t.After(o.span.To) {
		return time.Time{}
	}
	return t
}
