package alarm

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Audience is what one group has been told of one incident, in one channel.
type Audience struct {
	// Group is empty for the outages that have no owner. Those notify the channel, and mention nobody.
	Group string `json:"group"`
	// Out is set from a notification of an outage until the all-clear.
	Out        bool      `json:"out,omitempty"`
	NotifiedAt time.Time `json:"notifiedAt"`
	// AlarmedAt leaves out reminders, which nobody is sure to read.
	AlarmedAt time.Time `json:"alarmedAt,omitzero"`
	// ClearedAt is when it last had an all-clear.
	ClearedAt time.Time  `json:"clearedAt,omitzero"`
	Worst     dip.Outage `json:"worst,omitempty"`
	// Known has the latest outage of each service that the group knows of.
	Known []KnownOutage `json:"known,omitempty"`
	// Muted holds the services that have been out under a mute, and of which it has had no news since.
	Muted []Subject `json:"muted,omitempty"`
}

// KnownOutage is an outage as it stood when a group last heard of it.
type KnownOutage struct {
	Subject
	From   time.Time  `json:"from"`
	Outage dip.Outage `json:"outage"`
	// Relapse is when a further hit last set the service back.
	Relapse time.Time `json:"relapse,omitzero"`
}

// Subject identifies a service: a Deployment and a StatefulSet may share a name, and so may two sets of twins.
type Subject struct {
	Service   string         `json:"service"`
	Kind      fact.OwnerKind `json:"kind"`
	FirstTwin string         `json:"firstTwin,omitempty"`
}

// SubjectOf returns a dip's service.
func SubjectOf(d *dip.Dip) Subject {
	return Subject{Service: d.QualifiedName(), Kind: d.Kind(), FirstTwin: d.FirstTwin()}
}

func (a *Audience) knows(service Subject) (KnownOutage, bool) {
	if i := slices.IndexFunc(a.Known, func(k KnownOutage) bool { return k.Subject == service }); i >= 0 {
		return a.Known[i], true
	}
	return KnownOutage{}, false
}

// hasHeardOf reports whether the open outage is one that the group knows.
func (a *Audience) hasHeardOf(s Status, all []Status) bool {
	known, ok := a.knows(s.Subject)
	return ok && !s.followsRecoveryAfter(known.From, all)
}

// learn returns the audience with the outages added to what it knows.
func (a Audience) learn(outages []Status) Audience {
	a.Known = slices.Clone(a.Known)
	for _, s := range outages {
		known := KnownOutage{Subject: s.Subject, From: s.From, Outage: s.Outage, Relapse: s.Relapse}
		if i := slices.IndexFunc(a.Known, func(k KnownOutage) bool { return k.Subject == s.Subject }); i >= 0 {
			if a.Known[i].From.Equal(s.From) {
				known.Outage = dip.Worse(known.Outage, a.Known[i].Outage)
			}
			known.Relapse = projection.Latest(known.Relapse, a.Known[i].Relapse)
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
			known, _ := other.knows(s.Subject)
			if s.Group != other.Group || !other.Out || !other.hasHeardOf(s, statuses) || s.endedBefore(known.From) {
				continue
			}
			a := audienceOf(&told, s.Group)
			own, knowsService := a.knows(s.Subject)
			isLaterFall := s.From.After(own.From) && !a.hasHeardOf(s, statuses)
			if knowsService && !isLaterFall {
				continue
			}
			s.Outage, s.Relapse = known.Outage, known.Relapse
			*a = a.learn([]Status{s})
			a.Out, a.Worst = true, dip.Worse(a.Worst, known.Outage)
			a.NotifiedAt = projection.Latest(a.NotifiedAt, other.NotifiedAt)
			a.AlarmedAt = projection.Latest(a.AlarmedAt, other.AlarmedAt)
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
