// Package placement decides which Pods were on a Node at a moment, and which of
// them a loss hit.
package placement

import (
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Pod is a Pod's record, and what its events add up to.
type Pod struct {
	*projection.Pod
	projection.Life
}

// Reduce works out each record's life.
func Reduce(records []projection.Pod) []*Pod {
	reduced, pods := make([]Pod, len(records)), make([]*Pod, len(records))
	for i := range records {
		reduced[i] = Pod{Pod: &records[i], Life: records[i].Life()}
		pods[i] = &reduced[i]
	}
	return pods
}

// Extent runs from the first sign of the Pod until it had ended and, if it ever was, been told to go.
func (p *Pod) Extent() projection.Interval {
	extent := projection.Interval{From: projection.Earliest(p.Placed, p.Events[0].At), To: p.Ended}
	if !p.Terminating.Equal(projection.Forever) {
		extent.To = projection.Latest(extent.To, p.Terminating)
	}
	return extent
}

// Arrival is when the Pod came onto a generation of its Node, or Forever if it
// never did. A Pod belongs to the generation that it was bound to. One that was
// left bound to a reused name moves to a later generation only when that
// generation's kubelet, or a snapshot, shows it there.
func (p *Pod) Arrival(g projection.Generation) time.Time {
	if g.AliveAt(p.Placed) {
		return p.Placed
	}
	for _, e := range p.Events {
		alive := e.Pod.Running || e.Pod.Ready == fact.Ready
		if alive && e.Kind == fact.PodStatus && g.AliveAt(e.At) || g.UID != "" && e.Pod.NodeUID == g.UID {
			return projection.Latest(e.At, g.Created)
		}
	}
	return projection.Forever
}

// On reports whether the Pod was on the generation at t.
func (p *Pod) On(g projection.Generation, t time.Time) bool {
	return !p.Refused && g.AliveAt(t) && !p.Arrival(g).After(t) && p.Ended.After(t)
}

// ReadyAt reports whether the Pod was last reported ready, and had not been told to go, at t.
func (p *Pod) ReadyAt(t time.Time) bool {
	earlier := p.EventsIn(projection.Interval{To: t.Add(time.Nanosecond)})
	for _, e := range slices.Backward(earlier) {
		if e.Pod.Ready != "" {
			return e.Pod.Ready == fact.Ready && p.Terminating.After(t) && p.Ended.After(t)
		}
	}
	return false
}

// TurnsUnreadyIn reports whether the Pod was reported not ready, or stopped, in that time.
func (p *Pod) TurnsUnreadyIn(in projection.Interval) bool {
	reported := slices.ContainsFunc(p.EventsIn(in), func(e fact.Event) bool { return e.Pod.Ready == fact.NotReady })
	return reported || in.Contains(p.Terminating) || in.Contains(p.Ended)
}

// EventsIn returns the events whose times an interval contains.
func (p *Pod) EventsIn(in projection.Interval) []fact.Event {
	from := func(events []fact.Event, t time.Time) int {
		return sort.Search(len(events), func(i int) bool { return !events[i].At.Before(t) })
	}
	later := p.Events[from(p.Events, in.From):]
	return later[:from(later, in.To)]
}

// Node is what the events of a Node name add up to.
type Node struct {
	Name        string
	Generations []projection.Generation
	Losses      []Loss
	// Unreadable is set when its record is damaged.
	Unreadable bool

	// These find a few of the losses of a name that has been in use for long.
	reaches   projection.Spans
	byEpisode map[string][]Loss
}

// LossesIn returns the Node's losses in one episode.
func (n *Node) LossesIn(episode string) []Loss { return n.byEpisode[episode] }

// ForgottenUntil is for a hit at a time, in an episode. If the record has had to drop its loss, it returns the
// time of the oldest that is left, and otherwise zero.
func (n *Node) ForgottenUntil(hit time.Time, episode string) time.Time {
	if len(n.Losses) < projection.FewestInFullNode {
		return time.Time{}
	}
	// Within its episode, late facts can move a loss a little.
	if oldest := n.Losses[0]; hit.Before(oldest.At) && (oldest.Episode != episode || hit.Before(oldest.Reach().From)) {
		return oldest.At
	}
	return time.Time{}
}

// LossesNear returns, oldest first, the losses whose Reach has an instant in common with a time.
func (n *Node) LossesNear(in projection.Interval) []*Loss {
	var near []*Loss
	for _, i := range n.reaches.Touching(in) {
		near = append(near, &n.Losses[i])
	}
	return near
}

// LossesOf returns the losses that hit a Pod, oldest first.
func (n *Node) LossesOf(pod *Pod) []*Loss {
	return slices.DeleteFunc(n.LossesNear(pod.Extent()), func(l *Loss) bool { return !l.Hit(pod) })
}

// LastGenerationOf returns the last generation that a Pod came onto, or false if it came onto none.
func (n *Node) LastGenerationOf(pod *Pod) (projection.Generation, bool) {
	extent := pod.Extent()
	last := projection.Latest(extent.To, pod.Events[len(pod.Events)-1].At)
	later := sort.Search(len(n.Generations), func(i int) bool { return n.Generations[i].Created.After(last) })
	for _, g := range slices.Backward(n.Generations[:later]) {
		if !pod.Arrival(g).Equal(projection.Forever) {
			return g, true
		}
		if g.Ended.Before(extent.From) {
			break
		}
	}
	return projection.Generation{}, false
}

// Loss is a loss and the generation that it took.
type Loss struct {
	projection.Loss
	// Generation has no UID if the loss fell between the known ones.
	Generation projection.Generation
	// Shutdown is the time around the loss. A Pod that the Node shut down in it was hit by this loss.
	Shutdown projection.Interval
	// Overtaken is when another loss took the Node in mid-drain, and with it the Pods that were left. It is zero if none did.
	Overtaken time.Time
}

// ReduceNode places each loss of a Node on its generation. The log entry of a
// loss can come up to lookBack before or after the shutdown that it stands for.
func ReduceNode(record projection.Node, lookBack time.Duration) Node {
	node := Node{Name: record.Name, Generations: record.Generations(), Unreadable: record.Unreadable}
	losses := record.Losses()
	if len(losses) == 0 {
		return node
	}
	byUID := projection.GenerationsByUID(node.Generations)
	for _, recorded := range losses {
		loss := Loss{Loss: recorded, Shutdown: projection.Interval{From: recorded.At.Add(-lookBack), To: recorded.At.Add(lookBack)}}
		loss.Generation = node.lostGeneration(recorded, byUID, lookBack)
		if n := len(node.Losses); n > 0 {
			loss.follow(&node.Losses[n-1])
		}
		node.Losses = append(node.Losses, loss)
	}
	node.indexLosses()
	return node
}

func (n *Node) indexLosses() {
	reaches := make([]projection.Interval, len(n.Losses))
	n.byEpisode = map[string][]Loss{}
	for i, loss := range n.Losses {
		reaches[i] = loss.Reach()
		n.byEpisode[loss.Episode] = append(n.byEpisode[loss.Episode], loss)
	}
	n.reaches = projection.NewSpans(reaches)
}

// follow keeps two losses of one Node from claiming the same end of a Pod.
func (l *Loss) follow(previous *Loss) {
	switch {
	case l.Gradual() || !previous.Generation.Created.Equal(l.Generation.Created):
	case previous.Gradual() && !previous.Ended().IsZero() && !previous.Ended().After(l.At):
	case previous.Gradual():
		previous.Overtaken = l.At
	default:
		// A shutdown belongs to the nearest loss only.
		halfway := previous.At.Add(l.At.Sub(previous.At) / 2)
		previous.Shutdown.To = projection.Earliest(previous.Shutdown.To, halfway)
		l.Shutdown.From = projection.Latest(l.Shutdown.From, halfway.Add(time.Nanosecond))
	}
}

func (n *Node) lostGeneration(loss projection.Loss, byUID map[string]int, lookBack time.Duration) projection.Generation {
	if i, known := byUID[loss.NodeUID]; known {
		return n.Generations[i]
	}
	g, known := projection.GenerationAt(n.Generations, loss.At)
	if !known && loss.At.Sub(g.Created) <= lookBack {
		// The Node object went before the log entry came.
		g, _ = projection.GenerationAt(n.Generations, g.Created.Add(-time.Nanosecond))
	}
	return g
}
