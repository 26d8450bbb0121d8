package drain

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// longDown is the shortest time that a Node is unready before Karpenter repairs it.
const longDown = 10 * time.Minute

// Sign is a taint, annotation or Event that names a cause. If there are two, the greater wins.
type Sign int

// The signs, weakest first.
const (
	NoSign Sign = iota
	StoppedEvent
	EKSUpgrade
	HandlerRebalance
	HandlerScaleIn
	GKERepair
	GKEUpgrade
	AutoscalerTaint
	HandlerMaintenance
	ReservationEvent
	UnhealthyEvent
	HandlerSpot
	SpotEvent
)

// finding is a cause and its evidence.
type finding struct {
	cause               fact.Cause
	evidence            string
	voluntary, inferred bool
}

var signCauses = map[Sign]finding{
	SpotEvent:          {cause: fact.SpotPreemption, evidence: "Karpenter's SpotInterrupted Event"},
	UnhealthyEvent:     {cause: fact.Unhealthy, evidence: "Karpenter's InstanceUnhealthy Event"},
	ReservationEvent:   {cause: fact.UnknownCause, evidence: "Karpenter's Event that the capacity reservation was taken back"},
	StoppedEvent:       {cause: fact.UnknownCause, evidence: "Karpenter's Event that the instance was stopped from outside"},
	HandlerSpot:        {cause: fact.SpotPreemption, evidence: "the Node Termination Handler's Spot taint"},
	HandlerMaintenance: {cause: fact.Unhealthy, evidence: "the Node Termination Handler's maintenance taint"},
	HandlerScaleIn:     {cause: fact.UnknownCause, evidence: "the Node Termination Handler's Auto Scaling taint"},
	HandlerRebalance:   {cause: fact.UnknownCause, evidence: "the Node Termination Handler's rebalance taint", voluntary: true},
	AutoscalerTaint:    {cause: fact.ScaleDown, evidence: "the cluster autoscaler's taint", voluntary: true},
	GKEUpgrade:         {cause: fact.Upgrade, evidence: "GKE marked the Node as part of an upgrade", voluntary: true},
	GKERepair:          {cause: fact.Unhealthy, evidence: "GKE marked the Node as under repair", inferred: true},
	EKSUpgrade:         {cause: fact.Upgrade, evidence: "the taint of an EKS node group update", voluntary: true, inferred: true},
}

var reasonCauses = map[budget.Reason]fact.Cause{
	budget.Underutilized: fact.Consolidation, budget.Empty: fact.Empty, budget.Drifted: fact.Drift,
}

// statedCause returns the cause if whoever removed the Node has named it.
func (n *node) statedCause() (finding, bool) {
	sign := n.loss.sign
	if d := n.decision; d != nil && d.reason != "" && sign < HandlerMaintenance {
		return finding{cause: reasonCauses[d.reason], evidence: "Karpenter chose the Node as " + string(d.reason), voluntary: true}, true
	}
	v, named := signCauses[sign]
	return v, named
}

// inferCause goes by the circumstances, for the causes that nobody announces.
func (t *Tracker) inferCause(n *node) finding {
	l, c := n.loss, n.claim
	forced := func(cause fact.Cause, evidence string) finding {
		return finding{cause: cause, evidence: evidence, inferred: cause != fact.UnknownCause}
	}
	manual := func(evidence string) finding {
		return finding{cause: fact.Manual, evidence: evidence, voluntary: true, inferred: true}
	}
	byClaim := l.trigger == deleted && n.claimWentFirst()
	switch {
	case l.trigger == missed:
		return forced(fact.UnknownCause, "the Node went while nodefall was not watching")
	case l.by == ByPerson && !l.down:
		return finding{cause: fact.Manual, evidence: "the first delete call was a user's", voluntary: true}
	case n.decision != nil:
		return finding{cause: fact.UnknownCause, evidence: "Karpenter tainted the Node before deleting it, so it chose to; its reason was not seen", voluntary: true}
	case byClaim && !c.Expires.IsZero() && !c.Deleted.Before(c.Expires.Add(-time.Second)):
		return forced(fact.Expiry, "the NodeClaim was deleted at the end of its expireAfter, with no other cause")
	case byClaim && !c.Deadline.IsZero() && c.Deadline.Sub(c.Deleted) <= stampSlack:
		return forced(fact.Unhealthy, "the NodeClaim was deleted with no time for its Pods, as node repair does")
	case l.downFor >= longDown:
		return forced(fact.Unhealthy, "the Node had long been not ready")
	case l.down && n.Machine.Spot:
		return forced(fact.SpotPreemption, "a Spot Node went down without a drain")
	case l.down:
		return forced(fact.UnknownCause, "the Node went down without a drain")
	case l.cordoned:
		return manual("the Node was cordoned and drained, with no sign of a controller")
	case byClaim && t.poolGoneBy(n.Machine.Pool, l.noticed.Add(causeWait)):
		return manual("the Node's NodePool was deleted")
	case l.by == ByKarpenter:
		return forced(fact.UnknownCause, "Karpenter deleted the Node without tainting it first, as it does for expiry, interruption and repair")
	case byClaim:
		return forced(fact.UnknownCause, "the NodeClaim was deleted with no reason given")
	case l.trigger == deleted && c != nil && l.by == "":
		return manual("the Node was deleted before its NodeClaim")
	}
	return forced(fact.UnknownCause, "the Node was deleted with no reason given")
}

// claimWentFirst tells Karpenter's order of deletes from that of kubectl delete node.
func (n *node) claimWentFirst() bool {
	c := n.claim
	switch {
	case c == nil || c.deletedAt.IsZero():
		return false
	case n.deletedAt.IsZero():
		return true
	case !c.Deleted.IsZero() && !n.Deleted.IsZero() && !c.Deleted.Equal(n.Deleted):
		return c.Deleted.Before(n.Deleted)
	}
	return c.deletedAt.Before(n.deletedAt)
}
