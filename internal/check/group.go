package check

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// group is what serves together: a Service's workloads, or one workload without a Service.
type group struct {
	*manifest.Meta
	members []*workload
	// podsOf has each member's placed Pods, less any that the Service does not select.
	podsOf map[*workload][]*manifest.Pod
	// floor is the declared number of Pods to keep without Spot, or 0.
	floor int
	survival
}

func (c *checker) groups(workloads []*workload) []*group {
	byTemplate := indexByPodLabels(workloads)
	type placed struct {
		pod   *manifest.Pod
		owner *workload
	}
	byPod := labelIndex[placed]{}
	for _, w := range workloads {
		for _, pod := range w.pods {
			byPod.add(w.Namespace, pod.Template.Labels, placed{pod, w})
		}
	}
	var groups []*group
	for _, service := range c.set.Services {
		if !c.inScope(&service.Meta) {
			continue
		}
		g := &group{Meta: &service.Meta, members: byTemplate.matching(service.Namespace, service.Selector), podsOf: map[*workload][]*manifest.Pod{}}
		for _, p := range byPod.matching(service.Namespace, service.Selector) {
			if p.owner.replicated() {
				g.podsOf[p.owner], g.members = append(g.podsOf[p.owner], p.pod), append(g.members, p.owner)
			}
		}
		if c.enlist(g) {
			groups = append(groups, g)
		}
	}
	for _, w := range workloads {
		if w.replicated() && len(w.services) == 0 {
			groups = append(groups, &group{Meta: &w.Meta, members: []*workload{w}, podsOf: map[*workload][]*manifest.Pod{w: w.pods}})
		}
	}
	for _, g := range groups {
		g.survival = c.survive(g.members, g.podsOf)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return compareRefs(a.Ref, b.Ref) })
	c.declareFloors(groups)
	return groups
}

// enlist settles a Service's members, and reports whether they can be counted.
func (c *checker) enlist(g *group) bool {
	if len(g.members) == 0 && !g.Stored {
		c.note(g.Meta, "selects no workload in the input")
	}
	if slices.ContainsFunc(g.members, func(w *workload) bool { return w.Kind == manifest.KindDaemonSet }) {
		return false
	}
	slices.SortStableFunc(g.members, func(a, b *workload) int { return compareRefs(a.Ref, b.Ref) })
	g.members = slices.DeleteFunc(slices.Compact(g.members), func(w *workload) bool { return w.Batch })
	onSpot, _ := g.sides()
	for _, w := range g.members {
		w.services = append(w.services, g.Meta)
		for _, twin := range onSpot {
			w.spot.LearnFrom(twin.spot)
		}
	}
	return len(g.members) > 0
}

func (c *checker) declareFloors(groups []*group) {
	unused := maps.Clone(c.Floors)
	for _, g := range groups {
		name := g.Namespace + "/" + g.Name
		g.floor = c.Floors[name]
		delete(unused, name)
		for _, m := range g.objects() {
			if floor, err := strconv.ParseUint(m.Floor, 10, 31); err == nil {
				g.floor = max(g.floor, int(floor))
			} else if m.Floor != "" {
				c.note(m, "has a %s that is not a number of Pods, so it is not enforced", manifest.FloorAnnotation)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		c.report.Notes = append(c.report.Notes, manifest.Note{Message: "a floor is declared for " + name + ", which was not assessed"})
	}
}

// objects returns the Service, if there is one, and the workloads.
func (g *group) objects() []*manifest.Meta {
	objects := []*manifest.Meta{g.Meta}
	for _, w := range g.members {
		objects = append(objects, &w.Meta)
	}
	return slices.Compact(objects)
}

// active returns the members that have Pods.
func (g *group) active() []*workload {
	return slices.DeleteFunc(slices.Clone(g.members), func(w *workload) bool { return w.minimum == 0 && len(w.pods) == 0 })
}

// sides splits the members into the Spot twins and the standard floor.
func (g *group) sides() (onSpot, standard []*workload) {
	for _, w := range g.members {
		if w.spot.Invited() {
			onSpot = append(onSpot, w)
		} else {
			standard = append(standard, w)
		}
	}
	return onSpot, standard
}

// podField points at the workload when there is one to change, and else at the Service.
func (g *group) podField(path string) place {
	if active := g.active(); len(active) == 1 {
		return active[0].podField(path)
	}
	return at(g.Meta, "spec.selector", g.objects()...)
}

func minimumOf(workloads []*workload) int {
	total := 0
	for _, w := range workloads {
		total += w.minimum
	}
	return total
}
