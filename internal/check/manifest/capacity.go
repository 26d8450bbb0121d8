package manifest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Node is a Node of a live cluster, or of a dump of one.
type Node struct {
	Meta
	Labels map[string]string
	Taints []corev1.Taint
}

func decodeNode(o *object) (record, error) {
	var body struct {
		Spec struct {
			Taints []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	return &Node{Meta: o.Meta, Labels: o.labels, Taints: body.Spec.Taints}, nil
}

// NodeClaim is a Karpenter NodeClaim whose machine is being terminated. No others are kept.
type NodeClaim struct {
	Meta
	NodeName string
}

func decodeNodeClaim(o *object) (record, error) {
	var body struct {
		Status struct {
			NodeName   string      `json:"nodeName"`
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}
	if err := o.unmarshal(&body); err != nil || !slices.Contains(body.Status.Conditions, condition{Type: "InstanceTerminating", Status: "True"}) {
		return nil, err
	}
	return &NodeClaim{Meta: o.Meta, NodeName: body.Status.NodeName}, nil
}

// PoolSizes counts each NodePool's Nodes as Karpenter does for a percentage:
// the initialized ones, ready or not, until their machines are being terminated.
func (s *Set) PoolSizes() map[string]int {
	terminating := map[string]bool{}
	for _, claim := range s.NodeClaims {
		terminating[claim.NodeName] = true
	}
	sizes := map[string]int{}
	for _, node := range s.Nodes {
		if node.Labels["karpenter.sh/initialized"] == "true" && !terminating[node.Name] {
			sizes[node.Labels["karpenter.sh/nodepool"]]++
		}
	}
	return sizes
}

// Namespace is a Namespace, which on GKE can choose a ComputeClass for its Pods.
type Namespace struct {
	Meta
	ComputeClass string
}

func decodeNamespace(o *object) (record, error) {
	const label = "cloud.google.com/default-compute-class"
	return &Namespace{Meta: o.Meta, ComputeClass: cmp.Or(o.labels[label+"-non-daemonset"], o.labels[label])}, nil
}

// ComputeClass is GKE's ranked list of the machines to give a Pod.
type ComputeClass struct {
	Meta
	// Priorities has the most wanted first.
	Priorities []Priority
	// ScaleUpAnyway means that GKE adds standard Nodes when no priority can be met.
	ScaleUpAnyway bool
}

// Priority is one entry of a ComputeClass.
type Priority struct {
	Spot  bool  `json:"spot"`
	Score int32 `json:"priorityScore"`
	// NodePools names existing pools, which may or may not be Spot.
	NodePools []string `json:"nodepools"`
}

func decodeComputeClass(o *object) (record, error) {
	var body struct {
		Spec struct {
			Priorities        []Priority `json:"priorities"`
			WhenUnsatisfiable string     `json:"whenUnsatisfiable"`
		} `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	slices.SortStableFunc(body.Spec.Priorities, func(a, b Priority) int { return cmp.Compare(b.Score, a.Score) })
	o.partial = body.Spec.Priorities == nil
	return &ComputeClass{Meta: o.Meta, Priorities: body.Spec.Priorities, ScaleUpAnyway: body.Spec.WhenUnsatisfiable == "ScaleUpAnyway"}, nil
}
