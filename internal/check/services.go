package check

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// backends finds what a Service selects.
type backends struct {
	byTemplate   labelIndex[*workload]
	byPod        labelIndex[placedPod]
	statefulSets map[manifest.Ref]*workload
}

type placedPod struct {
	pod   *manifest.Pod
	owner *workload
}

func newBackends(workloads []*workload) backends {
	b := backends{byTemplate: indexByPodLabels(workloads), byPod: labelIndex[placedPod]{}, statefulSets: map[manifest.Ref]*workload{}}
	for _, w := range workloads {
		if w.Kind == manifest.KindStatefulSet {
			b.statefulSets[w.Ref] = w
		}
		for _, pod := range w.pods {
			b.byPod.add(w.Namespace, pod.Template.Labels, placedPod{pod, w})
		}
	}
	return b
}

// serviceGroups returns a group for each Service that carries requests to Pods that can be counted.
func (c *checker) serviceGroups(workloads []*workload) []*group {
	backends := newBackends(workloads)
	var groups []*group
	for _, service := range c.set.Services {
		if !c.inScope(&service.Meta) {
			continue
		}
		g := backends.of(service)
		reached, missed := splitByReach(service, g.members)
		g.members = reached
		c.noteMissedTwins(service, reached, missed)
		if len(g.members) == 0 && !g.Stored {
			c.note(g.Meta, "selects no workload in the input")
		}
		if slices.ContainsFunc(g.members, func(w *workload) bool { return w.Kind == manifest.KindDaemonSet }) {
			continue
		}
		g.members = slices.DeleteFunc(g.members, func(w *workload) bool { return !w.replicated() })
		for _, w := range g.members {
			w.services = append(w.services, g.Meta)
		}
		// A declared floor says that the Service matters, whatever its ports are called.
		hasFloor := service.Floor != "" || c.Floors[g.Namespace+"/"+g.Name] > 0
		if onlyMonitors(service, g.members) && !hasFloor {
			g.markScraped(service.Ports)
		} else if len(g.members) > 0 {
			g.enlist()
			groups = append(groups, g)
		}
	}
	return groups
}

func (b backends) of(service *manifest.Service) *group {
	g := &group{Meta: &service.Meta, headless: service.Headless, podsOf: map[*workload][]*manifest.Pod{}}
	g.members, g.onePod = b.byOrdinal(service)
	if !g.onePod {
		g.members = b.byTemplate.matching(service.Namespace, service.Selector)
	}
	for _, p := range b.byPod.matching(service.Namespace, service.Selector) {
		if p.owner.replicated() {
			g.podsOf[p.owner] = append(g.podsOf[p.owner], p.pod)
			g.members = append(g.members, p.owner)
		}
	}
	slices.SortStableFunc(g.members, func(a, b *workload) int { return compareRefs(a.Ref, b.Ref) })
	g.members = slices.Compact(g.members)
	return g
}

// byOrdinal finds the StatefulSets of a Service that selects a Pod by the name
// or index label. Their controller adds both, so no template has them.
func (b backends) byOrdinal(service *manifest.Service) (members []*workload, selectsOnePod bool) {
	podName, byName := service.Selector.RequiresExactMatch(appsv1.StatefulSetPodNameLabel)
	index, byIndex := service.Selector.RequiresExactMatch(appsv1.PodIndexLabel)
	rest := withoutAddedLabels(service.Selector)
	switch {
	case byName:
		dash := strings.LastIndexByte(podName, '-')
		index = podName[dash+1:]
		w := b.statefulSets[manifest.Ref{Kind: manifest.KindStatefulSet, Namespace: service.Namespace, Name: podName[:max(0, dash)]}]
		if w != nil && rest.Matches(w.Template.Labels) {
			members = []*workload{w}
		}
	case byIndex:
		members = b.byTemplate.matching(service.Namespace, rest)
	default:
		return nil, false
	}
	return slices.DeleteFunc(members, func(w *workload) bool { return !w.hasOrdinal(index) }), true
}

func (w *workload) hasOrdinal(text string) bool {
	most := w.minimum
	if w.scaler != nil {
		most = max(most, w.scaler.Max)
	}
	ordinal, err := strconv.Atoi(text)
	return w.Kind == manifest.KindStatefulSet && err == nil && ordinal >= w.FirstOrdinal && ordinal-w.FirstOrdinal < most
}

// addedLabels are put on Pods by their controllers.
var addedLabels = []string{
	appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey,
	appsv1.DefaultDeploymentUniqueLabelKey, "rollouts-pod-template-hash",
	"job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid",
}

// withoutAddedLabels returns the part of a selector that a template can meet.
func withoutAddedLabels(selector labels.Selector) labels.Selector {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return selector
	}
	kept := slices.DeleteFunc(slices.Clone(requirements), func(r labels.Requirement) bool { return slices.Contains(addedLabels, r.Key()) })
	return labels.NewSelector().Add(kept...)
}

func (g *group) markScraped(ports []manifest.ServicePort) {
	for _, w := range g.members {
		for _, port := range ports {
			w.scraped = append(w.scraped, port.Target)
		}
	}
}

// enlist tells the members that the Service sends them requests.
func (g *group) enlist() {
	learnFromTwins(g.members)
	for i, w := range g.members {
		w.routed = true
		if !g.onePod {
			w.grouped = true
			continue
		}
		one := w.withOnePod()
		g.members[i], g.podsOf[one] = one, g.podsOf[w]
	}
}
