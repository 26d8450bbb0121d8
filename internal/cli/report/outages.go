package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/dipplot"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// These bound the outages that are told one by one. One service must not take every place.
const (
	topOutages           = 5
	topOutagesPerService = 2
)

// Outage is one dip that broke its service's rule. Its seconds are those within the window.
type Outage struct {
	ServiceName
	Outage dip.Outage `json:"outage"`
	From   time.Time  `json:"from"`
	// To is empty while it lasts.
	To            time.Time       `json:"to,omitzero"`
	Wanted        int             `json:"wanted"`
	Fewest        int             `json:"fewest"`
	SecondsAtZero int             `json:"secondsAtZero"`
	SecondsShort  int             `json:"secondsShort"`
	Phases        Phases          `json:"phases"`
	Causes        []fact.Cause    `json:"causes"`
	Stuck         []fact.Obstacle `json:"stuck"`
	Incident      string          `json:"incident,omitempty"`
	Complete      bool            `json:"complete"`
}

// topOutage has what it takes to tell an outage in full.
type topOutage struct {
	*Outage
	service  serviceID
	dipID    string
	priority bool
	removed  bool
	plot     dipplot.Plot
}

func (r *Report) addOutage(d *dip.Dip, cost dip.Cost, feed *projection.Feed) {
	o := &Outage{
		ServiceName: ServiceName{d.ClusterID(), d.Namespace, d.Service}, Outage: d.Outage, From: d.From, To: d.To,
		Wanted: d.Wanted, Fewest: d.Fewest, SecondsAtZero: cost.SecondsAtZero, SecondsShort: cost.SecondsShort, Phases: phasesOf(cost.Phases),
		Causes: append([]fact.Cause{}, d.Causes...), Stuck: append([]fact.Obstacle{}, d.Stuck...),
		Incident: d.Tracking.Incident, Complete: d.Complete && !d.BoundOnly,
	}
	r.Outages = append(r.Outages, o)

	top := topOutage{Outage: o, service: serviceIDOf(d), dipID: d.Tracking.ID, priority: r.options.isPriority(d.Namespace), removed: d.End == dip.Removed}
	if place, _ := slices.BinarySearchFunc(r.top, top, compareOutages); place < topOutages {
		top.plot = dipplot.Of(d, d.SeenUntil(feed), r.zone())
		r.top = trimOutages(slices.Insert(r.top, place, top))
	}
}

func trimOutages(ranked []topOutage) []topOutage {
	seen := map[serviceID]int{}
	ranked = slices.DeleteFunc(ranked, func(o topOutage) bool {
		seen[o.service]++
		return seen[o.service] > topOutagesPerService
	})
	return ranked[:min(len(ranked), topOutages)]
}

// compareOutages ranks as compareServices does.
func compareOutages(a, b topOutage) int {
	return cmp.Or(
		trueFirst(a.priority, b.priority),
		trueFirst(a.priority || a.Wanted > 1, b.priority || b.Wanted > 1),
		cmp.Compare(b.SecondsAtZero, a.SecondsAtZero),
		cmp.Compare(b.SecondsShort, a.SecondsShort),
		a.From.Compare(b.From),
		cmp.Compare(a.dipID, b.dipID),
	)
}
