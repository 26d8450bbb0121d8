package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// statefulSetLostWhole leaves alone StatefulSets that share a Service, since each may be meant for one zone.
func (c *checker) statefulSetLostWhole(g *group) {
	stateful := slices.DeleteFunc(g.active(), func(w *workload) bool { return w.Kind != manifest.KindStatefulSet })
	if len(stateful) != 1 {
		return
	}
	w := stateful[0]
	// The Service may select only some of its Pods, such as the leader.
	own := c.survive(stateful, map[*workload][]*manifest.Pod{w: w.pods})
	if own.pods < 2 || !c.firstBlame(advice.StatefulSetLostWhole, w) {
		return
	}
	// Without disks, the Pods start again in another zone as a Deployment's do.
	byZone := w.HasVolumeClaims && own.afterZone.most == 0
	onSpot := w.spot.Invited() || own.basis == Placement
	bySpot := onSpot && own.afterSpot.most == 0 && !c.reported[blameOf(advice.AllOnSpot, w)]

	verb := "may be"
	if own.basis == Placement {
		verb = "are"
	}
	const (
		zoneResult = "a Pod with a zonal disk cannot start in another zone"
		spotResult = "one wave of preemptions can take every member"
	)
	where := w.podField("topologySpreadConstraints")
	switch {
	case byZone && bySpot:
		c.find(advice.StatefulSetLostWhole, Warning, where, "All %d of its Pods %s in one zone and on Spot: %s, and %s.", own.pods, verb, spotResult, zoneResult)
	case bySpot:
		c.find(advice.StatefulSetLostWhole, Warning, w.podField("tolerations"), "All %d of its Pods %s on Spot, so %s.", own.pods, verb, spotResult)
	case byZone:
		severity := Warning
		if hasOneZone(w) || own.basis == Constraints && prefersOtherZones(w) {
			severity = Info
		}
		c.find(advice.StatefulSetLostWhole, severity, where, "All %d of its Pods %s in one zone, and %s, so it is down for as long as that zone is.", own.pods, verb, zoneResult)
	}
}

// hasOneZone reports whether one zone is all that the workload, or its cluster, was given.
func hasOneZone(w *workload) bool {
	return slices.ContainsFunc(spot.ZoneKeys, func(key string) bool { return len(w.spot.Domains(key)) == 1 })
}

func prefersOtherZones(w *workload) bool {
	isZone := func(key string) bool { return slices.Contains(spot.ZoneKeys, key) }
	if slices.ContainsFunc(w.Template.Spread, func(c corev1.TopologySpreadConstraint) bool { return isZone(c.TopologyKey) }) {
		return true
	}
	anti := w.Template.Affinity.PodAntiAffinity
	return anti != nil && slices.ContainsFunc(anti.PreferredDuringSchedulingIgnoredDuringExecution, func(term corev1.WeightedPodAffinityTerm) bool {
		return isZone(term.PodAffinityTerm.TopologyKey)
	})
}
