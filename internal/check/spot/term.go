package spot

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// term is a conjunction of requirements on a Node's labels, by key. The
// scheduler's matcher needs a real Node; terms compare Nodes that could exist.
type term map[string][]labels.Requirement

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn:           selection.In,
	corev1.NodeSelectorOpNotIn:        selection.NotIn,
	corev1.NodeSelectorOpExists:       selection.Exists,
	corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt:           selection.GreaterThan,
	corev1.NodeSelectorOpLt:           selection.LessThan,
}

func newTerm(selector map[string]string, expressions []corev1.NodeSelectorRequirement) term {
	t := term{}
	for key, value := range selector {
		t.require(key, selection.In, []string{value})
	}
	for _, e := range expressions {
		if operator, ok := operators[e.Operator]; ok {
			t.require(e.Key, operator, e.Values)
		}
	}
	return t
}

func (t term) require(key string, operator selection.Operator, values []string) {
	// A placeholder such as ${ZONE} is no valid value. It could stand for any, so it rules out nothing.
	if requirement, err := labels.NewRequirement(key, operator, values); err == nil {
		t[key] = append(t[key], *requirement)
	}
}

// termsOf returns the alternatives that a Pod's selector and required affinity allow.
func termsOf(pod *manifest.Template) []term {
	var terms []term
	if affinity := pod.Affinity.NodeAffinity; affinity != nil && affinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, alternative := range affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			terms = append(terms, newTerm(pod.NodeSelector, alternative.MatchExpressions))
		}
	}
	if terms == nil {
		return []term{newTerm(pod.NodeSelector, nil)}
	}
	return terms
}

func (t term) has(key string) bool { return len(t[key]) > 0 }

func (t term) allows(key, value string) bool {
	node := labels.Set{}
	if value != absent {
		node[key] = value
	}
	for i := range t[key] {
		if !t[key][i].Matches(node) {
			return false
		}
	}
	return true
}

// mentioned returns the values that the term names for a key, or the nearest inside a bound.
func (t term) mentioned(key string) []string {
	var values []string
	for _, requirement := range t[key] {
		values = append(values, requirement.ValuesUnsorted()...)
		if step := map[selection.Operator]int{selection.GreaterThan: 1, selection.LessThan: -1}[requirement.Operator()]; step != 0 {
			bound, _ := strconv.Atoi(values[len(values)-1]) // NewRequirement has checked it
			values = append(values, strconv.Itoa(bound+step))
		}
	}
	return values
}

// listed returns the values that a key may have, if the term lists them.
func (t term) listed(key string) (values []string, ok bool) {
	for _, requirement := range t[key] {
		if requirement.Operator() == selection.In {
			return slices.DeleteFunc(requirement.ValuesUnsorted(), func(value string) bool { return !t.allows(key, value) }), true
		}
	}
	return nil, false
}

// agreesOn reports whether one Node can satisfy both terms for a key.
func (t term) agreesOn(key string, other term) bool {
	const unnamed = "(any other)"
	return slices.ContainsFunc(slices.Concat([]string{absent, unnamed}, t.mentioned(key), other.mentioned(key)), func(value string) bool {
		return t.allows(key, value) && other.allows(key, value)
	})
}

// agrees reports whether one Node can satisfy both terms.
func (t term) agrees(other term) bool {
	for key := range t {
		if other.has(key) && !t.agreesOn(key, other) {
			return false
		}
	}
	return true
}
