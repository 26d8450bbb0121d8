package check

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/core/advice"
)

func (c *checker) allOnSpot(g *group) {
	if g.floor > 0 {
		c.belowFloor(g)
		return
	}
	active := g.active()
	if g.onePod || g.pods == 0 || g.afterSpot.most > 0 {
		return
	}
	// Being allowed on Spot is no evidence of being there, and nor is a label's name.
	doubtful := func(w *workload) bool { return w.spot.Status != spot.Required && w.spot.Status != spot.Preferred }
	if g.basis == Constraints && slices.ContainsFunc(active, doubtful) || !c.firstBlame(advice.AllOnSpot, active...) {
		return
	}
	where := g.podField("nodeSelector")
	required := !slices.ContainsFunc(active, func(w *workload) bool { return w.spot.Status != spot.Required })
	severity := Warning
	if required && active[0].routed {
		severity = Error
	}
	switch {
	case g.basis == Placement:
		c.find(advice.AllOnSpot, severity, where, "Every ready Pod of %s is on a Spot Node, so one wave of preemptions can leave it none.", g.Ref)
	case required:
		c.find(advice.AllOnSpot, severity, where, "Every Pod of %s must run on Spot, so it has none for as long as Spot is gone.", g.Ref)
	default:
		c.find(advice.AllOnSpot, severity, where, "Every Pod of %s goes to Spot first, so one wave of preemptions can leave it none until replacements start.", g.Ref)
	}
}

func (c *checker) belowFloor(g *group) {
	switch {
	case g.afterSpot.most < g.floor:
		c.find(advice.AllOnSpot, Error, at(g.Meta, "metadata.annotations", g.objects()...),
			"Losing all Spot can leave %d of %s, below the declared floor of %d.", g.afterSpot.most, count(g.pods, "Pod"), g.floor)
	case g.afterSpot.least < g.floor:
		c.note(g.Meta, "declares a floor of %d, but the input does not tell whether enough Pods are off Spot; add its NodePools or Nodes, or pass --spot-label", g.floor)
	}
}

func (c *checker) singleReplica(g *group) {
	if minimumOf(g.members) != 1 {
		return
	}
	w := g.members[slices.IndexFunc(g.members, func(w *workload) bool { return w.minimum == 1 })]
	// Whoever lets a service scale to zero accepts the wait for a Pod.
	if w.woken || !c.firstBlame(advice.SingleReplica, w) {
		return
	}
	// A lone worker or controller is usually meant, and no request fails while it restarts.
	severity := Info
	if w.serves() {
		severity = Warning
	}
	when := ""
	if w.scaler != nil {
		when = " at the autoscaler's minimum"
	}
	c.find(advice.SingleReplica, severity, w.replicasField(),
		"%s has one Pod%s, so any drain or preemption of its Node takes it down until a replacement is ready.", g.Ref, when)
}

func (c *checker) sharedNode(g *group) {
	if g.pods > 1 && g.afterNode.most == 0 {
		c.blameSharedNode(g, g.Ref.String())
		return
	}
	// Once Spot is gone, the floor is all there is.
	onSpot, standard := sides(g.members)
	if len(onSpot) == 0 {
		return
	}
	floor := &group{Meta: g.Meta, members: standard, survival: c.survive(standard, g.podsOf)}
	if floor.pods > 1 && floor.afterNode.most == 0 {
		c.blameSharedNode(floor, "the standard floor of "+g.Ref.String())
	}
}

func (c *checker) blameSharedNode(g *group, subject string) {
	active := g.active()
	if !c.firstBlame(advice.SharedNode, active...) {
		return
	}
	all := fmt.Sprintf("All %d", g.pods)
	if g.pods == 2 {
		all = "Both"
	}
	if g.basis == Placement {
		c.find(advice.SharedNode, Error, g.podField("affinity"), "%s ready Pods of %s are on Node %s, and would go with it.", all, subject, g.worstNode)
		return
	}
	field, because := whyNotApart(active)
	c.find(advice.SharedNode, Warning, g.podField(field), "%s Pods of %s may land on one Node and go with it: %s.", all, subject, because)
}

// whyNotApart names the constraint that looks as if it kept the Pods apart.
func whyNotApart(workloads []*workload) (field, because string) {
	const spreadField = "topologySpreadConstraints"
	w := workloads[0]
	anti := w.Template.Affinity.PodAntiAffinity
	hard := hardSpreads(w)
	isSoft := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.ScheduleAnyway }
	switch {
	case len(workloads) > 1:
		return "", "nothing keeps its workloads' Pods apart"
	case slices.ContainsFunc(hard, func(c corev1.TopologySpreadConstraint) bool { return int(c.MaxSkew) < w.minimum }):
		return spreadField, "maxSkew counts only the Nodes and zones that exist, and without minDomains one is enough"
	case len(hard) > 0:
		return spreadField, "maxSkew is as large as the replica count"
	case slices.ContainsFunc(w.Template.Spread, isSoft):
		return spreadField, "ScheduleAnyway is only a preference"
	case len(w.Template.Spread) > 0:
		return spreadField, "the spread's labelSelector misses the Pod's own labels"
	case anti != nil && len(anti.PreferredDuringSchedulingIgnoredDuringExecution) > 0:
		return "affinity.podAntiAffinity", "the anti-affinity is only a preference"
	case anti != nil && len(anti.RequiredDuringSchedulingIgnoredDuringExecution) > 0:
		return "affinity.podAntiAffinity", "the anti-affinity's labelSelector misses the Pod's own labels"
	default:
		return "affinity", "nothing keeps them apart"
	}
}

func (c *checker) rolloutGap(g *group) {
	onSpot, standard := sides(g.members)
	standard = slices.DeleteFunc(standard, func(w *workload) bool { return w.minimum == 0 })
	// A second standard workload holds the floor while one rolls.
	if len(standard) != 1 || standard[0].Kind != manifest.KindDeployment {
		return
	}
	w := standard[0]
	alone := len(g.active()) == 1
	if !w.serves() && w.spot.Status != spot.Never || !alone && len(onSpot) == 0 {
		return
	}
	cause, field := rolloutToZero(w)
	if cause == "" || !c.firstBlame(advice.RolloutGap, w) {
		return
	}
	result := "with no Pod at all"
	if !alone {
		result = "with only Pods that may be on Spot"
	}
	c.find(advice.RolloutGap, Warning, at(&w.Meta, field, w.services...), "%s, so every rollout can leave %s %s.", cause, g.Ref, result)
}

// rolloutToZero says how a rollout can stop every replica at once, if it can.
func rolloutToZero(w *workload) (cause, field string) {
	if w.Strategy.Type == "Recreate" {
		return "The Recreate strategy stops every old Pod first", "spec.strategy.type"
	}
	quarter := intstr.FromString("25%")
	update := w.Strategy.RollingUpdate
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(cmp.Or(update.MaxSurge, &quarter), w.minimum, true)
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(update.MaxUnavailable, &quarter), w.minimum, false)
	switch {
	case surgeErr != nil || err != nil:
		return "", ""
	case unavailable >= w.minimum:
		return fmt.Sprintf("maxUnavailable comes to %d of %s", unavailable, count(w.minimum, "replica")), "spec.strategy.rollingUpdate.maxUnavailable"
	case surge == 0 && w.minimum == 1:
		// When both come to 0, Kubernetes lets one Pod go.
		return "With a maxSurge of 0 the only replica stops first", "spec.strategy.rollingUpdate.maxSurge"
	default:
		return "", ""
	}
}
