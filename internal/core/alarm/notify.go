package alarm

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// The reasons for a notification.
const (
	Affected    Reason = "affected"   // a service is out that the group has not heard of
	FellAgain   Reason = "fell-again" // a service that had recovered, wholly or in part, is out again
	GotWorse    Reason = "got-worse"
	Reminder    Reason = "reminder"
	AllClear    Reason = "all-clear"
	Rescheduled Reason = "rescheduled" // in place of the all-clear, if the feed has no readiness
	FalseAlarm  Reason = "false-alarm" // late facts show that there was no outage
)

// The reasons for none.
const (
	NothingNew       Reason = "nothing-new"
	CountsMayBeShort Reason = "counts-may-be-short"
	FeedBehind       Reason = "feed-behind"
	Muted            Reason = "muted"
	Merged           Reason = "merged" // another incident speaks for its outages now
)

// byUrgency is the order in which notifications that are due together go out.
var byUrgency = []Reason{Affected, FellAgain, GotWorse, Reminder, AllClear, Rescheduled, FalseAlarm}

// These bound one notification. Further groups get the next.
const (
	maxGroups   = 40
	maxServices = 50
)

// Notification is one post or reply that notifies people.
type Notification struct {
	Reason Reason `json:"reason"`
	// Groups are mentioned. There are none if the services have no owner.
	Groups []string `json:"groups"`
	// Services are those that the news is about. ServicesOmitted counts the rest.
	Services        []string `json:"services"`
	ServicesOmitted int      `json:"servicesOmitted,omitempty"`
}

// RaisesAlarm is false for a notification that ends an alarm.
func (n Notification) RaisesAlarm() bool { return n.Reason.raisesAlarm() }

func (r Reason) raisesAlarm() bool { return r != AllClear && r != Rescheduled && r != FalseAlarm }

// NeedsTopLevel reports whether a mention might notify nobody from a thread.
func (n Notification) NeedsTopLevel() bool {
	return slices.Contains(n.Groups, "here") || slices.Contains(n.Groups, "channel")
}

// Situation is one channel's part of an incident at one moment.
type Situation struct {
	Outages  []Status
	Told     []Audience
	Response Response
	// FeedBehind is set while the outages may be long out of date.
	FeedBehind bool
	Now        time.Time
}

// Decision is the next notification, or the reason why there is none.
type Decision struct {
	Reason Reason
	Notify *Notification
	// Told is what the groups know even if nothing is sent, and ToldAfter what they know once Notify has arrived.
	Told, ToldAfter []Audience
	// RemindAt is when the next reminder is due, or zero.
	RemindAt time.Time
}

// Decide says who must be notified next, and why. Ask again once that has been done.
func (p Policy) Decide(s Situation) Decision {
	decision := Decision{Reason: NothingNew, Told: slices.Clone(s.Told)}
	if s.FeedBehind {
		decision.Reason = FeedBehind
		return decision
	}
	due := map[Reason][]news{}
	for _, n := range p.newsForEachGroup(s) {
		switch {
		case n.reason == CountsMayBeShort, n.reason == Muted:
			decision.Reason = n.reason
			if n.audience.Out {
				*audienceOf(&decision.Told, n.audience.Group) = n.audienceUpToDate()
			}
		case s.Response.allMuted(n.about):
			// Only the end of an alarm can be about muted services. The message alone tells of it.
			decision.Reason = Muted
			*audienceOf(&decision.Told, n.audience.Group) = n.audienceAfter(s.Now)
		case n.reason == NothingNew:
			if n.audience.Out {
				// A group that is already awake reads of its further services in the message.
				*audienceOf(&decision.Told, n.audience.Group) = n.audienceUpToDate()
				decision.RemindAt = projection.Sooner(decision.RemindAt, p.reminderTime(n))
			}
		default:
			due[n.reason] = append(due[n.reason], n)
		}
	}
	if i := slices.IndexFunc(byUrgency, func(r Reason) bool { return len(due[r]) > 0 }); i >= 0 {
		all := due[byUrgency[i]]
		decision.notify(all[:min(len(all), maxGroups)], s.Now)
	}
	fit(decision.Told)
	fit(decision.ToldAfter)
	return decision
}

func (d *Decision) notify(all []news, now time.Time) {
	d.Reason, d.ToldAfter = all[0].reason, slices.Clone(d.Told)
	d.Notify = &Notification{Reason: d.Reason, Groups: []string{}, Services: []string{}}
	for _, n := range all {
		after := n.audienceAfter(now)
		*audienceOf(&d.ToldAfter, after.Group) = after
		if after.Group != "" {
			d.Notify.Groups = append(d.Notify.Groups, after.Group)
		}
		d.Notify.Services = append(d.Notify.Services, n.about...)
	}
	slices.Sort(d.Notify.Services)
	services := slices.Compact(d.Notify.Services)
	d.Notify.ServicesOmitted = max(len(services)-maxServices, 0)
	d.Notify.Services = services[:len(services)-d.Notify.ServicesOmitted]
}
