package projection

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// podName is a Pod's namespace and name. An event without a name concerns the whole namespace.
type podName struct{ namespace, name string }

// bearer is a Pod that had a name, by its position.
type bearer struct {
	pod       int
	firstSeen time.Time
}

// joiner is one run of attachUIDlessEvents.
type joiner struct {
	pods []Pod
	// bearers holds the Pods of each name that an event gave, in the order in which they were first seen.
	bearers map[podName][]bearer
	// copied holds the positions of the Pods whose events are no longer shared with their reader.
	copied map[int]bool
}

// attachUIDlessEvents adds each event to the Pod that had its name at its time, and
// returns the Pods. A binding that fits no Pod stands for one whose UID we never learnt.
func attachUIDlessEvents(pods, records []Pod) []Pod {
	if len(records) == 0 {
		return pods
	}
	slices.SortFunc(records, func(a, b Pod) int { return fact.Compare(a.Events[0], b.Events[0]) })
	j := newJoiner(pods, records)
	byNamespace := map[string][]fact.Event{}
	for _, record := range records {
		if record.Name == "" {
			byNamespace[record.Namespace] = append(byNamespace[record.Namespace], record.Events[0])
		} else {
			j.attachNamed(record)
		}
	}
	for i := range j.pods {
		j.attachDeletions(i, byNamespace[j.pods[i].Namespace])
	}
	return j.pods
}

func newJoiner(pods, records []Pod) *joiner {
	j := &joiner{pods: pods, bearers: map[podName][]bearer{}, copied: map[int]bool{}}
	for i := range records {
		j.bearers[podName{records[i].Namespace, records[i].Name}] = nil
	}
	for i := range pods {
		name := podName{pods[i].Namespace, pods[i].Name}
		if bearers, wanted := j.bearers[name]; wanted {
			j.bearers[name] = append(bearers, bearer{i, pods[i].firstSeen()})
		}
	}
	for _, bearers := range j.bearers {
		// The UID settles a tie the same way, whatever order the Pods were read in.
		slices.SortFunc(bearers, func(a, b bearer) int {
			return cmp.Or(a.firstSeen.Compare(b.firstSeen), cmp.Compare(pods[a.pod].UID, pods[b.pod].UID))
		})
	}
	return j
}

func (j *joiner) attach(pod int, e fact.Event) {
	if !j.copied[pod] {
		j.pods[pod].Events, j.copied[pod] = slices.Clone(j.pods[pod].Events), true
	}
	insert(&j.pods[pod].Events, e)
}

// attachNamed gives a record's event to the Pod that it happened to, if that is known.
func (j *joiner) attachNamed(record Pod) {
	e, name := record.Events[0], podName{record.Namespace, record.Name}
	bearers := j.bearers[name]
	next := sort.Search(len(bearers), func(i int) bool { return bearers[i].firstSeen.After(e.At) })
	current := next - 1
	for current > 0 && bearers[current-1].firstSeen.Equal(bearers[current].firstSeen) {
		current--
	}
	switch {
	case current >= 0 && (e.Kind != fact.PodBound || j.pods[bearers[current].pod].awaitsBinding(e.At)):
		j.attach(bearers[current].pod, e)
	case e.Kind != fact.PodBound:
	case next < len(bearers) && j.pods[bearers[next].pod].missedBindingTo(e.Pod.Node):
		j.attach(bearers[next].pod, e)
		bearers[next].firstSeen = e.At
	default:
		j.bearers[name] = slices.Insert(bearers, next, bearer{len(j.pods), e.At})
		j.pods = append(j.pods, record)
	}
}

// attachDeletions gives a Pod the first and the last of its namespace's deletions that came after it. Those between say no more.
func (j *joiner) attachDeletions(pod int, deletions []fact.Event) {
	if len(deletions) == 0 {
		return
	}
	firstSeen := j.pods[pod].firstSeen()
	first := sort.Search(len(deletions), func(i int) bool { return !deletions[i].At.Before(firstSeen) })
	if first < len(deletions) {
		j.attach(pod, deletions[first])
		j.attach(pod, deletions[len(deletions)-1])
	}
}

func (p *Pod) awaitsBinding(at time.Time) bool {
	return !slices.ContainsFunc(p.Events, placesPod) && p.Life().Ended.After(at)
}

// missedBindingTo reports whether we missed the Pod's creation, and first heard its UID after it was bound to the Node.
func (p *Pod) missedBindingTo(node string) bool { return !p.sawStart() && p.Life().Node == node }

func (p *Pod) sawStart() bool {
	return p.Events[0].Kind == fact.PodCreated || p.Events[0].Kind == fact.PodBound
}

// firstSeen is the first time at which the Pod is known to have existed.
func (p *Pod) firstSeen() time.Time {
	_, placed := p.placement()
	return Earliest(p.Events[0].At, placed)
}
