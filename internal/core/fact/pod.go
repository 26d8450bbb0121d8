package fact

import "time"

// Pod is what one event says about a Pod. An empty field says nothing.
type Pod struct {
	Node    string `json:"node,omitempty"`
	NodeUID string `json:"nodeUID,omitempty"`
	// Created and Scheduled are when the object says that it was made and placed, to the second.
	Created   time.Time `json:"created,omitzero"`
	Scheduled time.Time `json:"scheduled,omitzero"`
	Owner     Owner     `json:"owner,omitzero"`

	Running bool      `json:"running,omitempty"`
	Ready   Readiness `json:"ready,omitempty"`
	// Held is what keeps the Pod from serving. Causes go with Unschedulable.
	Held   Obstacle         `json:"held,omitempty"`
	Causes SchedulingCauses `json:"causes,omitzero"`
	// Finished is set by a terminal phase, and Stop by the kubelet's reason for it.
	// The kubelet may report the two in separate patches.
	Finished bool `json:"finished,omitempty"`
	Stop     Stop `json:"stop,omitempty"`
	// StoppedAt dates Finished and Stop when the event reports them after the fact.
	StoppedAt time.Time `json:"stoppedAt,omitzero"`

	// Deadline is when a terminating Pod's grace runs out.
	Deadline time.Time `json:"deadline,omitzero"`
	// Presumed marks a Deadline that the entry did not state. It holds only
	// while nothing more is heard of the Pod.
	Presumed bool `json:"presumed,omitempty"`
	// Unwanted marks a delete that means that the owner wants fewer Pods: that of the ReplicaSet
	// controller, the garbage collector or the namespace controller, and not Pod GC's or an eviction.
	Unwanted bool `json:"unwanted,omitempty"`
	// Retired marks a StatefulSet's delete of a running Pod, which it either scales away or replaces once it has gone.
	Retired bool `json:"retired,omitempty"`
}

// Readiness is the state of a Pod's Ready condition.
type Readiness string

// The states of readiness.
const (
	Ready    Readiness = "ready"
	NotReady Readiness = "not-ready"
)

// Stop is what a Node that was shutting down did to a Pod.
type Stop string

// The ways in which a shutdown stops a Pod.
const (
	StopShutdown Stop = "shutdown" // it was running and was terminated
	StopRefused  Stop = "refused"  // it was never admitted
)

// refusalWindow is how long one record gathers a workload's refused creates.
const refusalWindow = 10 * time.Minute

// Refusal completes the fact of a Pod that its controller was not allowed to create.
// No Pod came of it, so it gets the workload's name, and a UID that refusals close in time share.
func Refusal(f Fact, owner Owner) Fact {
	f.Kind, f.Name = PodRefused, owner.Name
	f.UID = NewID("refused", f.Namespace, string(owner.Kind), owner.Name, f.At.Truncate(refusalWindow).Format(time.RFC3339))
	f.Pod = &Pod{Owner: owner, Held: CreateRefused}
	return f
}
