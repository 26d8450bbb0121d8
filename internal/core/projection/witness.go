package projection

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// news is a set of the things that an event can be the first to say of its Pod.
type news uint64

// newsOf has one member for each question of the form "when did it first" that a Life or a dip asks.
// ran is whether an earlier event showed the Pod running.
func newsOf(e fact.Event, ran bool) (set news) {
	pod, isPatch := e.Pod, e.Kind == fact.PodStatus
	stopped := pod.Stop != "" && (pod.Stop != fact.StopRefused || ran)
	for i, says := range [...]bool{
		e.Kind == fact.PodCreated, e.Kind == fact.PodBound, isPatch, e.Kind == fact.PodSeen, e.Kind == fact.PodTerminating, e.Kind == fact.PodDeleted,
		placesPod(e), pod.Node != "", pod.NodeUID != "",
		pod.Owner.Kind != "", pod.Owner.Template != "" || pod.Owner.RunsToCompletion,
		pod.Unwanted, pod.Retired,
		pod.Running, pod.Ready == fact.Ready, pod.Ready == fact.NotReady,
		pod.Finished && isPatch, pod.Finished && !isPatch, stopped && isPatch, stopped && !isPatch, pod.Stop == fact.StopRefused,
		pod.Held == fact.Unschedulable, pod.Held == fact.ImagePull, pod.Held == fact.CrashLoop, pod.Held == fact.BadConfig,
		pod.Causes.NoRoom, pod.Causes.SelectorOrAffinity, pod.Causes.Taint, pod.Causes.VolumeZone,
	} {
		if says {
			set |= 1 << i
		}
	}
	return set
}

// earliestWitness finds the first of the events that state the earliest time for something.
type earliestWitness struct {
	position int
	at       time.Time
}

func (w *earliestWitness) note(position int, at time.Time) {
	if !at.IsZero() && (w.at.IsZero() || at.Before(w.at)) {
		w.position, w.at = position, at
	}
}

// witnesses marks the few events that the Pod's Life rests on, which no bound may drop. More events
// can take the part from one, but never give it to one that lacked it, so order does not matter.
func (p *Pod) witnesses() []bool {
	isWitness := make([]bool, len(p.Events))
	node, _ := p.placement()
	var said news
	var created, scheduled, deadline earliestWitness
	ran, lastListed := false, 0
	for i, e := range p.Events {
		ran = ran || e.Pod.Running || e.Pod.Ready == fact.Ready
		says := newsOf(e, ran)
		isWitness[i] = says&^said != 0
		said |= says
		created.note(i, e.Pod.Created)
		if e.Pod.Node == node {
			scheduled.note(i, e.Pod.Scheduled)
		}
		if statesDeadline(e) {
			deadline.note(i, e.Pod.Deadline)
		}
		if e.Pod.NodeUID != "" {
			lastListed = i
		}
	}
	for _, i := range []int{created.position, scheduled.position, deadline.position, lastListed} {
		isWitness[i] = true
	}
	return isWitness
}

func statesDeadline(e fact.Event) bool { return e.Kind == fact.PodTerminating && !e.Pod.Presumed }

// isOverBy reports whether the events before a position show that the Pod had ended before the last of them.
// No later event can move its end then, not even by outliving a presumed deadline.
func (p *Pod) isOverBy(position int) bool {
	if position == 0 {
		return false
	}
	last := p.Events[position-1].At
	return slices.ContainsFunc(p.Events[:position], func(e fact.Event) bool {
		ends := e.Kind == fact.PodDeleted || e.Pod.Finished || e.Pod.Stop == fact.StopShutdown
		return ends && e.At.Before(last) || statesDeadline(e) && e.Pod.Deadline.Before(last)
	})
}
