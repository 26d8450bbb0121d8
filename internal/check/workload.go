package check

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
)

// workload is a manifest.Workload with what the rest of the input says about it.
type workload struct {
	*manifest.Workload
	spot   *spot.Verdict
	scaler *manifest.Scaler
	// minimum is the replica count, or its autoscaler's minimum.
	minimum int
	// pods are those that are bound to a Node and not known to be unready.
	pods     []*manifest.Pod
	services []*manifest.Meta
}

// replicated is false for DaemonSets, which come and go with their Nodes, and for Jobs.
func (w *workload) replicated() bool { return !w.Batch && w.Kind != manifest.KindDaemonSet }

// parked reports whether the workload is scaled to zero, with nothing to bring it back.
func (w *workload) parked() bool { return w.minimum == 0 && w.scaler == nil }

// serves reports whether traffic depends on the Pods. Without a Service in the
// input, a declared port is the evidence, unless it is only for monitoring.
func (w *workload) serves() bool {
	if len(w.services) > 0 {
		return true
	}
	for _, container := range w.Template.Containers {
		for _, port := range container.Ports {
			monitors := func(word string) bool { return strings.Contains(port.Name, word) }
			if !slices.ContainsFunc([]string{"metric", "prom", "health", "probe", "pprof", "debug", "telemetry", "monitor"}, monitors) {
				return true
			}
		}
	}
	return false
}

// podField points at a field of the Pod's spec.
func (w *workload) podField(path string) place {
	return at(&w.Meta, w.Template.Path+"spec."+path, w.services...)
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
			byRef[w.Ref] = &workload{Workload: w}
			workloads = append(workloads, byRef[w.Ref])
		}
	}
	workloads = append(workloads, c.adoptPods(workloads, byRef)...)
	for _, s := range c.set.Scalers {
		// KEDA makes an HPA of its own, whose minimum is never 0.
		w := byRef[manifest.Ref{Kind: s.TargetKind, Namespace: s.Namespace, Name: s.TargetName}]
		if w != nil && (w.scaler == nil || s.Min < w.scaler.Min) {
			w.scaler = s
		}
	}
	for _, w := range workloads {
		w.spot, w.minimum = c.capacity.Resolve(w.Namespace, &w.Template), w.Replicas
		// An HPA leaves alone a workload that was scaled to zero.
		if w.scaler != nil && (w.Replicas > 0 || !w.Stored) {
			w.minimum = w.scaler.Min
		}
	}
	slices.SortStableFunc(workloads, func(a, b *workload) int { return compareRefs(a.Ref, b.Ref) })
	return workloads
}

func (w *workload) adopt(pod *manifest.Pod) {
	if pod.Template.NodeName != "" && !pod.Down {
		w.pods = append(w.pods, pod)
	}
}

// adoptPods gives each Pod to its workload, by owner and then by selector. It
// returns a workload for each bare Pod and each owner of another kind.
func (c *checker) adoptPods(workloads []*workload, byRef map[manifest.Ref]*workload) []*workload {
	var strays []*manifest.Pod
	unowned := labelIndex[*manifest.Pod]{}
	for _, pod := range c.set.Pods {
		switch owner := ownerOf(pod, byRef); {
		case owner != nil:
			owner.adopt(pod)
		case !c.inScope(&pod.Meta), slices.Contains([]string{"Node", manifest.KindJob, manifest.KindDaemonSet}, pod.Controller.Kind):
		default:
			strays = append(strays, pod)
			if pod.Template.NodeName != "" && !pod.Batch {
				unowned.add(pod.Namespace, pod.Template.Labels, pod)
			}
		}
	}
	// Twins often have overlapping selectors, so the narrowest chooses first.
	narrowestFirst := slices.SortedStableFunc(slices.Values(workloads), func(a, b *workload) int {
		return cmp.Compare(narrowness(b.Selector), narrowness(a.Selector))
	})
	adopted := map[*manifest.Pod]bool{}
	for _, w := range narrowestFirst {
		for _, pod := range unowned.matching(w.Namespace, w.Selector) {
			if !adopted[pod] && !w.Batch {
				adopted[pod] = true
				w.adopt(pod)
			}
		}
	}
	return workloadsOf(slices.DeleteFunc(strays, func(pod *manifest.Pod) bool { return adopted[pod] }))
}

func narrowness(selector labels.Selector) int {
	requirements, _ := selector.Requirements()
	return len(requirements)
}

func ownerOf(pod *manifest.Pod, byRef map[manifest.Ref]*workload) *workload {
	owner := pod.Controller
	if w := byRef[owner]; w != nil || owner.Kind != manifest.KindReplicaSet {
		return w
	}
	// A ReplicaSet is named after its owner, with a hash added.
	name := owner.Name[:max(0, strings.LastIndexByte(owner.Name, '-'))]
	return cmp.Or(
		byRef[manifest.Ref{Kind: manifest.KindDeployment, Namespace: owner.Namespace, Name: name}],
		byRef[manifest.Ref{Kind: manifest.KindRollout, Namespace: owner.Namespace, Name: name}],
	)
}

// workloadsOf stands in for the owners that are not in the input, such as an operator's objects.
func workloadsOf(pods []*manifest.Pod) []*workload {
	var workloads []*workload
	byOwner := map[manifest.Ref]*workload{}
	for _, pod := range pods {
		meta := pod.Meta
		meta.Ref = cmp.Or(pod.Controller, pod.Ref)
		w := byOwner[meta.Ref]
		if w == nil {
			w = &workload{Workload: &manifest.Workload{Meta: meta, Template: pod.Template, Batch: pod.Batch, Deadline: pod.Deadline}}
			byOwner[meta.Ref], workloads = w, append(workloads, w)
		}
		w.Replicas++
		w.adopt(pod)
	}
	return workloads
}
