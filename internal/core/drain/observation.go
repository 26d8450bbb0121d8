// Package drain follows Nodes on their way out of a cluster: observations in, loss
// facts out. It is pure, and serves both the watcher and the replay of audit logs.
package drain

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// Observation is one thing seen in a cluster. These types are the allow-list:
// they hold names, times and enums, and no free text.
type Observation interface {
	applyTo(t *Tracker, at time.Time)
}

// Node is a state of a Node.
type Node struct {
	Name, UID, ProviderID string
	Machine               fact.Node
	// Claim names the NodeClaim that owns the Node.
	Claim            string
	Created, Deleted time.Time
	Gone             bool

	// Karpenter is set when Karpenter manages the Node, and Disrupted when it has tainted it.
	Karpenter, Initialized, Disrupted bool
	// Cordoned is set by a cordon, or by the taint of a remover other than Karpenter.
	Cordoned bool
	// Sign is what the Node's taints and annotations say of why it is going.
	Sign Sign

	// Down is set when the Node reports that it is not ready, or has stopped reporting.
	Down, ShuttingDown bool
	DownSince          time.Time
}

// Claim is a state of a Karpenter NodeClaim.
type Claim struct {
	Name, Node, ProviderID string
	Deleted                time.Time
	Gone                   bool
	// Expires is zero for a NodeClaim that never does.
	Expires time.Time
	// Deadline is when Karpenter stops waiting for the Node's Pods.
	Deadline time.Time
	// Reason is set from Decided on, while Karpenter has chosen the Node for disruption.
	Reason  budget.Reason
	Decided time.Time
	// Terminating is set once the instance is being terminated.
	Terminating bool
}

// Pool is a state of a Karpenter NodePool.
type Pool struct {
	Name    string
	Budgets budget.Policy
	// Edited is the last time that anything but its status changed.
	Edited time.Time
	Gone   bool
}

// Kind is a kind of object whose deletion can remove a Node.
type Kind string

// The kinds of object.
const (
	KindNode  Kind = "Node"
	KindClaim Kind = "NodeClaim"
)

// Notice is one of Karpenter's Events. It has either a Sign or a Reason.
type Notice struct {
	Kind      Kind
	Name, UID string
	At        time.Time
	Sign      Sign
	Reason    budget.Reason
}

// Actor is the sort of caller that an audit log names.
type Actor string

// The sorts of caller.
const (
	ByKarpenter  Actor = "karpenter"
	ByController Actor = "controller"
	ByPerson     Actor = "person"
)

// Deletion is a call that deletes a Node or a NodeClaim. Only an audit log shows it.
type Deletion struct {
	Kind      Kind
	Name, UID string
	By        Actor
	// Final is set when the Node went at once, for want of a finalizer.
	Final bool
}

// Eviction is the eviction of a Pod.
type Eviction struct {
	Node, Namespace, Pod string
	// Refusal is set when the eviction was refused, which only an audit log shows.
	Refusal *fact.Hold
}

// Shutdown is the end of a Pod by its Node's graceful shutdown.
type Shutdown struct{ Node string }

// Holds lists all that keeps a Node's drain from going on.
type Holds struct {
	Node string
	By   []fact.Hold
}

// History is what the store knows of a Node from before a gap.
type History struct {
	Name, UID string
	Machine   fact.Node
	// Losses are the Node's own, oldest first.
	Losses []fact.Loss
	// Heard is when the gap began.
	Heard time.Time
	// Missing is set when the cluster no longer has the Node.
	Missing bool
}
