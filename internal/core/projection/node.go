package projection

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// nearEvents on each side of a loss are many more than its reports and those of its neighbours.
const nearEvents = 24

// Node is the record of one Node name.
type Node struct {
	Cluster fact.Cluster `json:"cluster"`
	Name    string       `json:"name"`
	Events  []fact.Event `json:"events,omitempty"`
	// Episodes gives each loss's episode, by loss ID. A loss stays in the episode that it first fell in,
	// also when a second source tells of it, so that it has one message.
	Episodes map[string]string `json:"episodes,omitempty"`
	// Unreadable is set on what stands in for a damaged record. It has only the name.
	Unreadable bool `json:"-"`
}

// NodeKey identifies the record of a Node name.
func NodeKey(cluster fact.Cluster, name string) string { return cluster.String() + "/" + name }

// Add adds a Node fact to the record. A new loss goes to its bucket's episode.
func (n *Node) Add(f fact.Fact, bucket time.Duration) Outcome {
	if f.Loss != nil && f.Source == fact.FromWatch {
		var isNews bool
		if f.Event, isNews = n.fitToStored(f.Event); !isNews {
			return Duplicate
		}
	}
	outcome := insert(&n.Events, f.Event)
	if outcome == Added && f.Loss != nil && n.Episodes[f.Loss.ID] == "" {
		if n.Episodes == nil {
			n.Episodes = map[string]string{}
		}
		n.Episodes[f.Loss.ID] = cmp.Or(n.episodeOfOtherReport(f.Event), EpisodeOf(n.Cluster, *f.Loss, bucket).String())
	}
	return outcome
}

// Generation is one Node UID's life under a name: Created <= t < Ended.
type Generation struct {
	UID     string
	Created time.Time
	Ended   time.Time
	// SawCreation is set when the feed, rather than a snapshot or a guess, gave Created.
	SawCreation bool
	// Node is nil when the Node's labels were never seen.
	Node *fact.Node
}

// AliveAt reports whether the generation was alive at t.
func (g Generation) AliveAt(t time.Time) bool { return !t.Before(g.Created) && t.Before(g.Ended) }

// Generations reduces the record to the generations that its events show, oldest first.
func (n *Node) Generations() []Generation {
	created := map[string]bool{}
	for _, e := range n.Events {
		if e.Kind == fact.NodeCreated {
			created[e.UID] = true
		}
	}
	var all []Generation
	index := map[string]int{}
	for _, e := range n.Events {
		i, known := index[e.UID]
		known = known && e.UID != ""
		var current *Generation
		if len(all) > 0 && all[len(all)-1].Ended.Equal(Forever) {
			current = &all[len(all)-1]
		}
		switch {
		case e.Kind == fact.NodeLost, e.Kind == fact.NodeSeen && created[e.UID]:
		case e.Kind != fact.NodeDeleted:
			if known {
				continue
			}
			if current != nil {
				current.Ended = e.At // Its delete never came.
			}
			index[e.UID] = len(all)
			all = append(all, Generation{UID: e.UID, Created: e.At, Ended: Forever, SawCreation: e.Kind == fact.NodeCreated, Node: e.Node})
		case known:
			all[i].Ended = Earliest(all[i].Ended, e.At)
		case current != nil:
			if e.UID == "" || current.UID == "" {
				current.UID, current.Ended = cmp.Or(current.UID, e.UID), e.At
				index[current.UID] = len(all) - 1
			}
		case e.UID != "" || len(all) == 0:
			// The end of a generation that began before we were listening.
			g := Generation{UID: e.UID, Ended: e.At}
			if len(all) > 0 {
				g.Created = all[len(all)-1].Ended
			}
			index[e.UID] = len(all)
			all = append(all, g)
		}
	}
	return all
}

// GenerationAt returns the generation alive at t. When none is known, it returns
// false and the stretch around t that no known generation fills.
func GenerationAt(generations []Generation, t time.Time) (Generation, bool) {
	i := sort.Search(len(generations), func(i int) bool { return generations[i].Ended.After(t) })
	between := Generation{Ended: Forever}
	if i > 0 {
		between.Created = generations[i-1].Ended
	}
	if i == len(generations) {
		return between, false
	}
	if generations[i].AliveAt(t) {
		return generations[i], true
	}
	between.Ended = generations[i].Created
	return between, false
}

// GenerationsByUID gives the position of each generation whose UID is known.
func GenerationsByUID(generations []Generation) map[string]int {
	positions := make(map[string]int, len(generations))
	for i, g := range slices.Backward(generations) {
		if g.UID != "" {
			positions[g.UID] = i
		}
	}
	return positions
}

// Around returns the part of a long record that bears on a time: the nearest events, and the start of their first generation.
func (n *Node) Around(t time.Time) Node {
	i := sort.Search(len(n.Events), func(i int) bool { return !n.Events[i].At.Before(t) })
	from, to := max(i-nearEvents, 0), min(i+nearEvents, len(n.Events))
	part := *n
	part.Events = n.Events[from:to:to]
	for i := from - 1; i >= 0; i-- {
		if n.Events[i].Kind != fact.NodeLost {
			part.Events = slices.Concat(n.Events[i:i+1], part.Events)
			break
		}
	}
	return part
}

// KeptFrom is the time from which the record's retention counts. It is Until, but a loss that is all that is known of a Node ends it.
func (n *Node) KeptFrom() time.Time {
	if len(n.Events) > 0 && len(n.Generations()) == 0 {
		return n.Events[len(n.Events)-1].At
	}
	return n.Until()
}

// Until is when the name was last in use.
func (n *Node) Until() time.Time {
	generations := n.Generations()
	switch {
	case len(generations) > 0:
		return generations[len(generations)-1].Ended
	case n.Cluster.IsUnknown() && len(n.Events) > 0:
		return n.Events[len(n.Events)-1].At
	}
	return Forever // Only a binding names it, so it is older than the feed and may still be there.
}
