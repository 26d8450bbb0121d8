// Package apicall turns calls to the Kubernetes API, and the objects that they
// carry, into facts. It does not know which log recorded them.
package apicall

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// Object holds the fields that nodefall reads of a Pod, Node, Binding, Eviction,
// DeleteOptions, Status, patch or list. The decoder skips all others.
type Object struct {
	Kind     string   `json:"kind"`
	Metadata Metadata `json:"metadata"`
	Spec     Spec     `json:"spec"`
	Status   Status   `json:"status"`
	Items    []Object `json:"items"`

	Target  Reference `json:"target"`  // of a Binding
	Details Reference `json:"details"` // of a Status
	Message string    `json:"message"` // of a Status; it is searched, and never kept

	DeleteOptions
	Eviction DeleteOptions `json:"deleteOptions"`
}

// Room is the memory of an Object's lists.
type Room struct {
	owners     []Reference
	conditions []Condition
	containers []Container
}

// Room empties the lists of an object that is done with.
func (o *Object) Room() Room {
	return Room{emptied(o.Metadata.Owners), emptied(o.Status.Conditions), emptied(o.Status.Containers)}
}

// Use gives an empty object another's room, so that decoding to it allocates less.
func (o *Object) Use(room Room) {
	o.Metadata.Owners, o.Status.Conditions, o.Status.Containers = room.owners, room.conditions, room.containers
}

func emptied[T any](list []T) []T {
	const usualRoom = 16
	if cap(list) > usualRoom {
		return nil
	}
	clear(list[:cap(list)])
	return list[:0]
}

// Metadata is the allow-listed part of ObjectMeta.
type Metadata struct {
	Namespace   string      `json:"namespace"`
	Name        string      `json:"name"`
	UID         string      `json:"uid"`
	Created     Timestamp   `json:"creationTimestamp"`
	Deletion    Timestamp   `json:"deletionTimestamp"`
	Grace       *Number     `json:"deletionGracePeriodSeconds"`
	Finalizers  []string    `json:"finalizers"`
	Owners      []Reference `json:"ownerReferences"`
	Labels      Labels      `json:"labels"`
	Annotations Annotations `json:"annotations"`
}

// Labels are the labels that tell a Pod's workload and a Node's place and price.
type Labels struct {
	TemplateHash string `json:"pod-template-hash"`
	RolloutHash  string `json:"rollouts-pod-template-hash"`
	RevisionHash string `json:"controller-revision-hash"`
	App          string `json:"app"`
	AppInstance  string `json:"app.kubernetes.io/instance"`
	AppName      string `json:"app.kubernetes.io/name"`
	AppComponent string `json:"app.kubernetes.io/component"`

	Zone        string `json:"topology.kubernetes.io/zone"`
	MachineType string `json:"node.kubernetes.io/instance-type"`

	GKEPool       string `json:"cloud.google.com/gke-nodepool"`
	KarpenterPool string `json:"karpenter.sh/nodepool"`
	EKSPool       string `json:"eks.amazonaws.com/nodegroup"`
	EKSCompute    string `json:"eks.amazonaws.com/compute-type"`
	AKSPool       string `json:"kubernetes.azure.com/agentpool"`

	GKESpot           string `json:"cloud.google.com/gke-spot"`
	GKEPreemptible    string `json:"cloud.google.com/gke-preemptible"`
	KarpenterCapacity string `json:"karpenter.sh/capacity-type"`
	EKSCapacity       string `json:"eks.amazonaws.com/capacityType"`
	AKSPriority       string `json:"kubernetes.azure.com/scalesetpriority"`
}

// Annotations are read for their presence; no value enters a fact.
type Annotations struct {
	Mirror *string `json:"kubernetes.io/config.mirror"`
}

// Reference points at another object.
type Reference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller"`
}

// Spec is the allow-listed part of a Pod's or Node's spec.
type Spec struct {
	NodeName      string  `json:"nodeName"`
	Grace         *Number `json:"terminationGracePeriodSeconds"`
	RestartPolicy string  `json:"restartPolicy"`
	ProviderID    string  `json:"providerID"`
}

// DeleteOptions are the options of a delete or an eviction.
type DeleteOptions struct {
	DryRun        []string  `json:"dryRun"`
	Grace         *Number   `json:"gracePeriodSeconds"`
	Preconditions Reference `json:"preconditions"`
}

// Status is a Pod's or Node's status.
type Status struct {
	Phase          string      `json:"phase"`
	Reason         string      `json:"reason"`
	Started        Timestamp   `json:"startTime"`
	Conditions     []Condition `json:"conditions"`
	Containers     []Container `json:"containerStatuses"`
	InitContainers []Container `json:"initContainerStatuses"`
}

// UnmarshalJSON skips the string that a Status object has in this place.
func (s *Status) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil
	}
	type fields Status
	// The decoder gives each Unmarshaler bytes of its own, so the strings can point into them.
	return json.UnmarshalWithOption(data, (*fields)(s), json.DecodeNoCopyString())
}

// Condition returns the condition of the given type, or an empty one.
func (s *Status) Condition(conditionType string) Condition {
	for _, c := range s.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// Condition is one of an object's conditions. In a patch it holds only what changed.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   Timestamp `json:"lastTransitionTime"`
	// Heartbeat is a Node's.
	Heartbeat Timestamp `json:"lastHeartbeatTime"`
}

// Container is a container's status.
type Container struct {
	State struct {
		Waiting struct {
			Reason string `json:"reason"`
		} `json:"waiting"`
		Terminated struct {
			FinishedAt Timestamp `json:"finishedAt"`
		} `json:"terminated"`
	} `json:"state"`
}

// Timestamp is a time inside an object, parsed only when it is needed.
type Timestamp string

// Time is zero when the timestamp is missing or invalid.
func (t Timestamp) Time() time.Time {
	if t == "" {
		return time.Time{}
	}
	parsed, _ := fact.ParseTime(string(t))
	return parsed
}

// Number is an integer that has been through protobuf's JSON, which may quote it or write 30.0.
type Number int32

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	value, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64)
	if err != nil {
		return errors.New("not a number")
	}
	*n = Number(min(max(value, 0), 1<<31-1))
	return nil
}

// Seconds reads n as a number of seconds.
func (n Number) Seconds() time.Duration { return time.Duration(n) * time.Second }
