package check

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

func (c *checker) pdbsBlockDrain(workloads []*workload) {
	index := indexByPodLabels(workloads)
	firstCover := map[*workload]*manifest.PDB{}
	for _, pdb := range c.set.PDBs {
		covered := slices.DeleteFunc(index.matching(pdb.Namespace, pdb.Selector), (*workload).parked)
		c.pdbNeverAllows(pdb, covered)
		overlapped := false
		for _, w := range covered {
			if other := firstCover[w]; other == nil {
				firstCover[w] = pdb
			} else if !overlapped {
				overlapped = true
				c.find(advice.PDBBlocksDrain, Error, at(&pdb.Meta, "spec.selector", &other.Meta, &w.Meta),
					"It and PodDisruptionBudget %s both cover the Pods of %s, and Kubernetes refuses to evict a Pod with two, so drains of their Nodes stall.", other.Name, w.Ref)
			}
		}
	}
}

func (c *checker) pdbNeverAllows(pdb *manifest.PDB, covered []*workload) {
	var fewest, most int
	var related []*manifest.Meta
	for _, w := range covered {
		// The manifests do not give a DaemonSet's size, and a Job's Pods end by themselves.
		if w.Kind == manifest.KindDaemonSet {
			return
		}
		if w.Batch {
			continue
		}
		fewest, most, related = fewest+w.minimum, most+w.minimum, append(related, &w.Meta)
		if w.scaler != nil {
			most += max(0, w.scaler.Max-w.minimum)
		}
	}
	// With no Pod a workload holds no Node, so one that scales to zero is judged at one.
	atMinimum := "at the autoscaler's minimum of " + strconv.Itoa(fewest)
	if fewest == 0 && slices.ContainsFunc(covered, (*workload).scalesToZero) {
		fewest, atMinimum = 1, "while the autoscaler runs one Pod"
	}
	if fewest == 0 || !blocks(pdb, fewest) {
		return
	}
	field, value := "minAvailable", pdb.MinAvailable
	if pdb.MaxUnavailable != nil {
		field, value = "maxUnavailable", pdb.MaxUnavailable
	}
	severity, when := Error, "never allows an eviction with "+count(fewest, "replica")
	if !blocks(pdb, most) {
		severity, when = Warning, "allows no eviction "+atMinimum
	}
	c.find(advice.PDBBlocksDrain, severity, at(&pdb.Meta, "spec."+field, related...),
		"%s: %s %s, so drains stall, and on Spot the Pods stay until the machine dies.", field, value, when)
}

// blocks reports whether a PDB allows no eviction with all Pods healthy. Both percentages round up.
func blocks(pdb *manifest.PDB, pods int) bool {
	if pdb.MaxUnavailable != nil {
		unavailable, err := intstr.GetScaledValueFromIntOrPercent(pdb.MaxUnavailable, pods, true)
		return err == nil && unavailable <= 0
	}
	available, err := intstr.GetScaledValueFromIntOrPercent(pdb.MinAvailable, pods, true)
	return err == nil && available >= pods
}
