// Package spot decides whether a workload's Pods run on Spot, from their
// selectors, affinities and tolerations and from the capacity that is known.
package spot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// Status says how a workload stands to Spot.
type Status string

// The statuses.
const (
	// Required Pods run nowhere else.
	Required Status = "required"
	// Preferred Pods go to Spot while there is any, and can come back elsewhere.
	Preferred Status = "preferred"
	// Possible Pods are allowed on Spot.
	Possible Status = "possible"
	// Never means that something keeps the Pods off Spot.
	Never Status = "never"
	// Unknown means that the input does not tell.
	Unknown Status = "unknown"
)

// Verdict is where a workload's Pods can run.
type Verdict struct {
	Status Status
	// Why is the evidence, as a phrase about the workload.
	Why string
	// Presumed marks a status that rests on a convention, such as a label's name.
	Presumed bool
	Platform Platform
	// Autopilot is set where GKE is known to fill in missing resource requests.
	Autopilot bool

	pod     *manifest.Template
	markers []marker
	terms   []term
	offers  []offer
	nodes   []*Node
	// tolerated are the Spot taints that the Pod names in its tolerations.
	tolerated []marker
}

// Expected reports whether the Pods will normally be on Spot.
func (v *Verdict) Expected() bool {
	return v.Status == Required || v.Status == Preferred || v.Status == Possible && v.Presumed
}

// Invited reports whether the Pods are expected on Spot or were expressly allowed there.
func (v *Verdict) Invited() bool {
	return v.Expected() || v.Status == Possible && len(v.tolerated) > 0
}

// LearnFrom settles an unknown status from a twin behind the same Service. If
// the twin needs a toleration to reach Spot, a Pod without one stays off it.
func (v *Verdict) LearnFrom(twin *Verdict) {
	if v.Status != Unknown || !twin.Invited() || len(twin.tolerated) == 0 {
		return
	}
	if m := twin.tolerated[0]; !tolerates(v.pod.Tolerations, m.taint()) {
		// AKS taints every Spot Node. Elsewhere it is a choice.
		v.Status, v.Presumed, v.Why = Never, m.platform != AKS, "lacks its twin's toleration of "+m.String()
	}
}

// Pools returns the NodePools that could launch a Node for the Pods.
func (v *Verdict) Pools() []*manifest.NodePool {
	var pools []*manifest.NodePool
	for _, o := range v.offers {
		pools = append(pools, o.pool.NodePool)
	}
	return slices.Compact(pools)
}

// MayShareNode reports whether one Node could suit the Pods of both workloads.
func (v *Verdict) MayShareNode(other *Verdict) bool {
	if v.Status == Required && other.Status == Never || v.Status == Never && other.Status == Required {
		return false
	}
	if len(v.offers) > 0 && len(other.offers) > 0 && len(v.nodes) == 0 &&
		!slices.ContainsFunc(v.Pools(), func(p *manifest.NodePool) bool { return slices.Contains(other.Pools(), p) }) {
		return false
	}
	return v.MayShareZone(other) && slices.ContainsFunc(v.terms, func(t term) bool { return slices.ContainsFunc(other.terms, t.agrees) })
}

// MayShareZone reports whether one zone could suit the Pods of both workloads.
func (v *Verdict) MayShareZone(other *Verdict) bool {
	for _, key := range ZoneKeys {
		mine, theirs := v.Domains(key), other.Domains(key)
		shared := false
		for zone := range mine {
			_, ok := theirs[zone]
			shared = shared || ok
		}
		if len(mine) > 0 && len(theirs) > 0 && !shared {
			return false
		}
	}
	return true
}

// Domains maps each value that a topology key can have for these Pods to
// whether it may be on Spot. It is empty when the input does not list them.
func (v *Verdict) Domains(key string) map[string]bool {
	if key == corev1.LabelHostname {
		return nil
	}
	domains := map[string]bool{}
	add := func(value string, mayBeSpot bool) {
		if i := slices.IndexFunc(v.markers, func(m marker) bool { return m.key == key }); i >= 0 {
			mayBeSpot = slices.Contains(v.markers[i].spot, value)
		}
		domains[value] = domains[value] || mayBeSpot
	}
	for _, node := range v.nodes {
		if value, ok := node.object.Labels[key]; ok {
			add(value, node.Spot)
		}
	}
	for _, o := range v.offers {
		values, listed := o.pool.labels.listed(key)
		if !listed {
			values, listed = o.term.listed(key)
		}
		if !listed && len(v.nodes) == 0 && (setByKarpenter(key) || o.pool.labels.has(key)) {
			return nil
		}
		for _, value := range values {
			if o.allows(key, value) {
				add(value, o.spot())
			}
		}
	}
	if len(v.nodes)+len(v.offers) > 0 {
		return domains
	}
	for _, t := range v.terms {
		values, listed := t.listed(key)
		if !listed {
			return nil
		}
		for _, value := range values {
			add(value, true)
		}
	}
	return domains
}
