package manifest

import (
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodefall/nodefall/internal/core/budget"
)

// NodePool is a Karpenter NodePool, v1 or v1beta1.
type NodePool struct {
	Meta
	// HasTemplate is false for an excerpt that holds only the disruption settings.
	HasTemplate  bool
	Labels       map[string]string
	Requirements []corev1.NodeSelectorRequirement
	Taints       []corev1.Taint
	// NodeClassKind tells the cloud, as in EC2NodeClass or AKSNodeClass.
	NodeClassKind string
	Weight        int

	Budgets budget.Policy
	// Reasons are the voluntary disruptions that the pool's settings leave on.
	Reasons []budget.Reason
	// ConsolidatesAtOnce means that a Node is a candidate as soon as it is underused.
	ConsolidatesAtOnce bool
	// DrainHasDeadline means that terminationGracePeriod is set.
	DrainHasDeadline bool
	// Expires means that Nodes are replaced at some age, whatever the budgets say.
	Expires bool
	// PinsNodes means that the Nodes are do-not-disrupt and nothing expires them.
	PinsNodes bool

	// Misplaced fields are dropped by the API server, and Invalid ones refused.
	Misplaced, Invalid []Flaw
}

// scalar is a field that should be a string, and is often typed as a bare number.
type scalar struct {
	text string
	bare bool
}

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.text) != nil {
		s.text, s.bare = string(data), true
	}
	return nil
}

type nodePoolSpec struct {
	Weight   int32  `json:"weight"`
	Replicas *int64 `json:"replicas"`
	Template *struct {
		Metadata struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Requirements           []corev1.NodeSelectorRequirement `json:"requirements"`
			Taints                 []corev1.Taint                   `json:"taints"`
			ExpireAfter            scalar                           `json:"expireAfter"`
			TerminationGracePeriod scalar                           `json:"terminationGracePeriod"`
			NodeClassRef           struct {
				Kind string `json:"kind"`
			} `json:"nodeClassRef"`
		} `json:"spec"`
	} `json:"template"`
	Disruption struct {
		Policy  string `json:"consolidationPolicy"`
		After   scalar `json:"consolidateAfter"`
		Budgets []struct {
			Nodes    scalar          `json:"nodes"`
			Schedule string          `json:"schedule"`
			Duration scalar          `json:"duration"`
			Reasons  []budget.Reason `json:"reasons"`
		} `json:"budgets"`
	} `json:"disruption"`
}

const never = "Never"

func decodeNodePool(o *object) (record, error) {
	var body struct {
		Spec nodePoolSpec `json:"spec"`
	}
	if err := o.unmarshal(&body); err != nil {
		return nil, err
	}
	spec, beta := body.Spec, strings.HasSuffix(o.version, "/v1beta1")
	pool := &NodePool{
		Meta:      o.Meta,
		Weight:    int(spec.Weight),
		Budgets:   budget.Parse(spec.budgets()),
		Reasons:   spec.reasons(),
		Misplaced: misplacedFields(o.json, beta),
	}
	pool.Invalid = spec.invalidFields(pool.Budgets, beta)
	// Before v1, the delay could not be set together with this kind of consolidation.
	pool.ConsolidatesAtOnce = !beta && pool.Reasons[0] == budget.Underutilized && isZero(spec.Disruption.After.text)
	if t := spec.Template; t != nil {
		pool.HasTemplate = true
		pool.Labels, pool.Requirements, pool.Taints = t.Metadata.Labels, t.Spec.Requirements, t.Spec.Taints
		pool.NodeClassKind = t.Spec.NodeClassRef.Kind
		pool.DrainHasDeadline = !beta && t.Spec.TerminationGracePeriod.text != ""
		pool.Expires = !beta && t.Spec.ExpireAfter.text != never
		pool.PinsNodes = t.Metadata.Annotations[doNotDisrupt] == "true" && !pool.Expires
	}
	pool.partial = pool.NodeClassKind == "" && pool.Requirements == nil
	return pool, nil
}

func (s nodePoolSpec) budgets() []budget.Budget {
	if s.Disruption.Budgets == nil {
		return nil
	}
	budgets := make([]budget.Budget, len(s.Disruption.Budgets))
	for i, b := range s.Disruption.Budgets {
		budgets[i] = budget.Budget{Nodes: b.Nodes.text, Schedule: b.Schedule, Duration: b.Duration.text, Reasons: b.Reasons}
	}
	return budgets
}

func (s nodePoolSpec) reasons() []budget.Reason {
	switch {
	case s.Replicas != nil || s.Disruption.After.text == never:
		return []budget.Reason{budget.Drifted}
	case s.Disruption.Policy == "WhenEmpty":
		return []budget.Reason{budget.Empty, budget.Drifted}
	default:
		return budget.Reasons()
	}
}

// isZero reads consolidateAfter, whose default is 0s.
func isZero(duration string) bool {
	parsed, err := time.ParseDuration(duration)
	return duration == "" || err == nil && parsed == 0
}
