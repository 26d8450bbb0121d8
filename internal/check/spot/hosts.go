package spot

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/selection"
	schedulingv1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// Node is a real Node.
type Node struct {
	Spot bool
	// Zone is empty when the Node has no zone label.
	Zone     string
	platform Platform
	object   *corev1.Node
}

// ZoneKeys are the labels that name a Node's zone.
var ZoneKeys = []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, "topology.gke.io/zone", "topology.k8s.aws/zone-id"}

func newNode(from *manifest.Node, markers []marker) *Node {
	node := &Node{object: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: from.Name, Labels: from.Labels},
		Spec:       corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(from.Taints), isTransient)},
	}}
	for _, key := range ZoneKeys {
		node.Zone = cmp.Or(node.Zone, from.Labels[key])
	}
	for _, m := range markers {
		if slices.Contains(m.spot, from.Labels[m.key]) {
			node.Spot, node.platform = true, cmp.Or(node.platform, m.platform)
		}
	}
	return node
}

// isTransient tells a Node's passing state from what its pool is for.
func isTransient(taint corev1.Taint) bool {
	return hasAnyPrefix(taint.Key, "node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/disrupt", "karpenter.sh/unregistered", "ToBeDeletedByClusterAutoscaler")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func tolerates(tolerations []corev1.Toleration, taints ...corev1.Taint) bool {
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := schedulingv1.FindMatchingUntoleratedTaint(klog.Logger{}, taints, tolerations, repels, true)
	return !untolerated
}

func (r *Resolver) nodesFor(pod *manifest.Template) []*Node {
	if len(r.nodes) == 0 {
		return nil
	}
	affinity := nodeaffinity.NewRequiredNodeAffinity(pod.NodeSelector, &pod.Affinity)
	var fitting []*Node
	for _, node := range r.nodes {
		if matches, _ := affinity.Match(node.object); matches && tolerates(pod.Tolerations, node.object.Spec.Taints...) {
			fitting = append(fitting, node)
		}
	}
	return fitting
}

// pool is the Nodes that a NodePool could launch.
type pool struct {
	*manifest.NodePool
	labels term
}

func newPool(from *manifest.NodePool) *pool {
	p := &pool{NodePool: from, labels: newTerm(from.Labels, from.Requirements)}
	p.labels.require(nodePoolKey, selection.In, []string{from.Name})
	return p
}

// setByKarpenter reports whether a Node gets a label that its NodePool does not mention.
func setByKarpenter(key string) bool {
	return hasAnyPrefix(key, "kubernetes.io/", "beta.kubernetes.io/", "failure-domain.beta.kubernetes.io/", "topology.",
		"node.kubernetes.io/instance-type", "node.kubernetes.io/windows-build", "karpenter.",
		"eks.amazonaws.com/instance-", "eks.amazonaws.com/compute-type", "kubernetes.azure.com/")
}

func (p *pool) satisfies(t term) bool {
	for key := range t {
		if !p.labels.has(key) && !setByKarpenter(key) && !t.allows(key, absent) {
			return false
		}
	}
	return t.agrees(p.labels)
}

// offer is a NodePool together with a term of a Pod that it satisfies.
type offer struct {
	pool *pool
	term term
}

func (o offer) allows(key, value string) bool {
	return o.pool.labels.allows(key, value) && o.term.allows(key, value)
}

func (o offer) spot() bool { return o.allows(capacityTypeKey, "spot") }

func (o offer) standard() bool {
	return o.allows(capacityTypeKey, "on-demand") || o.allows(capacityTypeKey, "reserved")
}

// spotFirst follows Karpenter's order: reserved, Spot, on-demand. A pool that
// says nothing of capacity may be Spot, but that is not to be counted on.
func (o offer) spotFirst() bool {
	return o.spot() && o.pool.labels.has(capacityTypeKey) &&
		(!o.allows(capacityTypeKey, "reserved") || !slices.Contains(o.pool.labels.mentioned(capacityTypeKey), "reserved"))
}

func (r *Resolver) offersFor(pod *manifest.Template, terms []term) []offer {
	var offers []offer
	for _, p := range r.pools {
		if !tolerates(pod.Tolerations, p.Taints...) {
			continue
		}
		for _, t := range terms {
			if o := (offer{p, t}); p.satisfies(t) && (o.spot() || o.standard()) {
				offers = append(offers, o)
			}
		}
	}
	return offers
}
