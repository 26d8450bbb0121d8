package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// ServiceName names a service in a report's JSON.
type ServiceName struct {
	Cluster   fact.Cluster `json:"cluster"`
	Namespace string       `json:"namespace"`
	Service   string       `json:"service"`
}

// Service is what losses of any kind did to one service.
type Service struct {
	ServiceName
	Kind fact.OwnerKind `json:"kind"`
	// Wanted is the most Pods that it wanted at a hit.
	Wanted int `json:"wanted"`
	// Priority is set in one of the priority namespaces.
	Priority bool `json:"priority"`
	Harm
	// InOutages is the part of Harm that broke its rule.
	InOutages OutageTime `json:"inOutages"`
	// Worst is its worst outage, if it had one.
	Worst dip.Outage `json:"worstOutage,omitempty"`
	// StillOut is set if an outage lasted to the window's end.
	StillOut bool   `json:"stillOut"`
	Phases   Phases `json:"phases"`
	// Signals are those of the dip that users are the likeliest to have noticed.
	Signals dip.Signals `json:"signals"`
	// Before is nil if the report has no window before.
	Before *Harm `json:"before"`

	id serviceID
	// spent is Phases before rounding.
	spent dip.Phases
}

// Harm adds up a service's dips. Each counts once, however many episodes it touched.
type Harm struct {
	Dips          int `json:"dips"`
	Outages       int `json:"outages"`
	SecondsAtZero int `json:"secondsAtZero"`
	// SecondsShort is the time in dips, which includes that at zero.
	SecondsShort int `json:"secondsShort"`
	// Complete is false when a dip may be missing, or its counts may be wrong.
	Complete bool `json:"complete"`
}

// Phases say where the time short went.
type Phases struct {
	NoReplacement  int `json:"noReplacementSeconds"`
	WaitingForNode int `json:"waitingForNodeSeconds"`
	Starting       int `json:"startingSeconds"`
	BecomingReady  int `json:"becomingReadySeconds"`
	Unknown        int `json:"unknownSeconds"`
}

func phasesOf(spent dip.Phases) Phases {
	seconds := func(phase dip.Phase) int { return int(math.Round(spent[phase].Seconds())) }
	return Phases{
		NoReplacement: seconds(dip.NoReplacement), WaitingForNode: seconds(dip.WaitingForNode),
		Starting: seconds(dip.Starting), BecomingReady: seconds(dip.BecomingReady), Unknown: seconds(dip.UnknownPhase),
	}
}

type serviceID struct {
	cluster fact.Cluster
	key     string
}

func serviceIDOf(d *dip.Dip) serviceID { return serviceID{d.ClusterID(), d.ServiceKey()} }

func (p *period) serviceOf(d *dip.Dip) *Service {
	id := serviceIDOf(d)
	if p.services[id] == nil {
		p.services[id] = &Service{ServiceName: ServiceName{id.cluster, d.Namespace, d.Service}, Kind: d.Kind(), Harm: Harm{Complete: true}, id: id}
	}
	return p.services[id]
}

func (s *Service) add(d *dip.Dip, cost dip.Cost, w window) {
	s.Dips++
	s.SecondsAtZero += cost.SecondsAtZero
	s.SecondsShort += cost.SecondsShort
	s.Complete = s.Complete && d.Complete && !d.BoundOnly
	s.Wanted = max(s.Wanted, d.Wanted)
	for phase, length := range cost.Phases {
		s.spent[phase] += length
	}
	if d.Outage != "" {
		s.Outages++
		s.InOutages.add(outageTimeOf(d, cost))
		s.Worst = dip.Worse(s.Worst, d.Outage)
		s.StillOut = s.StillOut || lastsPast(d, w.To)
	}
}

func lastsPast(d *dip.Dip, t time.Time) bool { return d.Span().To.After(t) }

// isLone is true of the many small tools, whose outages must not bury those of the services that were built to have none.
func (s *Service) isLone() bool { return s.Wanted <= 1 && !s.Priority }

// listServices includes those that had an outage only in the window before, so that a cure shows.
func (r *Report) listServices() {
	all := r.current.services
	if r.previous != nil {
		for id, earlier := range r.previous.services {
			if all[id] == nil && earlier.Outages > 0 {
				all[id] = &Service{ServiceName: earlier.ServiceName, Kind: earlier.Kind, Wanted: earlier.Wanted, Harm: r.current.noHarm(id), id: id}
			}
		}
	}
	for id, s := range all {
		s.Priority = r.options.isPriority(s.Namespace)
		s.Phases = phasesOf(s.spent)
		if r.previous != nil {
			s.Before = new(r.previous.noHarm(id))
			if earlier := r.previous.services[id]; earlier != nil {
				s.Before = &earlier.Harm
			}
		}
	}
	r.Services = slices.AppendSeq([]*Service{}, maps.Values(all))
	slices.SortFunc(r.Services, compareServices)
}

func (p *period) noHarm(id serviceID) Harm { return Harm{Complete: p.hasAllDips[id.cluster]} }

// compareServices puts outages first, then the priority namespaces, then the services with several replicas.
func compareServices(a, b *Service) int {
	return cmp.Or(
		trueFirst(a.Outages > 0, b.Outages > 0),
		trueFirst(a.Priority, b.Priority),
		trueFirst(!a.isLone(), !b.isLone()),
		trueFirst(a.isCured(), b.isCured()),
		cmp.Compare(b.InOutages.SecondsAtZero, a.InOutages.SecondsAtZero),
		cmp.Compare(b.InOutages.SecondsShort, a.InOutages.SecondsShort),
		cmp.Compare(b.SecondsAtZero, a.SecondsAtZero),
		cmp.Compare(b.SecondsShort, a.SecondsShort),
		cmp.Compare(a.id.key, b.id.key),
		cmp.Compare(a.Cluster.String(), b.Cluster.String()),
	)
}

func (s *Service) isCured() bool { return s.Outages == 0 && s.Before != nil && s.Before.Outages > 0 }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
