// Package workload judges how badly each workload was hit, and whether it is back.
package workload

import (
	"cmp"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// Class tells a team's own Pods from those of the platform.
type Class string

// The classes of Pod.
const (
	User   Class = "user"
	System Class = "system"
)

// State says how far a service has come back.
type State string

// The states of a service.
const (
	Waiting     State = "waiting"
	Rescheduled State = "rescheduled" // enough Pods are bound, but not known to be ready
	Ready       State = "ready"
)

// Row is the verdict on one workload in one episode.
type Row struct {
	Namespace string         `json:"namespace"`
	Kind      fact.OwnerKind `json:"kind"`
	Name      string         `json:"name"`
	Class     Class          `json:"class"`
	// Lost counts distinct Pods. It exceeds Before when replacements, or Pods that were not ready, were hit too.
	Lost int `json:"lost"`
	// Complete is false when the counts may be short.
	Complete bool `json:"complete"`
	// Service is nil for workloads other than Deployments and StatefulSets.
	*Service
}

// Service holds a Deployment's or StatefulSet's counts across the whole cluster.
type Service struct {
	// Before is the count of ready Pods just before the first hit, and Fewest the lowest count after it.
	Before int   `json:"before"`
	Fewest int   `json:"fewest"`
	State  State `json:"state"`
	// RecoverySeconds is the longest stretch below Before. It is set once State is Ready.
	RecoverySeconds *int `json:"recoverySeconds,omitempty"`
	// ReplacementsHit is set when a hit Pod was placed after the first hit.
	ReplacementsHit bool `json:"replacementsHit,omitempty"`
	// CountNow is the latest count of a service that is not back.
	CountNow int `json:"up,omitempty"`
	// Draining counts the Pods that a drain has yet to remove.
	Draining int `json:"draining,omitempty"`
	// Overdue is set when it stayed below Before for too long.
	Overdue bool `json:"overdue,omitempty"`
	// BoundOnly is set when the feed has no readiness, so that bound Pods were counted.
	BoundOnly bool `json:"boundOnly,omitempty"`
	// SharedNode names the Node on which the lost replicas sat together.
	SharedNode string `json:"sharedNode,omitempty"`
	// Standard is the same app's capacity on standard Nodes, if a twin Deployment has any.
	Standard *Standard `json:"standard,omitempty"`
	// Rules are the rules of `nodefall check` that explain why nothing was left.
	Rules []advice.Name `json:"rules,omitempty"`
}

// Standard counts an app's Pods on standard Nodes while its Spot Deployment was down.
type Standard struct {
	Before int `json:"before"`
	Fewest int `json:"fewest"`
}

// QualifiedName is namespace/name.
func (r Row) QualifiedName() string { return r.Namespace + "/" + r.Name }

// UserService reports whether the row can make an episode severe.
func (r Row) UserService() bool { return r.Service != nil && r.Class == User }

// Emptied reports whether a user's service was left with nothing.
func (r Row) Emptied() bool { return r.UserService() && r.Before > 0 && r.Fewest == 0 }

// Severe reports whether a user's service was left with nothing, or was slow to come back.
func (r Row) Severe() bool { return r.Emptied() || r.UserService() && r.Overdue }

// Outstanding reports whether there is still a recovery to wait for.
func (r Row) Outstanding() bool {
	return r.Service != nil && r.State != Ready && (r.State != Rescheduled || !r.BoundOnly)
}

// Compare orders rows worst first.
func Compare(a, b Row) int {
	return cmp.Or(
		cmp.Compare(a.tier(), b.tier()),
		cmp.Compare(b.share(), a.share()),
		cmp.Compare(b.Lost, a.Lost),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Kind, b.Kind),
	)
}

func (r Row) tier() int {
	switch {
	case r.Emptied():
		return 0
	case r.UserService():
		return 1
	case r.Class == User:
		return 2
	}
	return 3
}

func (r Row) share() float64 {
	if r.Service == nil || r.Before == 0 {
		return 0
	}
	return float64(r.Lost) / float64(r.Before)
}
