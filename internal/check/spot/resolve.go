package spot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// Resolver knows the capacity in one input.
type Resolver struct {
	markers    []marker
	pools      []*pool
	nodes      []*Node
	nodeByName map[string]*Node
	classes    map[string]*manifest.ComputeClass
	// namespaceClass is the ComputeClass of the Pods in a namespace that choose none.
	namespaceClass map[string]string
}

// NewResolver indexes a Set's capacity. Custom labels mark Spot Nodes beside the platforms' own.
func NewResolver(set *manifest.Set, custom []Label) *Resolver {
	r := &Resolver{
		markers:        markersWith(custom),
		nodeByName:     map[string]*Node{},
		classes:        map[string]*manifest.ComputeClass{},
		namespaceClass: map[string]string{},
	}
	for _, p := range set.NodePools {
		if p.HasTemplate {
			r.pools = append(r.pools, newPool(p))
		}
	}
	for _, n := range set.Nodes {
		node := newNode(n, r.markers)
		r.nodes, r.nodeByName[n.Name] = append(r.nodes, node), node
	}
	for _, class := range set.ComputeClasses {
		r.classes[class.Name] = class
	}
	for _, namespace := range set.Namespaces {
		r.namespaceClass[namespace.Name] = namespace.ComputeClass
	}
	return r
}

// Node returns the Node of that name, or nil if the input lacks it.
func (r *Resolver) Node(name string) *Node { return r.nodeByName[name] }

// Resolve weighs the evidence on a Pod template, strongest first.
func (r *Resolver) Resolve(namespace string, pod *manifest.Template) *Verdict {
	v := &Verdict{pod: pod, markers: r.markers, terms: termsOf(pod), nodes: r.nodesFor(pod)}
	v.offers = r.offersFor(pod, v.terms)
	for _, m := range r.markers {
		named := slices.DeleteFunc(slices.Clone(pod.Tolerations), func(t corev1.Toleration) bool { return t.Key != m.key })
		if tolerates(named, m.taint()) {
			v.tolerated = append(v.tolerated, m)
		}
	}
	class := r.classOf(v, namespace)
	_, v.Autopilot = builtInClasses[class]
	if !v.bySelector() && !r.byComputeClass(v, class) && !v.byPools() && !v.byPreference() && !v.byNodes() && !v.byHints() {
		v.Status, v.Why = Unknown, "nothing in the input says which Nodes it gets"
	}
	v.Platform = cmp.Or(v.Platform, v.platformOfHosts())
	return v
}

func (v *Verdict) settle(status Status, why string) bool {
	v.Status, v.Why = status, why
	return true
}

func (v *Verdict) platformOfHosts() Platform {
	for _, o := range v.offers {
		if o.spot() {
			return platformOfNodeClass(o.pool.NodeClassKind)
		}
	}
	for _, node := range v.nodes {
		if node.platform != "" {
			return node.platform
		}
	}
	if len(v.tolerated) > 0 {
		return v.tolerated[0].platform
	}
	return ""
}

// stance reads one term by the Spot labels alone: Required, Never, Possible if
// it names both kinds of Node, or Unknown if it names neither.
func (v *Verdict) stance(t term) (Status, marker) {
	status, by := Unknown, marker{}
	for _, m := range v.markers {
		if !t.has(m.key) {
			continue
		}
		switch spot, standard := m.offers(t); {
		case spot && !standard:
			return Required, m
		case !spot:
			status, by = Never, m
		case status == Unknown:
			status, by = Possible, m
		}
	}
	return status, by
}

func (v *Verdict) bySelector() bool {
	status, by := v.stance(v.terms[0])
	for _, t := range v.terms[1:] {
		if other, _ := v.stance(t); other != status {
			return false
		}
	}
	switch status {
	case Required:
		v.Platform = by.platform
		return v.settle(Required, "selects "+by.String())
	case Never:
		if values, _ := v.terms[0].listed(by.key); len(values) == 1 && len(v.terms) == 1 {
			return v.settle(Never, "selects "+by.key+"="+values[0])
		}
		return v.settle(Never, "rules out "+by.String())
	default:
		return false
	}
}

// classOf returns the ComputeClass that a Pod selects, or gets from its namespace or cluster.
func (r *Resolver) classOf(v *Verdict, namespace string) string {
	if chosen, _ := v.terms[0].listed(computeClassKey); len(chosen) == 1 && len(v.terms) == 1 {
		return chosen[0]
	}
	switch {
	case v.terms[0].has(computeClassKey):
		return ""
	case r.classes["default"] != nil:
		return cmp.Or(r.namespaceClass[namespace], "default")
	default:
		return r.namespaceClass[namespace]
	}
}

func (r *Resolver) byComputeClass(v *Verdict, name string) bool {
	if name == "" {
		return false
	}
	v.Platform = GKE
	subject := "ComputeClass " + name
	if isSpot, builtIn := builtInClasses[name]; isSpot {
		v.tolerated = append(v.tolerated, gkeSpot) // GKE adds the toleration itself.
		return v.settle(Required, subject+" is Spot")
	} else if builtIn {
		return v.byPreference() || v.settle(Never, subject+" is not Spot")
	}
	class := r.classes[name]
	if class == nil {
		return v.byPreference() || v.byNodes() || v.settle(Unknown, subject+" is not in the input")
	}
	isSpot := func(p manifest.Priority) bool { return p.Spot }
	isStandard := func(p manifest.Priority) bool { return !p.Spot }
	namesPools := func(p manifest.Priority) bool { return len(p.NodePools) > 0 }
	switch priorities := class.Priorities; {
	case !slices.ContainsFunc(priorities, isSpot) && slices.ContainsFunc(priorities, namesPools):
		return v.byNodes() || v.settle(Unknown, subject+" names node pools that are not in the input")
	case !slices.ContainsFunc(priorities, isSpot):
		return v.settle(Never, subject+" has no Spot priority")
	case !slices.ContainsFunc(priorities, isStandard) && !class.ScaleUpAnyway:
		return v.settle(Required, subject+" has only Spot priorities")
	case priorities[0].Spot:
		return v.settle(Preferred, subject+" ranks Spot first")
	default:
		return v.settle(Possible, subject+" falls back to Spot")
	}
}

