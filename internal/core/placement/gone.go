package placement

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// longestOrphan is far longer than Kubernetes leaves a Pod bound to a name that no Node has.
const longestOrphan = 10 * time.Minute

// LastHeard is the time of the Pod's last event.
func (p *Pod) LastHeard() time.Time { return p.Events[len(p.Events)-1].At }

// GoneBy returns a time by which a Pod of the Node had certainly gone, whether or not the feed
// showed its end. It is Forever if the Pod may still be there.
func (n *Node) GoneBy(pod *Pod, feed *projection.Feed) time.Time {
	if n.hasLostGeneration(pod) {
		return projection.Forever
	}
	if len(n.Generations) == 0 {
		// A list of the cluster would have given the Node a generation.
		return feed.NextTrusted(pod.LastHeard())
	}
	gaps := feed.Gaps()
	for i, g := range n.Generations {
		vacancy := projection.Interval{From: g.Ended, To: g.Ended.Add(longestOrphan)}
		if g.Ended.Equal(projection.Forever) || !pod.LastHeard().Before(vacancy.To) || slices.ContainsFunc(gaps, vacancy.Overlaps) {
			continue
		}
		isLast := i+1 == len(n.Generations)
		if isLast || n.Generations[i+1].Created.After(vacancy.To) || n.wouldShowReturn(pod, i, feed) {
			return vacancy.To
		}
	}
	return projection.Forever
}

// hasLostGeneration reports whether the Node's record was damaged, going by a Pod that was seen on a generation which it lacks.
func (n *Node) hasLostGeneration(pod *Pod) bool {
	namesGeneration := func(e fact.Event) bool { return e.Pod.NodeUID != "" }
	return n.Unreadable || len(n.Generations) == 0 && slices.ContainsFunc(pod.Events, namesGeneration)
}

// wouldShowReturn reports whether the Pod is on none of the generations after one, in a feed that would show it there.
func (n *Node) wouldShowReturn(pod *Pod, generation int, feed *projection.Feed) bool {
	ended := n.Generations[generation].Ended
	hasStatuses := feed.Readiness && feed.ReadinessSince.Before(ended)
	last, arrived := n.LastGenerationOf(pod)
	return hasStatuses && arrived && !last.Ended.After(ended) && feed.NodeCoverageGapAt(feed.Newest, ended) == ""
}
