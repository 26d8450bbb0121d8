package dip

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// deletionTime is how long a deleted service's Pods may take to go. The ready ones may go first.
	deletionTime = 5 * time.Second
	// Respite is how long a service must have been better before its falling back is news.
	Respite = time.Minute
	// maxRelapses bounds those that a dip keeps.
	maxRelapses = 20
)

// grader finds the moments at which a dip broke its rule.
type grader struct {
	clock  clock
	counts []Count
	// end is Forever while the dip lasts.
	end time.Time

	broken []breach
	// deadline is when the rule will be broken if nothing changes.
	deadline time.Time
}

// breach is a stretch that broke the rule, with the moment at which it did.
type breach struct {
	Grade
	stretch projection.Interval
}

// grades returns the first outage and each worse one, in order.
func (g *grader) grades() []Grade {
	slices.SortFunc(g.broken, func(a, b breach) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(b.Outage.Severity(), a.Outage.Severity()))
	})
	var grades []Grade
	for _, b := range g.broken {
		if len(grades) == 0 || b.Outage.Severity() > grades[len(grades)-1].Outage.Severity() {
			grades = append(grades, b.Grade)
		}
	}
	return grades
}

// relapses returns the latest stretches in which a further hit broke the rule again, after a respite.
// A survivor that flaps makes none, or it would notify without end.
func (g *grader) relapses(changes []change) (relapses []projection.Interval) {
	isHit := map[int64]bool{}
	for _, c := range changes {
		if c.kind == wasHit {
			isHit[c.at.UnixNano()] = true
		}
	}
	slices.SortStableFunc(g.broken, func(a, b breach) int { return a.At.Compare(b.At) })
	// lastAsBad is, for each outage, when the service was last in it or in a worse one.
	lastAsBad := map[Outage]time.Time{}
	for _, b := range g.broken {
		if b.Outage == Slow {
			continue
		}
		last, wasBefore := lastAsBad[b.Outage]
		if wasBefore && b.stretch.From.Sub(last) > Respite && isHit[b.stretch.From.UnixNano()] {
			relapses = append(relapses, projection.Interval{From: b.At, To: b.stretch.To})
		}
		lastAsBad[b.Outage] = projection.Latest(last, b.stretch.To)
		lastAsBad[Degraded] = projection.Latest(lastAsBad[Degraded], b.stretch.To)
	}
	return relapses[max(len(relapses)-maxRelapses, 0):]
}

func (g *grader) checkCounts(rule Rule) {
	g.checkWhile(Down, rule.allows(0), func(c Count) bool { return c.Ready == 0 && c.Wanted > 1 })
	g.checkWhile(Down, rule.allows(loneDownFor), func(c Count) bool { return c.Ready == 0 && c.Wanted > 0 })
	g.checkWhile(Degraded, rule.allows(degradedFor), rule.tooFew)
}

// checkWhile checks each stretch in which the counts meet the condition.
func (g *grader) checkWhile(outage Outage, allowed time.Duration, condition func(Count) bool) {
	for _, stretch := range stretchesOf(g.counts, g.end, condition) {
		if g.wantedFellAt(stretch.From) {
			g.check(outage, max(allowed, deletionTime), stretch)
		} else {
			g.check(outage, allowed, stretch)
		}
	}
}

func (g *grader) wantedFellAt(t time.Time) bool {
	i, _ := slices.BinarySearchFunc(g.counts, t, func(c Count, t time.Time) int { return c.At.Compare(t) })
	return i > 0 && g.counts[i].Wanted < g.counts[i-1].Wanted
}

func (g *grader) check(outage Outage, allowed time.Duration, stretch projection.Interval) {
	due := g.clock.after(stretch.From, allowed)
	switch {
	case !due.Before(stretch.To):
	case allowed == 0 || g.clock.hasPassed(due):
		g.broken = append(g.broken, breach{Grade{Outage: outage, At: due}, stretch})
	default:
		g.deadline = projection.Earliest(g.deadline, due)
	}
}

// checkReplacements matches each Pod that becomes ready with the oldest hit that is still
// waiting, so that a long drain whose Pods are each replaced in good time is not slow.
func (g *grader) checkReplacements(changes []change, target int, allowed time.Duration) {
	var waiting []time.Time
	wasHitBefore := map[*replica]bool{}
	serveOldest := func(at time.Time) {
		g.check(Slow, allowed, projection.Interval{From: waiting[0], To: at})
		waiting = waiting[1:]
	}
	applyUpTo := func(t time.Time) {
		for ; len(changes) > 0 && !changes[0].at.After(t); changes = changes[1:] {
			switch c := changes[0]; {
			case c.kind == wasHit && c.hit.wasServing:
				waiting, wasHitBefore[c.pod] = append(waiting, c.at), true
			case c.kind == becameReady && len(waiting) > 0 && (wasHitBefore[c.pod] || c.at.Equal(c.pod.firstReady())):
				serveOldest(c.at)
				delete(wasHitBefore, c.pod)
			}
		}
	}
	for _, count := range g.counts {
		applyUpTo(count.At)
		// Fewer replacements are needed once the service wants fewer Pods.
		for len(waiting) > max(min(target, count.Wanted)-count.Ready, 0) {
			serveOldest(count.At)
		}
	}
	applyUpTo(g.end)
	if len(waiting) > 0 {
		serveOldest(g.end)
	}
}

// stretchesOf returns the stretches, up to end, in which the counts meet the condition.
func stretchesOf(counts []Count, end time.Time, condition func(Count) bool) []projection.Interval {
	var stretches []projection.Interval
	inside := false
	for _, c := range counts {
		switch {
		case condition(c) && !inside:
			stretches = append(stretches, projection.Interval{From: c.At, To: end})
		case !condition(c) && inside:
			stretches[len(stretches)-1].To = c.At
		}
		inside = condition(c)
	}
	return stretches
}
