package check

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// anyNamespace indexes the workloads of every namespace together. No namespace can have this name.
const anyNamespace = "*"

func (c *checker) pdbsSelectNothing() {
	index := labelIndex[*manifest.Meta]{}
	hasPods, hasOperator := map[string]bool{}, map[string]bool{}
	for _, w := range c.set.Workloads {
		index.add(w.Namespace, w.Template.Labels, &w.Meta)
		index.add(anyNamespace, w.Template.Labels, &w.Meta)
		if added := w.Strategy.ReleaseLabels(); len(added) > 0 {
			index.add(w.Namespace, labels.Merge(w.Template.Labels, added), &w.Meta)
		}
		hasPods[w.Namespace] = true
	}
	for _, pod := range c.set.Pods {
		index.add(pod.Namespace, pod.Template.Labels, &pod.Meta)
		hasPods[pod.Namespace] = true
	}
	for _, custom := range c.set.CustomResources {
		hasOperator[custom.Namespace] = true
	}
	for _, pdb := range c.set.PDBs {
		selector := withoutAddedLabels(pdb.Selector)
		if !c.inScope(&pdb.Meta) || pdb.Managed || len(index.firstMatching(1, pdb.Namespace, selector)) > 0 {
			continue
		}
		where := at(&pdb.Meta, "spec.selector")
		const result = "so a drain can evict all the Pods that it was meant for at once."
		elsewhere := index.firstMatching(2, anyNamespace, selector)
		// Notes mean that some input was left out, and that may hold the Pods or change their labels.
		mayBeUnseen := hasOperator[pdb.Namespace] || len(c.set.Notes) > 0
		switch {
		case !mayBeUnseen && len(elsewhere) == 1:
			c.find(advice.PDBSelectsNothing, Warning, where, "It selects no Pod in its own namespace, although %s has its labels, %s", elsewhere[0].Ref, result)
		case !mayBeUnseen && hasPods[pdb.Namespace]:
			c.find(advice.PDBSelectsNothing, Warning, where, "It selects no Pod of any workload in its namespace, %s", result)
		default:
			c.find(advice.PDBSelectsNothing, Info, where, "It selects no Pod in the input, so it protects nothing unless its Pods come from elsewhere, such as an operator.")
		}
	}
}
