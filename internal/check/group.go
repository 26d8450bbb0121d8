package check

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

// group is what serves together: a Service's workloads, twins without a Service, or one workload.
type group struct {
	*manifest.Meta
	members []*workload
	// podsOf has each member's placed Pods, less any that the Service does not select.
	podsOf map[*workload][]*manifest.Pod
	// floor is the declared number of Pods to keep without Spot, or 0.
	floor int
	// onePod marks a Service that is meant to reach one Pod of a StatefulSet.
	onePod bool
	// headless marks a Service that may select different programs, such as the members of a gossip ring.
	headless bool
	survival
}

func (c *checker) groups(workloads []*workload, twinSets []twinSet) []*group {
	groups := c.serviceGroups(workloads)
	for _, twins := range twinSets {
		if twins.needRow() {
			groups = append(groups, groupOf(twins.meta(), twins.members...))
		}
	}
	for _, w := range workloads {
		if w.replicated() && !w.grouped {
			groups = append(groups, groupOf(&w.Meta, w))
		}
	}
	for _, g := range groups {
		g.wake()
		g.survival = c.survive(g.members, g.podsOf)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return compareRefs(a.Ref, b.Ref) })
	c.declareFloors(groups)
	return groups
}

func groupOf(meta *manifest.Meta, members ...*workload) *group {
	g := &group{Meta: meta, members: slices.Clone(members), podsOf: map[*workload][]*manifest.Pod{}}
	for _, w := range members {
		g.podsOf[w] = w.pods
		w.grouped = true
	}
	return g
}

// wake judges a service that scales to zero at one Pod. Beside a workload that
// stays up, one that scales to zero is not counted: it is no floor.
func (g *group) wake() {
	if len(g.active()) > 0 {
		return
	}
	for i, w := range g.members {
		if w.scalesToZero() {
			g.members[i] = w.withOnePod()
			g.members[i].woken = true
		}
	}
}

// withOnePod returns a copy, because other groups count the workload as it is.
func (w *workload) withOnePod() *workload {
	one := *w
	one.minimum = 1
	return &one
}

func (c *checker) declareFloors(groups []*group) {
	unused := maps.Clone(c.Floors)
	for _, g := range groups {
		named := []*manifest.Meta{g.Meta}
		// Twins without a Service have no rows of their own, so either one's name stands for both.
		if g.Kind == kindApp {
			named = g.objects()
		}
		for _, m := range named {
			name := m.Namespace + "/" + m.Name
			g.floor = max(g.floor, c.Floors[name])
			delete(unused, name)
		}
		for _, m := range g.objects() {
			if floor, err := strconv.ParseUint(m.Floor, 10, 31); err == nil {
				g.floor = max(g.floor, int(floor))
			} else if m.Floor != "" {
				c.note(m, "has a %s that is not a number of Pods, so it is not enforced", manifest.FloorAnnotation)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		c.report.Notes = append(c.report.Notes, manifest.Note{Message: "a floor is declared for " + name + ", " + whyNoFloor(name, groups)})
	}
}

func whyNoFloor(name string, groups []*group) string {
	for _, g := range groups {
		if slices.ContainsFunc(g.members, func(w *workload) bool { return w.Namespace+"/"+w.Name == name }) {
			return "and is not enforced: declare it for its Service, " + g.Namespace + "/" + g.Name
		}
	}
	return "which was not assessed"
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
