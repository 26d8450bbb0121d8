// Package workload holds an episode's row for each workload that it hit. A service's verdict is read from its dips.
package workload

import (
	"cmp"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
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
	Removed     State = "removed" // its owner no longer wants any Pod
	// NoneReadyBefore is the state of a service that had nothing to lose.
	NoneReadyBefore State = "none-ready-before"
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
	// Service is nil for workloads that are no service.
	*Service
}

// Service holds the counts, across the whole cluster, of the service that a workload belongs to.
// They are those of the worst dip in which the episode hit it.
type Service struct {
	// ServiceName differs from the workload's name for twins. It is empty in a row from before there were dips.
	ServiceName string     `json:"service,omitempty"`
	Outage      dip.Outage `json:"outage,omitempty"`
	// Wanted and Before count the wanted and the ready Pods just before the dip, and Fewest is the lowest count in it.
	Wanted int   `json:"wanted,omitempty"`
	Before int   `json:"before"`
	Fewest int   `json:"fewest"`
	State  State `json:"state"`
	// RecoverySeconds is the length of the longest dip. It is set once State is Ready.
	RecoverySeconds *int `json:"recoverySeconds,omitempty"`
	// ReplacementsHit is set when a hit Pod was placed after the first hit.
	ReplacementsHit bool `json:"replacementsHit,omitempty"`
	// CountNow and WantedNow are the latest counts of a service that is not back, and Stuck is what holds it.
	CountNow  int             `json:"up,omitempty"`
	WantedNow int             `json:"wantedNow,omitempty"`
	Stuck     []fact.Obstacle `json:"stuck,omitempty"`
	// Doubt says why the counts may be wrong.
	Doubt projection.CoverageGap `json:"doubt,omitempty"`
	// Draining counts the Pods that a drain has yet to remove.
	Draining int `json:"draining,omitempty"`
	// Overdue is set when a hit Pod went too long without a ready replacement.
	Overdue bool `json:"overdue,omitempty"`
	// BoundOnly is set when the feed has no readiness, so that bound Pods were counted.
	BoundOnly bool `json:"boundOnly,omitempty"`
	// SharedNode names the Node on which the lost replicas sat together.
	SharedNode string `json:"sharedNode,omitempty"`
	// Standard is the same app's capacity on standard Nodes, if a twin Deployment has any.
	Standard *dip.Standard `json:"standard,omitempty"`
	// Rules are the rules of `nodefall check` that explain why nothing was left.
	Rules []advice.Name `json:"rules,omitempty"`
}

// QualifiedName is namespace/name.
func (r Row) QualifiedName() string { return r.Namespace + "/" + r.Name }

// UserService reports whether the row is that of a team's own service.
func (r Row) UserService() bool { return r.Service != nil && r.Class == User }

// Emptied reports whether a user's service was left with nothing.
func (r Row) Emptied() bool { return r.UserService() && r.Before > 0 && r.Fewest == 0 }

// Severe reports whether the service had an outage.
func (r Row) Severe() bool {
	if r.Service != nil && r.ServiceName == "" {
		return r.Emptied() || r.UserService() && r.Overdue // as the release that stored the row judged it
	}
	return r.Service != nil && r.Outage != ""
}

// Outstanding reports whether there is still a recovery to wait for.
func (r Row) Outstanding() bool {
	return r.Service != nil && (r.State == Waiting || r.State == Rescheduled && !r.BoundOnly)
}

// Compare orders rows worst first.
func Compare(a, b Row) int {
	return cmp.Or(
		cmp.Compare(a.tier(), b.tier()),
		cmp.Compare(b.severity(), a.severity()),
		cmp.Compare(b.share(), a.share()),
		cmp.Compare(b.Lost, a.Lost),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
		cmp.Compare(a.Kind, b.Kind),
	)
}

func (r Row) tier() int {
	switch {
	case r.Severe() && r.Outstanding():
		return 0
	case r.Severe():
		return 1
	case r.UserService():
		return 2
	case r.Class == User:
		return 3
	}
	return 4
}

func (r Row) severity() int {
	if r.Service == nil {
		return 0
	}
	return r.Outage.Severity()
}

// share is how much of the service was gone at its lowest.
func (r Row) share() float64 {
	if r.Service == nil || r.Before == 0 {
		return 0
	}
	return float64(r.Before-r.Fewest) / float64(r.Before)
}
