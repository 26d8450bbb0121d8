package fact

import "time"

// Pod is what one event says about a Pod. An empty field says nothing.
type Pod struct {
	Node    string `json:"node,omitempty"`
	NodeUID string `json:"nodeUID,omitempty"`
	// Scheduled is when the object says that it was placed, to the second.
	Scheduled time.Time `json:"scheduled,omitzero"`
	Owner     Owner     `json:"owner,omitzero"`

	Running bool      `json:"running,omitempty"`
	Ready   Readiness `json:"ready,omitempty"`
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

// OwnerKind is the kind of a workload. Controllers other than those named below keep their own kind.
type OwnerKind string

// The kinds of workload that nodefall treats specially.
const (
	Deployment  OwnerKind = "Deployment"
	StatefulSet OwnerKind = "StatefulSet"
	DaemonSet   OwnerKind = "DaemonSet"
	BarePod     OwnerKind = "Pod"
)

// IsService reports whether workloads of this kind keep a number of replicas serving.
func (k OwnerKind) IsService() bool { return k == Deployment || k == StatefulSet }

// Owner is the workload that a Pod belongs to.
type Owner struct {
	Kind OwnerKind `json:"kind"`
	Name string    `json:"name"`
	// App is a Deployment's app label, which ties a Spot Deployment to its standard twin.
	App    string `json:"app,omitempty"`
	Mirror bool   `json:"mirror,omitempty"`
}
