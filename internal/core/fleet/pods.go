package fleet

import (
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// fastestRestart is less than a VM takes to stop, boot and have a ready Pod.
const fastestRestart = 45 * time.Second

// notePod takes from a Pod when its Node was first of use, and whether that ran on after a loss.
func (n *node) notePod(pod *placement.Pod) {
	if !pod.Owner.StaysWithNode() {
		n.podsUnknownUntil = projection.Latest(n.podsUnknownUntil, pod.UnknownUntil(pod.Life))
	}
	if l := n.lifeAt(pod.Placed); l != nil {
		l.notePlaced(pod)
	}
	for _, e := range pod.Events {
		if e.Pod.Ready != fact.Ready {
			continue
		}
		if l := n.lifeAt(e.At); l != nil {
			l.noteReady(pod, e.At)
		}
	}
}

// lifeAt returns nil if the name had no Node at t.
func (n *node) lifeAt(t time.Time) *life {
	i := sort.Search(len(n.lives), func(i int) bool { return n.lives[i].Ended.After(t) })
	if i == len(n.lives) || !n.lives[i].AliveAt(t) {
		return nil
	}
	return &n.lives[i]
}

func (l *life) notePlaced(pod *placement.Pod) {
	if l.stopped.IsZero() || !pod.UnknownUntil(pod.Life).IsZero() {
		return
	}
	switch {
	case !pod.Placed.After(l.stopped):
		l.hadPods = l.hadPods || pod.Ended.After(l.stopped.Add(-shutdownReach))
	// A DaemonSet's Pods are also bound to a Node that is down.
	case pod.Placed.After(l.stopped.Add(shutdownReach)) && !pod.Owner.StaysWithNode() && !l.seenDown:
		l.stopped = time.Time{}
	}
}

func (l *life) noteReady(pod *placement.Pod, at time.Time) {
	isFirst := !pod.Owner.StaysWithNode() && (l.firstReady.IsZero() || at.Before(l.firstReady))
	isBack := !l.stopped.IsZero() && at.After(l.stopped.Add(fastestRestart)) && pod.Ended.After(l.stopped.Add(shutdownReach))
	if !isFirst && !isBack || pod.Arrival(l.Generation).After(at) {
		return
	}
	if isFirst {
		l.firstReady = at
	}
	if isBack {
		l.stopped = time.Time{}
	}
}
