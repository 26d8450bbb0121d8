package check

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// labelIndex finds what a selector matches without trying all of a namespace.
type labelIndex[T any] map[labelKey][]labelled[T]

// labelKey with no key stands for the whole namespace.
type labelKey struct{ namespace, key, value string }

type labelled[T any] struct {
	labels labels.Set
	item   T
	// order is its place among the namespace's items.
	order int
}

func (x labelIndex[T]) add(namespace string, set labels.Set, item T) {
	all := labelKey{namespace: namespace}
	entry := labelled[T]{set, item, len(x[all])}
	x[all] = append(x[all], entry)
	for key, value := range set {
		one := labelKey{namespace, key, value}
		x[one] = append(x[one], entry)
	}
}

// matching returns the items in the order in which they were added.
func (x labelIndex[T]) matching(namespace string, selector labels.Selector) []T {
	return x.firstMatching(math.MaxInt, namespace, selector)
}

// firstMatching stops after limit items.
func (x labelIndex[T]) firstMatching(limit int, namespace string, selector labels.Selector) []T {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	candidates := x[labelKey{namespace: namespace}]
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.In {
			continue
		}
		if narrower := x.withAnyValue(namespace, r); len(narrower) < len(candidates) {
			candidates = narrower
		}
	}
	var items []T
	for _, candidate := range candidates {
		if len(items) == limit {
			break
		}
		if selector.Matches(candidate.labels) {
			items = append(items, candidate.item)
		}
	}
	return items
}

func (x labelIndex[T]) withAnyValue(namespace string, r labels.Requirement) []labelled[T] {
	values := r.ValuesUnsorted()
	if len(values) == 1 {
		return x[labelKey{namespace, r.Key(), values[0]}]
	}
	var entries []labelled[T]
	for value := range r.Values() {
		entries = append(entries, x[labelKey{namespace, r.Key(), value}]...)
	}
	slices.SortFunc(entries, func(a, b labelled[T]) int { return cmp.Compare(a.order, b.order) })
	return entries
}

func indexByPodLabels(workloads []*workload) labelIndex[*workload] {
	index := labelIndex[*workload]{}
	for _, w := range workloads {
		index.add(w.Namespace, w.Template.Labels, w)
	}
	return index
}
