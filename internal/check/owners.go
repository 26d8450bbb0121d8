package check

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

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
	rollout := byRef[manifest.Ref{Kind: manifest.KindRollout, Namespace: owner.Namespace, Name: name}]
	// A Rollout often has the name of the Deployment that it takes over from.
	if rollout != nil && pod.Template.Labels.Has("rollouts-pod-template-hash") {
		return rollout
	}
	return cmp.Or(byRef[manifest.Ref{Kind: manifest.KindDeployment, Namespace: owner.Namespace, Name: name}], rollout)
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
