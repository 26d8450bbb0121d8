// Package fact defines the allow-listed record of one thing that happened in a
// cluster. These types are the allow-list: what has no field here cannot reach
// the store, workflow history, a log line or Slack.
package fact

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// Kind says what happened.
type Kind string

// The kinds of fact.
const (
	PodCreated     Kind = "pod-created"
	PodBound       Kind = "pod-bound"
	PodStatus      Kind = "pod-status"
	PodSeen        Kind = "pod-seen" // the whole object was observed, with no change implied
	PodTerminating Kind = "pod-terminating"
	PodDeleted     Kind = "pod-deleted"
	PodRefused     Kind = "pod-refused" // see Refusal
	NodeCreated    Kind = "node-created"
	NodeSeen       Kind = "node-seen" // listed in a snapshot; dated by its creationTimestamp
	NodeDeleted    Kind = "node-deleted"
	NodeLost       Kind = "node-lost"
	Pulse          Kind = "pulse"
	// BodilessCall is a Pod's create or binding that was logged without the body that says what it did.
	BodilessCall Kind = "bodiless-call"
)

// AboutPod reports whether facts of this kind belong in a Pod record.
func (k Kind) AboutPod() bool { return strings.HasPrefix(string(k), "pod-") }

// AboutNode reports whether facts of this kind belong in a Node record.
func (k Kind) AboutNode() bool { return strings.HasPrefix(string(k), "node-") }

// Source says where a fact came from.
type Source string

// The sources of facts.
const (
	FromLog      Source = "log"      // the cluster's audit log
	FromCompute  Source = "compute"  // Compute Engine's log, which names a VM but no cluster
	FromWatch    Source = "watch"    // the API watcher
	FromSnapshot Source = "snapshot" // a list of the cluster's objects
)

// Fact is an Event and the object that it happened to.
type Fact struct {
	Source  Source  `json:"source"`
	Cluster Cluster `json:"cluster"`
	// Namespace and Name identify the Pod or Node. A Pod fact without a name
	// concerns every Pod in its namespace.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// FutureDated marks a fact that reached its log well before its own timestamp.
	FutureDated bool `json:"futureDated,omitempty"`
	// ByController marks a Pod's status that someone other than its kubelet wrote.
	ByController bool `json:"byController,omitempty"`
	Event
}

// Event is the part of a fact that records keep.
type Event struct {
	ID   string    `json:"id"`
	Kind Kind      `json:"kind"`
	At   time.Time `json:"at"`
	UID  string    `json:"uid,omitempty"`

	Pod  *Pod  `json:"pod,omitempty"`
	Node *Node `json:"node,omitempty"`
	Loss *Loss `json:"loss,omitempty"`
}

// Compare orders events by time, the ID breaking ties.
func Compare(a, b Event) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID))
}

// Node is what the allow-list keeps of a Node's labels.
type Node struct {
	Zone        string `json:"zone,omitempty"`
	Pool        string `json:"pool,omitempty"`
	MachineType string `json:"machineType,omitempty"`
	Spot        bool   `json:"spot,omitempty"`
	// Serverless is set for a Node that stands for one Pod, and ends with it.
	Serverless bool `json:"serverless,omitempty"`
}

// NewID hashes the parts that identify a fact.
func NewID(parts ...string) string {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(append(joined, part...), 0)
	}
	sum := sha256.Sum256(joined[:max(len(joined)-1, 0)])
	var id [24]byte
	hex.Encode(id[:], sum[:12])
	return string(id[:])
}

// NewEntryID is the ID of the facts of one entry of a log.
func NewEntryID(log, entry string, at time.Time) string {
	var digits [20]byte
	return NewID(log, entry, string(strconv.AppendInt(digits[:0], at.UnixMicro(), 10)))
}

// Instant cuts t to microseconds in UTC, as Firestore does, so that a stored
// fact equals its own redelivery.
func Instant(t time.Time) time.Time {
	return t.UTC().Truncate(time.Microsecond)
}
