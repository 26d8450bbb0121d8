package projection

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	// usualEvents is a Pod's create, binding, start, readiness, end and delete.
	usualEvents = 6
	// storedReadinessEvents bounds the record of a Pod whose readiness flaps for weeks.
	storedReadinessEvents = 200
	// maxObstacleEvents bounds that of a Pod of which the scheduler says the same again and again.
	maxObstacleEvents = 20
)

// Pod is the record of one Pod UID. A record without a UID holds one event, which
// gave a Pod's name but did not say which Pod of that name it meant.
type Pod struct {
	Cluster   fact.Cluster `json:"cluster"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	UID       string       `json:"uid,omitempty"`
	Events    []fact.Event `json:"events"`
	// Forgotten is a stretch in which the Pod's readiness changed too often to keep.
	Forgotten Interval `json:"forgotten,omitzero"`
}

// PodKey identifies the record that a Pod fact belongs in.
func PodKey(f fact.Fact) string {
	if f.UID == "" {
		return f.Cluster.String() + "/" + f.ID + "/" + f.Name
	}
	return f.Cluster.String() + "/" + f.UID
}

// Key is the PodKey of a record that has a UID.
func (p *Pod) Key() string { return p.Cluster.String() + "/" + p.UID }

// Add adds a Pod fact to the record, which may be new. A fact that the record's bounds leave out is a Duplicate.
func (p *Pod) Add(f fact.Fact) Outcome { return p.add(f, storedReadinessEvents) }

func (p *Pod) add(f fact.Fact, maxReadinessEvents int) Outcome {
	if len(p.Events) == 0 {
		*p = Pod{Cluster: f.Cluster, Namespace: f.Namespace, Name: f.Name, UID: f.UID, Events: make([]fact.Event, 0, usualEvents)}
	}
	if f.Namespace != p.Namespace || f.Name != p.Name {
		return Conflict
	}
	f.UID = "" // The record holds it once.
	if outcome := insert(&p.Events, f.Event); outcome != Added {
		return outcome
	}
	forgotten := p.Forgotten
	switch {
	case f.Kind == fact.PodRefused:
		p.dropRefusals()
	case tellsOnlyOfObstacle(f.Event):
		p.dropMiddle(maxObstacleEvents, tellsOnlyOfObstacle)
	case tellsOfReadiness(f.Event):
		if dropped, ok := p.dropMiddle(maxReadinessEvents, tellsOfReadiness); ok {
			p.forget(dropped.At)
		}
	default:
		p.dropRepeats()
	}
	if !p.holds(f.Event) && p.Forgotten == forgotten {
		return Duplicate
	}
	return Added
}

// dropMiddle removes one of the events that match, if there are more than limit of them. The first
// half, the witnesses and the last of the others stay, and are the same whatever order the events came in.
func (p *Pod) dropMiddle(limit int, matches func(fact.Event) bool) (dropped fact.Event, ok bool) {
	if len(p.Events) <= limit {
		return dropped, false
	}
	var matching []int
	for i, e := range p.Events {
		if matches(e) {
			matching = append(matching, i)
		}
	}
	if len(matching) <= limit {
		return dropped, false
	}
	isWitness := p.witnesses()
	for _, i := range matching[limit/2 : len(matching)-1] {
		if !isWitness[i] {
			dropped = p.Events[i]
			p.Events = slices.Delete(p.Events, i, i+1)
			return dropped, true
		}
	}
	return dropped, false
}

// forget widens Forgotten to take in t. It reaches the next event that is kept, when readiness is known again.
func (p *Pod) forget(t time.Time) {
	if p.Forgotten.From.IsZero() || t.Before(p.Forgotten.From) {
		p.Forgotten.From = t
	}
	next := slices.IndexFunc(p.Events, func(e fact.Event) bool { return !e.At.Before(t) && tellsOfReadiness(e) })
	p.Forgotten.To = Latest(p.Forgotten.To, p.Events[next].At)
}

func tellsOnlyOfObstacle(e fact.Event) bool {
	return e.Pod.Held != "" && e.Pod.Ready == "" && e.Kind == fact.PodStatus && !tellsOfEnd(e)
}

func tellsOfReadiness(e fact.Event) bool {
	return (e.Kind == fact.PodStatus || e.Pod.Ready != "") && !tellsOfEnd(e) && !tellsOnlyOfObstacle(e)
}

func tellsOfEnd(e fact.Event) bool { return e.Pod.Finished || e.Pod.Stop != "" }

// IsRefusal reports whether the record stands for refused creates, and so for no Pod.
func (p *Pod) IsRefusal() bool { return len(p.Events) > 0 && p.Events[0].Kind == fact.PodRefused }

// QualifiedName is namespace/name.
func (p *Pod) QualifiedName() string { return p.Namespace + "/" + p.Name }
