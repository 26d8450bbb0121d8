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

// These bound the outages that are told one by one. Neither one service nor the single replicas may take every place.
const (
	topOfSeveralReplicas = 5
	topOfSingleReplicas  = 2
	topOfOneService      = 2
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
	place, _ := slices.BinarySearchFunc(r.top, top, compareOutages)
	r.top = trimOutages(slices.Insert(r.top, place, top))
	if place < len(r.top) && r.top[place].Outage == o {
		r.top[place].plot = dipplot.Of(d, d.SeenUntil(feed), r.zone())
	}
}

func trimOutages(ranked []topOutage) (kept []topOutage) {
	ofService := map[serviceID]int{}
	several, single := topOfSeveralReplicas, topOfSingleReplicas
	for _, o := range ranked {
		places := &several
		if o.isLone() {
			places = &single
		}
		if *places > 0 && ofService[o.service] < topOfOneService {
			*places--
			ofService[o.service]++
			kept = append(kept, o)
		}
	}
	return kept
}

func (o topOutage) isLone() bool { return o.Wanted <= 1 && !o.priority }

// compareOutages ranks as compareServices does.
func compareOutages(a, b topOutage) int {
	return cmp.Or(
		trueFirst(a.priority, b.priority),
		trueFirst(!a.isLone(), !b.isLone()),
		cmp.Compare(b.SecondsAtZero, a.SecondsAtZero),
		cmp.Compare(b.SecondsShort, a.SecondsShort),
		a.From.Compare(b.From),
		cmp.Compare(a.dipID, b.dipID),
	)
}
