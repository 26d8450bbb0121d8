package alarm

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// maxKnown keeps a delivery record under Firestore's size limit. A service past it is not noticed to fall again.
const maxKnown = 1000

// Audience is what one group has been told of one incident, in one channel.
type Audience struct {
	// Group is empty for the outages that have no owner. Those notify the channel, and mention nobody.
	Group string `json:"group"`
	// Out is set from a notification of an outage until the all-clear.
	Out        bool      `json:"out,omitempty"`
	NotifiedAt time.Time `json:"notifiedAt"`
	// ClearedAt is when it last had an all-clear.
	ClearedAt time.Time  `json:"clearedAt,omitzero"`
	Worst     dip.Outage `json:"worst,omitempty"`
	// Known has the latest outage of each service that the group knows of.
	Known []KnownOutage `json:"known,omitempty"`
}

// KnownOutage is an outage as it stood when a group last heard of it.
type KnownOutage struct {
	Service string     `json:"service"`
	From    time.Time  `json:"from"`
	Outage  dip.Outage `json:"outage"`
}

// Status is an outage as it stands at one moment.
type Status struct {
	Service, Group string
	// To is zero while it lasts.
	From, To time.Time
	Outage   dip.Outage
	// Sure is false while the counts may be short.
	Sure bool
}

// StatusesAt gives the outages as they stood at an event time. Forever gives them as they stand now.
func (p Policy) StatusesAt(outages []dip.Dip, t time.Time) []Status {
	var statuses []Status
	for _, d := range outages {
		s := Status{Service: d.QualifiedName(), Group: p.GroupOf(&d), From: d.From, Outage: d.OutageAt(t), Sure: d.SureAt(t)}
		if !d.Open() && !d.Tracking.EndKnown.After(t) {
			s.To = d.To
		}
		if s.Outage != "" {
			statuses = append(statuses, s)
		}
	}
	return statuses
}

func (s Status) open() bool { return s.To.IsZero() }

func (a *Audience) knows(service string) (KnownOutage, bool) {
	if i := slices.IndexFunc(a.Known, func(k KnownOutage) bool { return k.Service == service }); i >= 0 {
		return a.Known[i], true
	}
	return KnownOutage{}, false
}

// hasHeardOf reports whether the open outage is one that the group knows. Late facts
// can move an outage's start, so only a recovery in between makes it another.
func (a *Audience) hasHeardOf(s Status, all []Status) bool {
	known, ok := a.knows(s.Service)
	return ok && !slices.ContainsFunc(all, func(earlier Status) bool {
		return earlier.Service == s.Service && !earlier.open() && !earlier.To.Before(known.From) && !earlier.To.After(s.From) && s.From.After(known.From)
	})
}

// learn returns the audience with the outages added to what it knows.
func (a Audience) learn(outages []Status) Audience {
	a.Known = slices.Clone(a.Known)
	for _, s := range outages {
		known := KnownOutage{Service: s.Service, From: s.From, Outage: s.Outage}
		if i := slices.IndexFunc(a.Known, func(k KnownOutage) bool { return k.Service == s.Service }); i >= 0 {
			if a.Known[i].From.Equal(s.From) {
				known.Outage = dip.Worse(known.Outage, a.Known[i].Outage)
			}
			a.Known[i] = known
		} else if len(a.Known) < maxKnown {
			a.Known = append(a.Known, known)
		}
	}
	return a
}

// Inherit returns what the groups have been told, with the open outages that they have heard of elsewhere.
func Inherit(told, elsewhere []Audience, statuses []Status) []Audience {
	told = slices.Clone(told)
	for _, other := range elsewhere {
		for _, s := range statuses {
			known, _ := other.knows(s.Service)
			if s.Group != other.Group || !other.Out || !other.hasHeardOf(s, statuses) || !s.open() && s.To.Before(known.From) {
				continue
			}
			a := audienceOf(&told, s.Group)
			if _, already := a.knows(s.Service); already {
				continue
			}
			s.Outage = known.Outage
			*a = a.learn([]Status{s})
			a.Out, a.Worst = true, dip.Worse(a.Worst, known.Outage)
			a.NotifiedAt = projection.Latest(a.NotifiedAt, other.NotifiedAt)
		}
	}
	return told
}

func audienceOf(told *[]Audience, group string) *Audience {
	i := slices.IndexFunc(*told, func(a Audience) bool { return a.Group == group })
	if i < 0 {
		i = len(*told)
		*told = append(*told, Audience{Group: group})
	}
	return &(*told)[i]
}
