package check

import (
	"fmt"
	"iter"
	"slices"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// workload is a manifest.Workload with what the rest of the input says about it.
type workload struct {
	*manifest.Workload
	spot   *spot.Verdict
	scaler *manifest.Scaler
	// minimum is the replica count, or its autoscaler's minimum.
	minimum int
	// pods are those that are bound to a Node and not known to be unready.
	pods []*manifest.Pod
	// services are all the Services that select it. Each may silence its findings.
	services []*manifest.Meta
	// routed is set when a Service, or Knative, sends it requests.
	routed bool
	// scraped has the ports that Services for monitoring point at.
	scraped []string
	// grouped is set when a row for a Service or for twins counts all its Pods.
	grouped bool
	// woken marks a copy that is judged at one Pod, since it scales to zero.
	woken bool
}

// replicated is true of what the pipeline calls a service. It is also true of
// a bare Pod that stays up, which can be all that a Service has.
func (w *workload) replicated() bool {
	owner := fact.Owner{Kind: fact.OwnerKind(w.Kind), RunsToCompletion: w.Batch}
	return owner.IsService() || owner.Kind == fact.BarePod && !w.Batch
}

// scalesToZero reports whether the autoscaler removes the last Pod when idle, and brings it back on demand.
func (w *workload) scalesToZero() bool {
	return w.scaler != nil && w.scaler.Min == 0 && w.scaler.Max > 0
}

// parked reports whether the workload is scaled to zero, with nothing to bring it back.
func (w *workload) parked() bool { return w.minimum == 0 && w.scaler == nil }

// runningContainers yields the containers that stay up, each with its path in the Pod's spec.
func (w *workload) runningContainers() iter.Seq2[string, manifest.Container] {
	return func(yield func(string, manifest.Container) bool) {
		for i, container := range w.Template.Containers {
			if !yield(fmt.Sprint("containers.", i), container) {
				return
			}
		}
		for i, container := range w.Template.InitContainers {
			if container.IsSidecar() && !yield(fmt.Sprint("initContainers.", i), container) {
				return
			}
		}
	}
}

// podField points at a field of the Pod's spec.
func (w *workload) podField(path string) place {
	return w.templateField("spec."+path, w.services...)
}

// templateField points into the Pod's template, which a Rollout may keep in another object.
func (w *workload) templateField(path string, related ...*manifest.Meta) place {
	where := at(&w.Meta, w.Template.Path+path, related...)
	if w.TemplateFrom != nil {
		where.holder = w.TemplateFrom
	}
	return where
}

// replicasField points at what sets the minimum.
func (w *workload) replicasField() place {
	if w.scaler == nil {
		return at(&w.Meta, "spec.replicas", w.services...)
	}
	return at(&w.scaler.Meta, "spec.minReplicas", append([]*manifest.Meta{&w.Meta}, w.services...)...)
}

func (c *checker) workloads() []*workload {
	var workloads []*workload
	byRef := map[manifest.Ref]*workload{}
	for _, w := range c.set.Workloads {
		if c.inScope(&w.Meta) {
			byRef[w.Ref] = &workload{Workload: w, scaler: w.Scaler, routed: w.Kind == manifest.KindKnativeService}
			workloads = append(workloads, byRef[w.Ref])
		}
	}
	workloads = append(workloads, c.adoptPods(workloads, byRef)...)
	for _, s := range c.set.Scalers {
		// KEDA makes an HPA of its own, whose minimum is never 0.
		w := byRef[manifest.Ref{Kind: s.TargetKind, Namespace: s.Namespace, Name: s.TargetName}]
		if w != nil && (w.scaler == nil || s.HeldAtZero || s.Min < w.scaler.Min && !w.scaler.HeldAtZero) {
			w.scaler = s
		}
	}
	for _, w := range workloads {
		w.spot, w.minimum = c.capacity.Resolve(w.Namespace, &w.Template), w.Replicas
		if w.scaler != nil && w.scaler.HeldAtZero {
			w.scaler, w.minimum = nil, 0
		}
		// An HPA leaves alone a workload that was scaled to zero.
		if w.scaler != nil && (w.Replicas > 0 || !w.Stored) {
			w.minimum = w.scaler.Min
		}
	}
	slices.SortStableFunc(workloads, func(a, b *workload) int { return compareRefs(a.Ref, b.Ref) })
	return workloads
}
