package check

import (
	"slices"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/core/workload/twin"
)

// kindApp names the row of twins that have no Service.
const kindApp = "App"

// mostTwins bounds the work of comparing twins, which grows with the square of their number.
const mostTwins = 16

// twinSet is the Deployments that the pipeline counts as one service.
type twinSet struct {
	name    string
	members []*workload
}

func (w *workload) twinKey() twin.Key { return twin.LabelsIn(w.Template.Labels).Key() }

func labelledAsTwins(a, b *workload) bool { return a.twinKey().App != "" && a.twinKey() == b.twinKey() }

func findTwins(workloads []*workload) []twinSet {
	type family struct {
		namespace string
		key       twin.Key
	}
	var families []family
	membersOf := map[family][]*workload{}
	for _, w := range workloads {
		f := family{w.Namespace, w.twinKey()}
		if w.Kind != manifest.KindDeployment || f.key.App == "" || w.parked() {
			continue
		}
		if membersOf[f] == nil {
			families = append(families, f)
		}
		membersOf[f] = append(membersOf[f], w)
	}
	var sets []twinSet
	for _, f := range families {
		members := membersOf[f]
		if onSpot, standard := sides(members); len(onSpot) > 0 && len(standard) > 0 && len(members) <= mostTwins {
			learnFromTwins(members)
			sets = append(sets, twinSet{name: f.key.ServiceName(), members: members})
		}
	}
	return sets
}

// needRow reports whether no Service's row counts the twins, and one of them is known to be the floor.
func (t twinSet) needRow() bool {
	hasFloor := slices.ContainsFunc(t.members, func(w *workload) bool { return w.spot.Status == spot.Never })
	return hasFloor && !slices.ContainsFunc(t.members, func(w *workload) bool { return w.grouped })
}

// meta names the twins by their label, at the place of the first.
func (t twinSet) meta() *manifest.Meta {
	meta := t.members[0].Meta
	meta.Kind, meta.Name, meta.Floor = kindApp, t.name, ""
	return &meta
}

// sides splits workloads into the Spot twins and the standard floor.
func sides(workloads []*workload) (onSpot, standard []*workload) {
	for _, w := range workloads {
		if w.spot.Invited() {
			onSpot = append(onSpot, w)
		} else {
			standard = append(standard, w)
		}
	}
	return onSpot, standard
}

func learnFromTwins(workloads []*workload) {
	onSpot, standard := sides(workloads)
	for _, w := range standard {
		for _, other := range onSpot {
			w.spot.LearnFrom(other.spot)
		}
	}
}

// pairing is a Spot workload and the standard ones that take over its requests.
type pairing struct {
	service manifest.Ref
	onSpot  *workload
	floors  []*workload
	// related objects may silence a finding about the pair.
	related []*manifest.Meta
	// ownServices marks twins by label that are each behind a Service of their own, as staging and production may be.
	ownServices bool
}

// weigh returns the severity of a difference between the twins, and a sentence to add to its message.
func (p pairing) weigh(severity Severity) (Severity, string) {
	if p.ownServices {
		return Info, " Each has its own Service, so this matters only if requests are split between the two."
	}
	return severity, ""
}

// pairings pairs what one Service selects, and then twins by their labels.
func pairings(groups []*group, twinSets []twinSet) []pairing {
	var all []pairing
	for _, g := range groups {
		if g.Kind != kindApp {
			all = append(all, g.pairings()...)
		}
	}
	for _, twins := range twinSets {
		g := &group{Meta: twins.meta(), members: twins.members}
		for _, p := range g.pairings() {
			// A label alone is weak evidence: an API and its worker often share one.
			p.floors = slices.DeleteFunc(slices.Clone(p.floors), func(floor *workload) bool { return !runSameProgram(p.onSpot, floor) })
			p.related = slices.Concat(p.related, p.onSpot.services)
			p.ownServices = p.onSpot.routed && !slices.ContainsFunc(p.floors, func(floor *workload) bool { return !floor.routed })
			if len(p.floors) > 0 {
				all = append(all, p)
			}
		}
	}
	return all
}

func (g *group) pairings() []pairing {
	onSpot, standard := sides(slices.DeleteFunc(slices.Clone(g.members), (*workload).parked))
	if len(standard) == 0 {
		return nil
	}
	related := g.objects()
	var all []pairing
	for _, w := range onSpot {
		floors := standard[:min(len(standard), mostTwins)]
		if g.headless {
			floors = slices.DeleteFunc(slices.Clone(floors), func(floor *workload) bool { return !labelledAsTwins(w, floor) && !runSameProgram(w, floor) })
		}
		if len(floors) > 0 {
			all = append(all, pairing{service: g.Ref, onSpot: w, floors: floors, related: related})
		}
	}
	return all
}

// noteUnlabelledTwins warns that the pipeline, which sees no Services, will not count the floor that a row shows.
func (c *checker) noteUnlabelledTwins(p pairing) {
	w := p.onSpot
	floors := slices.DeleteFunc(slices.Clone(p.floors), func(floor *workload) bool {
		return floor.Kind != manifest.KindDeployment || floor.spot.Status != spot.Never
	})
	isTwin := func(floor *workload) bool { return labelledAsTwins(w, floor) }
	if w.Kind != manifest.KindDeployment || len(floors) == 0 || slices.ContainsFunc(floors, isTwin) || c.notedTwins[w.Ref] {
		return
	}
	c.notedTwins[w.Ref] = true
	c.note(&w.Meta, "shares %s with %s, but nodefall's alerts will judge them as two services; give their Pods the same app, instance and component labels",
		p.service, floors[0].Name)
}

// runSameProgram compares the first containers' repositories and commands.
func runSameProgram(a, b *workload) bool {
	mine, theirs := a.Template.Containers[0], b.Template.Containers[0]
	return parseImage(mine.Image).repository == parseImage(theirs.Image).repository && mine.Settings.SameCommand(theirs.Settings)
}
