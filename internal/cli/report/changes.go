package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// ChangeKind names the weakness that a change removes: a rule of `nodefall check`, an obstacle, or one of the last two below.
type ChangeKind string

// The weaknesses that let an outage begin. Those that drew it out are named as their fact.Obstacle is.
const (
	SingleReplica = ChangeKind(advice.SingleReplica)
	SharedNode    = ChangeKind(advice.SharedNode)
	AllOnSpot     = ChangeKind(advice.AllOnSpot)

	DrainedTogether ChangeKind = "drained-together"
	LostTogether    ChangeKind = "lost-together"
)

// prevents is false for a change that would only have cut an outage short.
func (k ChangeKind) prevents() bool { return !slices.Contains(fact.Obstacles, fact.Obstacle(k)) }

// chosenCauses are those of drains, which a PodDisruptionBudget can pace.
var chosenCauses = []fact.Cause{fact.Consolidation, fact.Empty, fact.Drift, fact.Expiry, fact.ScaleDown, fact.Upgrade, fact.Manual}

// Change is one thing to do, with the outages that it would have prevented or cut short.
type Change struct {
	Kind  ChangeKind `json:"kind"`
	Title string     `json:"title"`
	Fix   string     `json:"fix"`
	OutageTime
	// Evidence has a row for each service, in the order of the report's services.
	Evidence []*Evidence `json:"evidence"`
}

// OutageTime adds up some outages.
type OutageTime struct {
	Outages       int `json:"outages"`
	SecondsAtZero int `json:"secondsAtZero"`
	SecondsShort  int `json:"secondsShort"`
	// Unsure of the outages rest on counts that may be short.
	Unsure int `json:"unsureOutages"`
}

// Evidence is the outages of one service that showed the weakness.
type Evidence struct {
	ServiceName
	OutageTime
	// OfOutages counts all the service's outages.
	OfOutages int `json:"ofOutages"`

	service *Service
	// alwaysBoth is set if, each time, it had two replicas and lost both.
	alwaysBoth bool
}

func outageTimeOf(d *dip.Dip, cost dip.Cost) OutageTime {
	t := OutageTime{Outages: 1, SecondsAtZero: cost.SecondsAtZero, SecondsShort: cost.SecondsShort}
	if !d.Complete {
		t.Unsure = 1
	}
	return t
}

func (t *OutageTime) add(other OutageTime) {
	t.Outages += other.Outages
	t.SecondsAtZero += other.SecondsAtZero
	t.SecondsShort += other.SecondsShort
	t.Unsure += other.Unsure
}

// weaknesses gathers the evidence for each kind of change.
type weaknesses map[ChangeKind]map[*Service]*Evidence

// add counts an outage towards what let it begin, and towards what drew it out.
func (w weaknesses) add(d *dip.Dip, service *Service, cost dip.Cost, feed *projection.Feed) {
	var kinds []ChangeKind
	if kind, found := whatLetItBegin(d); found {
		kinds = append(kinds, kind)
	}
	if obstacle, found := d.MainObstacle(feed); found {
		kinds = append(kinds, ChangeKind(obstacle))
	}
	for _, kind := range kinds {
		if w[kind] == nil {
			w[kind] = map[*Service]*Evidence{}
		}
		if w[kind][service] == nil {
			w[kind][service] = &Evidence{ServiceName: service.ServiceName, service: service, alwaysBoth: true}
		}
		evidence := w[kind][service]
		evidence.add(outageTimeOf(d, cost))
		evidence.alwaysBoth = evidence.alwaysBoth && d.Before == 2 && d.Fewest == 0
	}
}

// whatLetItBegin picks the cheapest cure. Nearly every outage after a preemption is also all-on-spot, which would say little.
func whatLetItBegin(d *dip.Dip) (ChangeKind, bool) {
	lostSeveral := d.Outage != dip.Slow && d.Before-d.Fewest >= 2
	onlyDrains := !slices.ContainsFunc(d.Causes, func(cause fact.Cause) bool { return !slices.Contains(chosenCauses, cause) })
	switch {
	case slices.Contains(d.Advice, advice.SingleReplica):
		return SingleReplica, true
	case slices.Contains(d.Advice, advice.SharedNode):
		return SharedNode, true
	case lostSeveral && onlyDrains:
		return DrainedTogether, true
	case slices.Contains(d.Advice, advice.AllOnSpot) && slices.Contains(d.Causes, fact.SpotPreemption):
		return AllOnSpot, true
	}
	return LostTogether, lostSeveral
}

// ranked puts the most time at zero first, and then the most time short.
func (w weaknesses) ranked() []Change {
	changes := []Change{}
	for kind, byService := range w {
		change := Change{Kind: kind, Title: changeWords[kind].title, Fix: changeWords[kind].fix}
		change.Evidence = slices.SortedFunc(maps.Values(byService), func(a, b *Evidence) int { return compareServices(a.service, b.service) })
		for _, evidence := range change.Evidence {
			evidence.OfOutages = evidence.service.Outages
			change.add(evidence.OutageTime)
		}
		isNoDeployment := func(e *Evidence) bool { return e.service.Kind != fact.Deployment }
		if kind == AllOnSpot && slices.ContainsFunc(change.Evidence, isNoDeployment) {
			change.Fix = floorOfAnyKind
		}
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(
			cmp.Compare(b.SecondsAtZero, a.SecondsAtZero),
			cmp.Compare(b.SecondsShort, a.SecondsShort),
			trueFirst(a.Kind.prevents(), b.Kind.prevents()),
			cmp.Compare(a.Kind, b.Kind),
		)
	})
	return changes
}

// FirstChanges are the first few, and the best one for the service that ranks first, however little time that lost.
func (r *Report) FirstChanges() []Change {
	const few = 3
	first := slices.Clone(r.Changes[:min(len(r.Changes), few)])
	best := slices.IndexFunc(r.Changes, func(c Change) bool { return c.Evidence[0].service == r.Services[0] })
	if best >= few {
		first[few-1] = r.Changes[best]
	}
	return first
}
