package projection

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	// usualEvents is a Pod's create, binding, start, readiness, end and delete.
	usualEvents = 6
	// maxReadinessEvents bounds the record of a Pod whose readiness flaps for weeks.
	maxReadinessEvents = 200
)

// Pod is the record of one Pod UID. A record without a UID holds one event, which
// gave a Pod's name but did not say which Pod of that name it meant.
type Pod struct {
	Cluster   fact.Cluster `json:"cluster"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	UID       string       `json:"uid,omitempty"`
	Events    []fact.Event `json:"events"`
}

// PodKey identifies the record that a Pod fact belongs in.
func PodKey(f fact.Fact) string {
	if f.UID == "" {
		return f.Cluster.String() + "/" + f.ID + "/" + f.Name
	}
	return f.Cluster.String() + "/" + f.UID
}

// Add adds a Pod fact to the record, which may be new.
func (p *Pod) Add(f fact.Fact) Outcome {
	if len(p.Events) == 0 {
		*p = Pod{Cluster: f.Cluster, Namespace: f.Namespace, Name: f.Name, UID: f.UID, Events: make([]fact.Event, 0, usualEvents)}
	}
	if f.Namespace != p.Namespace || f.Name != p.Name {
		return Conflict
	}
	f.UID = "" // The record holds it once.
	return insertBounded(&p.Events, f.Event, maxReadinessEvents, func(e fact.Event) bool {
		return (e.Kind == fact.PodStatus || e.Pod.Ready != "") && !e.Pod.Finished && e.Pod.Stop == ""
	})
}

// QualifiedName is namespace/name.
func (p *Pod) QualifiedName() string { return p.Namespace + "/" + p.Name }

// Life is what a Pod's events add up to. What has not happened is dated Forever.
type Life struct {
	Node   string
	Owner  fact.Owner
	Placed time.Time
	// Terminating is when its deletion was asked for. It may run on for its grace.
	Terminating time.Time
	// Shutdown is when its Node's shutdown stopped it.
	Shutdown time.Time
	// Refused is set when a Node that was shutting down never admitted it.
	Refused bool
	// Ran is set once a kubelet has reported it running.
	Ran   bool
	Ended time.Time
}

// Life works out from the events where the Pod ran, and when it began and ended.
func (p *Pod) Life() Life {
	life := Life{Terminating: Forever, Shutdown: Forever}
	life.Node, life.Placed = p.placement()
	deleted, deadline := Forever, Forever
	var finished, stopped stopTime
	for i, e := range p.Events {
		if life.Owner.Kind == "" {
			life.Owner = e.Pod.Owner
		}
		life.Ran = life.Ran || e.Pod.Running || e.Pod.Ready == fact.Ready
		if e.Pod.Finished {
			finished.note(e)
		}
		if e.Pod.Stop == fact.StopRefused && !life.Ran {
			life.Refused = true
		} else if e.Pod.Stop != "" {
			stopped.note(e)
		}
		if e.Kind == fact.PodDeleted {
			deleted = Earliest(deleted, e.At)
		}
		if e.Kind == fact.PodTerminating {
			life.Terminating = Earliest(life.Terminating, e.At)
			if !e.Pod.Presumed || i == len(p.Events)-1 {
				deadline = Earliest(deadline, e.Pod.Deadline)
			}
		}
	}
	life.Ended = Earliest(finished.time(), deleted)
	if at := stopped.time(); !at.Equal(Forever) && !at.After(life.Ended) {
		life.Shutdown, life.Ended = at, at
	} else {
		life.Ended = Earliest(life.Ended, deadline)
	}
	return life
}

// placement prefers the call that placed the Pod to what later events mention.
func (p *Pod) placement() (node string, at time.Time) {
	at = Forever
	for _, e := range p.Events {
		switch {
		case e.Pod.Node == "":
		case placesPod(e):
			return e.Pod.Node, e.At
		case node == "" || node == e.Pod.Node:
			node, at = e.Pod.Node, Earliest(at, e.At)
			if !e.Pod.Scheduled.IsZero() {
				at = Earliest(at, e.Pod.Scheduled)
			}
		}
	}
	return node, at
}

func placesPod(e fact.Event) bool {
	return e.Pod.Node != "" && (e.Kind == fact.PodBound || e.Kind == fact.PodCreated)
}

// stopTime is when a Pod stopped. A status patch dates that to the microsecond,
// so it overrules the whole seconds inside an object that was logged later.
type stopTime struct {
	fromPatch, fromObject time.Time
}

func (r *stopTime) note(e fact.Event) {
	switch {
	case e.Kind == fact.PodStatus:
		if r.fromPatch.IsZero() {
			r.fromPatch = e.At
		}
	case r.fromObject.IsZero():
		r.fromObject = e.At
		if !e.Pod.StoppedAt.IsZero() {
			r.fromObject = Earliest(e.At, e.Pod.StoppedAt)
		}
	}
}

func (r *stopTime) time() time.Time {
	switch {
	case !r.fromPatch.IsZero():
		return r.fromPatch
	case !r.fromObject.IsZero():
		return r.fromObject
	}
	return Forever
}
