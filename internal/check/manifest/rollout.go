package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// workloadRef names the workload whose template an Argo Rollout runs.
type workloadRef struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	ScaleDown string `json:"scaleDown"`
}

// rolloutStrategy has the labels that Argo adds to a Rollout's Pods for their part in a release.
type rolloutStrategy struct {
	Canary struct {
		Stable addedMetadata `json:"stableMetadata"`
		Canary addedMetadata `json:"canaryMetadata"`
	} `json:"canary"`
	BlueGreen struct {
		Active  addedMetadata `json:"activeMetadata"`
		Preview addedMetadata `json:"previewMetadata"`
	} `json:"blueGreen"`
}

type addedMetadata struct {
	Labels map[string]string `json:"labels"`
}

// ReleaseLabels returns the labels that a Rollout adds to new Pods until they are promoted.
func (s Strategy) ReleaseLabels() labels.Set {
	return labels.Merge(s.Canary.Canary.Labels, s.BlueGreen.Preview.Labels)
}

// addStableLabels gives each Rollout's template the labels that its Pods have between releases.
func (s *Set) addStableLabels() {
	for _, w := range s.Workloads {
		if w.Kind == KindRollout {
			stable := labels.Merge(w.Strategy.Canary.Stable.Labels, w.Strategy.BlueGreen.Active.Labels)
			w.Template.Labels = labels.Merge(w.Template.Labels, stable)
		}
	}
}

// lendTemplates gives each Rollout with a workloadRef its template, and drops the lenders that run no Pods of their own.
func (s *Set) lendTemplates() {
	lenders := map[Ref]*Workload{}
	for _, w := range s.Workloads {
		if w.borrows == nil {
			lenders[w.Ref] = w
		}
	}
	dropped := map[*Workload]bool{}
	for _, w := range s.Workloads {
		if w.borrows == nil {
			continue
		}
		ref := Ref{Kind: cmp.Or(w.borrows.Kind, KindDeployment), Namespace: w.Namespace, Name: w.borrows.Name}
		lender := lenders[ref]
		if lender == nil {
			dropped[w] = true
			message := fmt.Sprintf("%s was not assessed: its Pod template is in %s, which is not in the input", w.Ref, ref)
			s.Notes = append(s.Notes, Note{Position: w.At("spec.workloadRef"), Message: message})
			continue
		}
		w.Template, w.TemplateFrom = lender.Template, &lender.Meta
		if _, written := w.Selector.Requirements(); !written {
			w.Selector = lender.Selector
		}
		// In a cluster, the replica count already shows how far Argo has scaled the lender down.
		scaledDown := !lender.Stored && (w.borrows.ScaleDown == "onsuccess" || w.borrows.ScaleDown == "progressively")
		if lender.Replicas == 0 || scaledDown {
			dropped[lender] = true
		}
	}
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w *Workload) bool { return dropped[w] })
}
