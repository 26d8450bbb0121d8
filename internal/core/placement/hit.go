package placement

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// shutdownLength is how long a Spot VM has from its notice, and so how long a Pod's shutdown can take.
const shutdownLength = 30 * time.Second

// Victims returns the Pods that the loss hit, out of those bound to its Node's name.
func (l *Loss) Victims(pods []*Pod) []*Pod {
	began := l.shutdownBegan(pods)
	var victims []*Pod
	for _, pod := range pods {
		// A Node that is shutting down refuses new Pods, but may die before it reports that.
		boundDuringShutdown := !pod.Ran && pod.Shutdown.Equal(projection.Forever) && pod.Placed.After(began)
		if l.Hit(pod) && !boundDuringShutdown {
			victims = append(victims, pod)
		}
	}
	return victims
}

// shutdownBegan is the first sign that the Node was going down, or Forever if there was none.
func (l *Loss) shutdownBegan(pods []*Pod) time.Time {
	began := projection.Forever
	for _, pod := range pods {
		if !l.Gradual() && l.endedByShutdown(pod) {
			began = projection.Earliest(began, pod.Shutdown)
		}
	}
	return began
}

// Hit reports whether the loss hit a Pod that was bound to its Node's name.
func (l *Loss) Hit(pod *Pod) bool {
	if pod.Refused {
		return false
	}
	if l.Gradual() {
		return l.drained(pod)
	}
	at := projection.Earliest(l.At, l.Generation.Ended.Add(-time.Nanosecond))
	return pod.On(l.Generation, at) || l.endedByShutdown(pod) || l.removedAhead(pod)
}

// Reach is a time that the Extent of every Pod that the loss hit has an instant in common with. It includes Shutdown.
func (l *Loss) Reach() projection.Interval {
	reach := projection.Interval{From: projection.Earliest(l.Shutdown.From, l.At), To: projection.Latest(l.Shutdown.To, l.At)}
	reach.From = projection.Earliest(reach.From, l.Generation.Ended.Add(-time.Nanosecond))
	reach.From = projection.Sooner(reach.From, l.DrainBegan)
	if !l.Gradual() {
		return reach
	}
	end := projection.Sooner(l.Ended(), l.Overtaken)
	if end.IsZero() {
		end = l.Generation.Ended
	}
	reach.To = projection.Latest(reach.To, projection.Latest(end, l.Drain.Stopped))
	return reach
}

// removedAhead reports whether a drain that the loss set off removed the Pod before the notice's instant.
func (l *Loss) removedAhead(pod *Pod) bool {
	ahead := projection.Interval{From: l.DrainBegan, To: l.At}
	return !l.DrainBegan.IsZero() && ahead.Contains(pod.Terminating) && !pod.Arrival(l.Generation).After(pod.Terminating)
}

// endedByShutdown reports whether this loss's shutdown is what ended the Pod.
func (l *Loss) endedByShutdown(pod *Pod) bool {
	return !pod.Shutdown.Before(l.Shutdown.From) && !pod.Shutdown.After(l.Shutdown.To) &&
		!pod.Arrival(l.Generation).After(pod.Shutdown)
}

// drained reports whether the Pod was there at the drain's start or was bound before
// its end. A drain that the Node outlived, or that was overtaken, hit only the Pods that it had removed or that stopped with the Node.
func (l *Loss) drained(pod *Pod) bool {
	if pod.Arrival(l.Generation).Equal(projection.Forever) || pod.Ended.Before(l.At) || l.finishedInPeace(pod) {
		return false
	}
	end := projection.Sooner(l.Ended(), l.Overtaken)
	if end.IsZero() {
		return true
	}
	stopped := l.Drain.Stopped
	stoppedUnderIt := l.Overtaken.IsZero() && !stopped.IsZero() && pod.On(l.Generation, stopped)
	return stoppedUnderIt || !pod.Terminating.Before(l.At) && pod.Terminating.Before(end)
}

// finishedInPeace reports whether the Pod came to its own end while the drain waited for it.
func (l *Loss) finishedInPeace(pod *Pod) bool {
	disturbed := projection.Earliest(pod.Terminating, projection.Earliest(pod.Deleted, pod.Shutdown))
	nodeEnded := projection.Sooner(l.Generation.Ended, l.Drain.Stopped)
	return pod.Ended.Before(projection.Earliest(disturbed, nodeEnded))
}

// DownAt is when the loss took a Pod that it hit out of service. In a drain a Pod
// serves until its own turn, so this is Forever for one that is still waiting.
func (l *Loss) DownAt(pod *Pod) time.Time {
	switch {
	case l.Gradual():
		removed := projection.Earliest(pod.Terminating, projection.Earliest(pod.Ended, l.Generation.Ended))
		return projection.Latest(l.At, projection.Sooner(removed, l.Drain.Stopped))
	case l.removedAhead(pod):
		return pod.Terminating
	}
	return projection.Earliest(projection.Earliest(l.At, l.Generation.Ended), projection.Earliest(pod.Shutdown, l.unreadyBeforeShutdown(pod)))
}

// unreadyBeforeShutdown is when the Pod turned unready just before this loss shut it down,
// or Forever if it did not. The kubelet reports a shutdown only once the containers have
// exited, and by then a probe may have failed or the Node's Pods have been marked unready.
func (l *Loss) unreadyBeforeShutdown(pod *Pod) time.Time {
	if !l.endedByShutdown(pod) {
		return projection.Forever
	}
	unreadyAt, ready := projection.Forever, false
	for _, e := range pod.Events {
		switch {
		case e.At.After(pod.Shutdown):
		case e.Pod.Ready == fact.Ready:
			unreadyAt, ready = projection.Forever, true
		case e.Pod.Ready == fact.NotReady && ready:
			unreadyAt, ready = e.At, false
		}
	}
	if unreadyAt.Before(pod.Shutdown.Add(-shutdownLength)) {
		return projection.Forever
	}
	return unreadyAt
}
