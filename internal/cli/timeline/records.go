// Package timeline lists the stored incidents, and tells one as a timeline.
// It reads no Pod records, so its answers outlive them.
package timeline

import (
	"slices"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// Records are the lists of the outward contract. None of them is nil.
type Records struct {
	Incidents     []Item       `json:"incidents"`
	Dips          []dip.Dip    `json:"dips"`
	Notifications []alarm.Sent `json:"notifications"`
}

// Item is an incident and the delivery of its messages, one a channel.
type Item struct {
	incident.Incident
	Deliveries []Delivery `json:"deliveries"`
	OnCall
}

// Delivery is where one of an incident's messages stands.
type Delivery struct {
	outbox.Status
	// Route is the channel that a service's rule names. It is empty for the cluster's own.
	Route string `json:"route,omitempty"`
}

func (i storedIncident) records() Records {
	r := Records{Incidents: []Item{i.item()}, Dips: dip.Listed(i.Outages), Notifications: append([]alarm.Sent{}, i.notifications()...)}
	slices.SortFunc(r.Dips, dip.Compare)
	sortByTime(r.Notifications)
	return r
}

func (i storedIncident) item() Item {
	return Item{Incident: i.Incident, Deliveries: i.deliveries(), OnCall: i.onCall}
}

func sortByTime(sent []alarm.Sent) {
	slices.SortStableFunc(sent, func(a, b alarm.Sent) int { return a.At.Compare(b.At) })
}

func (i storedIncident) deliveries() []Delivery {
	deliveries := []Delivery{}
	for _, entry := range i.entries {
		deliveries = append(deliveries, Delivery{Status: entry.Status(), Route: entry.Route})
	}
	return deliveries
}

func (i storedIncident) notifications() (sent []alarm.Sent) {
	for _, entry := range i.entries {
		for _, notice := range entry.Notices.Sent {
			sent = append(sent, alarm.Sent{At: notice.At, Incident: i.ID, Channel: entry.Channel, Notification: notice.Notification})
		}
	}
	return sent
}

// keptNotifications is how many a delivery record remembers before it drops some from the middle.
const keptNotifications = 100

// mayLackNotifications reports whether more may have been sent than are remembered.
func (i storedIncident) mayLackNotifications() bool {
	return slices.ContainsFunc(i.entries, func(e outbox.Entry) bool {
		return len(e.Notices.Sent) >= keptNotifications && e.Notices.Settled > len(e.Notices.Sent)
	})
}
