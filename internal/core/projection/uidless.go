package projection

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// attachUIDlessEvents adds each event to the Pod that had its name at its time, and
// returns the Pods. A binding that fits no Pod stands for one whose UID we never learnt.
func attachUIDlessEvents(pods, uidlessEvents []Pod) []Pod {
	if len(uidlessEvents) == 0 {
		return pods
	}
	slices.SortFunc(uidlessEvents, func(a, b Pod) int { return fact.Compare(a.Events[0], b.Events[0]) })
	type name struct{ namespace, name string }
	named := map[name][]int{}
	for i := range uidlessEvents {
		named[name{uidlessEvents[i].Namespace, uidlessEvents[i].Name}] = nil
	}
	for i := range pods {
		if sameName, wanted := named[name{pods[i].Namespace, pods[i].Name}]; wanted {
			// Sorting settles a tie between Pods of one name the same way, whatever order they were read in.
			sameName = append(sameName, i)
			slices.SortFunc(sameName, func(a, b int) int { return cmp.Compare(pods[a].UID, pods[b].UID) })
			named[name{pods[i].Namespace, pods[i].Name}] = sameName
		}
	}
	attach := func(i int, e fact.Event) {
		pods[i].Events = slices.Clone(pods[i].Events)
		insert(&pods[i].Events, e)
	}
	for _, uidlessEvent := range uidlessEvents {
		e, name := uidlessEvent.Events[0], name{uidlessEvent.Namespace, uidlessEvent.Name}
		if uidlessEvent.Name == "" {
			for i := range pods {
				if pods[i].Namespace == uidlessEvent.Namespace && !pods[i].firstSeen().After(e.At) {
					attach(i, e)
				}
			}
		} else if i := podOfEvent(pods, named[name], e); i >= 0 {
			attach(i, e)
		} else if e.Kind == fact.PodBound {
			named[name] = append(named[name], len(pods))
			pods = append(pods, uidlessEvent)
		}
	}
	return pods
}

// podOfEvent returns the index of the Pod, out of those with the same name, that e happened to, or -1.
func podOfEvent(pods []Pod, sameName []int, e fact.Event) int {
	current, next := -1, -1
	for _, i := range sameName {
		switch firstSeen := pods[i].firstSeen(); {
		case firstSeen.After(e.At):
			if next < 0 || firstSeen.Before(pods[next].firstSeen()) {
				next = i
			}
		case current < 0 || firstSeen.After(pods[current].firstSeen()):
			current = i
		}
	}
	if e.Kind != fact.PodBound {
		return current
	}
	if current >= 0 && !slices.ContainsFunc(pods[current].Events, placesPod) && pods[current].Life().Ended.After(e.At) {
		return current
	}
	// We missed this Pod's creation, and first heard its UID after the binding.
	if next >= 0 && !pods[next].sawStart() && pods[next].Life().Node == e.Pod.Node {
		return next
	}
	return -1
}

func (p *Pod) sawStart() bool {
	return p.Events[0].Kind == fact.PodCreated || p.Events[0].Kind == fact.PodBound
}

// firstSeen is the first time at which the Pod is known to have existed.
func (p *Pod) firstSeen() time.Time {
	_, placed := p.placement()
	return Earliest(p.Events[0].At, placed)
}