func (v *Verdict) byPools() bool {
	if len(v.offers) == 0 {
		return false
	}
	spotOffer := slices.IndexFunc(v.offers, offer.spot)
	spotNodes, standardNodes := v.nodeKinds()
	if spotOffer < 0 {
		return !spotNodes && v.settle(Never, v.poolsAre()+" not Spot")
	}
	onlySpot := !slices.ContainsFunc(v.offers, offer.standard) && !standardNodes
	// A cluster has Nodes outside its NodePools, and manifests do not show them.
	if onlySpot && (len(v.nodes) > 0 || v.needsItsPool()) {
		return v.settle(Required, v.poolsAre()+" all Spot")
	}
	switch leaning, by := v.leaning(); {
	case leaning == Required:
		return v.settle(Preferred, "prefers "+by.String())
	case leaning != Never && !v.spreadsOverCapacity() && v.heaviestPickSpot():
		heaviest := slices.MaxFunc(v.offers, byWeight)
		return v.settle(Preferred, "NodePool "+heaviest.pool.Name+" allows Spot, which Karpenter picks first")
	default:
		return v.settle(Possible, "NodePool "+v.offers[spotOffer].pool.Name+" allows Spot")
	}
}

func (v *Verdict) poolsAre() string {
	var names []string
	for _, p := range v.Pools() {
		names = append(names, p.Name)
	}
	if len(names) > 3 {
		return "its NodePools are"
	}
	if len(names) > 1 {
		return "NodePools " + strings.Join(names, ", ") + " are"
	}
	return "NodePool " + names[0] + " is"
}

// needsItsPool reports whether the Pod asks for a label that its NodePool gives.
func (v *Verdict) needsItsPool() bool {
	return !slices.ContainsFunc(v.offers, func(o offer) bool {
		for key := range o.term {
			if !o.term.allows(key, absent) && (!setByKarpenter(key) || strings.HasPrefix(key, "karpenter.")) {
				return false
			}
		}
		return true
	})
}

func byWeight(a, b offer) int { return cmp.Compare(a.pool.Weight, b.pool.Weight) }

func (v *Verdict) heaviestPickSpot() bool {
	heaviest := slices.MaxFunc(v.offers, byWeight)
	return !slices.ContainsFunc(v.offers, func(o offer) bool { return byWeight(o, heaviest) == 0 && !o.spotFirst() })
}

func (v *Verdict) spreadsOverCapacity() bool {
	return slices.ContainsFunc(v.pod.Spread, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == capacityTypeKey })
}

// leaning is the stance of the heaviest preference that has one.
func (v *Verdict) leaning() (Status, marker) {
	status, by, weight := Unknown, marker{}, int32(-1)
	if affinity := v.pod.Affinity.NodeAffinity; affinity != nil {
		for _, preference := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			stance, m := v.stance(newTerm(nil, preference.Preference.MatchExpressions))
			switch {
			case stance != Required && stance != Never:
			case preference.Weight > weight:
				status, by, weight = stance, m, preference.Weight
			case preference.Weight == weight && stance != status:
				status = Possible
			}
		}
	}
	return status, by
}

func (v *Verdict) byPreference() bool {
	leaning, by := v.leaning()
	if leaning != Required {
		return false
	}
	if by.platform == AKS && !tolerates(v.pod.Tolerations, aksPriority.taint()) {
		return v.settle(Never, "prefers Spot but does not tolerate "+aksPriority.String())
	}
	v.Platform = cmp.Or(by.platform, v.Platform)
	return v.settle(Preferred, "prefers "+by.String())
}

func (v *Verdict) nodeKinds() (spot, standard bool) {
	for _, node := range v.nodes {
		spot, standard = spot || node.Spot, standard || !node.Spot
	}
	return spot, standard
}

func (v *Verdict) byNodes() bool {
	switch spot, standard := v.nodeKinds(); {
	case spot && standard:
		return v.settle(Possible, "fits both Spot and standard Nodes")
	case spot:
		return v.settle(Required, "fits only Spot Nodes")
	default:
		return standard && v.settle(Never, "fits only standard Nodes")
	}
}

// byHints uses what permits Spot without asking for it, and labels that merely sound like it.
func (v *Verdict) byHints() bool {
	for _, t := range v.terms {
		if stance, by := v.stance(t); stance == Required || stance == Possible {
			v.Platform = by.platform
			return v.settle(Possible, "allows "+by.String())
		}
	}
	if only := v.terms[0]; len(v.terms) == 1 {
		for _, key := range slices.Sorted(maps.Keys(only)) {
			if values, _ := only.listed(key); len(values) == 1 && guess(key, values[0]) != Unknown {
				v.Presumed = true
				return v.settle(guess(key, values[0]), "selects the custom label "+key+"="+values[0])
			}
		}
	}
	if len(v.tolerated) > 0 {
		return v.settle(Possible, "tolerates "+v.tolerated[0].String())
	}
	if leaning, by := v.leaning(); leaning != Unknown {
		v.Platform = by.platform
		return v.settle(Possible, "only prefers to avoid "+by.String())
	}
	return false
}
