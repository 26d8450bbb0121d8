package projection

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Life is what a Pod's events add up to. What has not happened is dated Forever.
type Life struct {
	Node  string
	Owner fact.Owner
	// Created is the first time at which the Pod is known to have existed.
	Created time.Time
	Placed  time.Time
	// Terminating is when its deletion was asked for. It may run on for its grace.
	Terminating time.Time
	// Unwanted is when its owner gave it up, and Retired when its StatefulSet deleted it.
	Unwanted, Retired time.Time
	// Shutdown is when its Node's shutdown stopped it.
	Shutdown time.Time
	// Refused is set when a Node that was shutting down never admitted it.
	Refused bool
	// Ran is set once a kubelet has reported it running.
	Ran bool
	// CrashLooped is set if a kubelet ever reported that.
	CrashLooped bool
	Ended       time.Time
	// Deleted is when its object went, which can be long after it ended.
	Deleted time.Time
}

// Life works out from the events where the Pod ran, and when it began and ended.
func (p *Pod) Life() Life {
	life := Life{Terminating: Forever, Unwanted: Forever, Retired: Forever, Shutdown: Forever, Deleted: Forever}
	life.Node, life.Placed = p.placement()
	life.Created = p.created(life.Placed)
	if e := p.ownerEvent(); e != nil {
		life.Owner = e.Pod.Owner
	}
	deadline := Forever
	var finished, stopped stopTime
	for i, e := range p.Events {
		if e.Pod.Unwanted {
			life.Unwanted = Earliest(life.Unwanted, e.At)
		}
		if e.Pod.Retired {
			life.Retired = Earliest(life.Retired, e.At)
		}
		life.Ran = life.Ran || e.Pod.Running || e.Pod.Ready == fact.Ready
		life.CrashLooped = life.CrashLooped || e.Pod.Held == fact.CrashLoop
		if e.Pod.Finished {
			finished.note(e)
		}
		if e.Pod.Stop == fact.StopRefused && !life.Ran {
			life.Refused = true
		} else if e.Pod.Stop != "" {
			stopped.note(e)
		}
		if e.Kind == fact.PodDeleted {
			life.Deleted = Earliest(life.Deleted, e.At)
		}
		if e.Kind == fact.PodRefused {
			deadline = e.At
		}
		if e.Kind == fact.PodTerminating {
			life.Terminating = Earliest(life.Terminating, e.At)
			if !e.Pod.Presumed || i == len(p.Events)-1 {
				deadline = Earliest(deadline, e.Pod.Deadline)
			}
		}
	}
	life.Ended = Earliest(finished.time(), life.Deleted)
	if at := stopped.time(); !at.Equal(Forever) && !at.After(life.Ended) {
		life.Shutdown, life.Ended = at, at
	} else {
		life.Ended = Earliest(life.Ended, deadline)
	}
	return life
}

// ownerEvent is the first that gives an owner, unless a later one says more. Records
// of format 1 lack a Pod's template and restart policy, and take a Rollout for a ReplicaSet.
func (p *Pod) ownerEvent() *fact.Event {
	var first *fact.Event
	for i := range p.Events {
		e := &p.Events[i]
		if e.Pod.Owner.Template != "" || e.Pod.Owner.RunsToCompletion {
			return e
		}
		if first == nil && e.Pod.Owner.Kind != "" {
			first = e
		}
	}
	return first
}

// OwnerNamedBy is the ID of the event that gives the Pod its owner, if one does.
func (p *Pod) OwnerNamedBy() string {
	if e := p.ownerEvent(); e != nil {
		return e.ID
	}
	return ""
}

// created prefers the call that created the Pod to the whole seconds inside an object.
func (p *Pod) created(placed time.Time) time.Time {
	at := placed
	for _, e := range p.Events {
		if e.Kind == fact.PodCreated {
			return e.At
		}
		at = Earliest(at, e.At)
		if !e.Pod.Created.IsZero() {
			at = Earliest(at, e.Pod.Created)
		}
	}
	return at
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
