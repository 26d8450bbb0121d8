package projection

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// adopt gives each stray event to the Pod that bore its name at its time, and
// returns the Pods. A binding that no Pod can own stands for a Pod whose UID we
// never learnt.
func adopt(pods, strays []Pod) []Pod {
	if len(strays) == 0 {
		return pods
	}
	slices.SortFunc(strays, func(a, b Pod) int { return fact.Compare(a.Events[0], b.Events[0]) })
	type name struct{ namespace, name string }
	named := map[name][]int{}
	for i := range strays {
		named[name{strays[i].Namespace, strays[i].Name}] = nil
	}
	for i := range pods {
		if namesakes, wanted := named[name{pods[i].Namespace, pods[i].Name}]; wanted {
			// Sorting settles a tie between namesakes the same way, whatever order they were read in.
			namesakes = append(namesakes, i)
			slices.SortFunc(namesakes, func(a, b int) int { return cmp.Compare(pods[a].UID, pods[b].UID) })
			named[name{pods[i].Namespace, pods[i].Name}] = namesakes
		}
	}
	give := func(i int, e fact.Event) {
		pods[i].Events = slices.Clone(pods[i].Events)
		insert(&pods[i].Events, e)
	}
	for _, stray := range strays {
		e, name := stray.Events[0], name{stray.Namespace, stray.Name}
		if stray.Name == "" {
			for i := range pods {
				if pods[i].Namespace == stray.Namespace && !pods[i].born().After(e.At) {
					give(i, e)
				}
			}
		} else if i := bearer(pods, named[name], e); i >= 0 {
			give(i, e)
		} else if e.Kind == fact.PodBound {
			named[name] = append(named[name], len(pods))
			pods = append(pods, stray)
		}
	}
	return pods
}

// bearer picks the namesake that e happened to, or returns -1.
func bearer(pods []Pod, namesakes []int, e fact.Event) int {
	current, next := -1, -1
	for _, i := range namesakes {
		switch born := pods[i].born(); {
		case born.After(e.At):
			if next < 0 || born.Before(pods[next].born()) {
				next = i
			}
		case current < 0 || born.After(pods[current].born()):
			current = i
		}
	}
	if e.Kind != fact.PodBound {
		return current
	}
	if current >= 0 && !slices.ContainsFunc(pods[current].Events, places) && pods[current].Life().Ended.After(e.At) {
		return current
	}
	// We missed this Pod's creation, and first heard its UID after the binding.
	if next >= 0 && !pods[next].sawBirth() && pods[next].Life().Node == e.Pod.Node {
		return next
	}
	return -1
}

func (p *Pod) sawBirth() bool {
	return p.Events[0].Kind == fact.PodCreated || p.Events[0].Kind == fact.PodBound
}

// born is the first time at which the Pod is known to have existed.
func (p *Pod) born() time.Time {
	_, placed := p.placement()
	return Earliest(p.Events[0].At, placed)
}
