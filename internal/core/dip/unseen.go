package dip

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// inferUnseen works out what became of the hit Pods whose status the feed does not show.
func inferUnseen(replicas []*replica, since, now time.Time) {
	if !slices.ContainsFunc(replicas, func(r *replica) bool { return r.countsAsBound }) {
		return
	}
	pods := slices.DeleteFunc(slices.Clone(replicas), func(r *replica) bool { return r.IsRefusal() || !r.Owner.Kind.UsesReplicaSets() })
	slices.SortFunc(pods, func(a, b *replica) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.UID, b.UID)) })
	lives := make([]projection.Interval, len(pods))
	for i, r := range pods {
		lives[i] = projection.Interval{From: r.Created, To: r.leftAt}
	}
	c := creates{pods: pods, lives: projection.NewSpans(lives), explained: map[*replica]bool{}, replaced: map[*replica]bool{}}

	// The Pods that were seen to leave account for some.
	for _, old := range pods {
		if old.givenUpAt().After(old.leftAt) {
			c.explainOne(old, old.leftAt, old.leftAt.Add(deletionTime))
		}
	}
	c.inferShutdowns(since)
	c.inferRestarts(replicas, now)
}

// inferShutdowns allows for a VM's shutdown that leads its notice. All that the feed shows of it is
// the creates that follow. Taken for a scale-up, they would leave the service short for ever.
// Creates before since show nothing, because the Pods that they replaced are not known.
func (c creates) inferShutdowns(since time.Time) {
	for _, old := range c.pods {
		if !old.countsAsBound || len(old.serving) == 0 || len(old.losses) == 0 || old.losses[0].Gradual() {
			continue
		}
		bound, lostAt := &old.serving[0], old.losses[0].DownAt(old.Pod)
		if !bound.To.Equal(lostAt) || !old.Shutdown.Equal(projection.Forever) || c.wasRollingOut(old, lostAt) {
			continue
		}
		if replacement := c.explainOne(old, projection.Latest(since, lostAt.Add(-unreadyGrace)), lostAt); replacement != nil {
			bound.To = replacement.Created.Add(-time.Microsecond)
		}
	}
}

// countAsBoundUntilReported is for a Pod from before the feed had readiness. If the first
// word of it is that it has become ready, then it was not before, and nothing is presumed.
func (r *replica) countAsBoundUntilReported() {
	reportedAt := projection.Forever
	if i := slices.IndexFunc(r.Events, func(e fact.Event) bool { return e.Pod.Ready != "" }); i >= 0 {
		if r.Events[i].Pod.Ready == fact.Ready {
			return
		}
		reportedAt = r.Events[i].At
	}
	bound := r.boundStretches()
	if len(bound) == 0 || !bound[0].From.Equal(r.Placed) || !reportedAt.After(r.Placed) {
		return
	}
	bound[0].To = projection.Earliest(bound[0].To, reportedAt)
	r.serving, r.countsAsBound = slices.Insert(r.serving, 0, bound[0]), true
}

// isPresumedReady reports whether a Pod began to count without having been seen ready.
func (c change) isPresumedReady() bool {
	return c.kind == becameReady && c.pod.countsAsBound && (c.at.Equal(c.pod.Placed) || c.isPresumedRestart())
}

// creates holds Pods in the order of their creation, which of them have a known reason, and which Pods they replaced.
type creates struct {
	pods                []*replica
	lives               projection.Spans
	explained, replaced map[*replica]bool
}

// explainOne takes the first Pod without a reason that was created between two times, and could replace the old one. It is nil if there is none.
func (c creates) explainOne(old *replica, from, to time.Time) *replica {
	first, _ := slices.BinarySearchFunc(c.pods, from, func(r *replica, t time.Time) int { return r.Created.Compare(t) })
	for _, r := range c.pods[first:] {
		if !r.Created.Before(to) {
			break
		}
		if !c.explained[r] && r.Created.After(old.Placed) && sameTemplate(r, old) {
			c.explained[r], c.replaced[old] = true, true
			return r
		}
	}
	return nil
}

// wasRollingOut reports whether the Pod's workload had another template shortly before t. Its creates then show nothing.
func (c creates) wasRollingOut(pod *replica, t time.Time) bool {
	shortlyBefore := projection.Interval{From: t.Add(-unreadyGrace), To: t}
	return slices.ContainsFunc(c.lives.Touching(shortlyBefore), func(i int) bool {
		r := c.pods[i]
		wasThere := r.Created.Before(t) && r.leftAt.After(shortlyBefore.From)
		return wasThere && r.workload() == pod.workload() && !sameTemplate(r, pod)
	})
}
