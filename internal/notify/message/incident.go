package message

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// IncidentNews is all that one channel is to be told of an incident.
type IncidentNews struct {
	Incident incident.Incident
	// Outages are those that are routed to the channel. There are none if late facts withdrew them.
	Outages []dip.Dip
	// Permalinks holds, by ID, the messages of the episodes and of the incident that this one was merged into.
	Permalinks map[string]string
	// FeedBehindAt is how far the feed has got, if that is too far behind to notify anybody.
	FeedBehindAt time.Time
}

// Incident words an incident's message, which mentions the groups.
func (r Renderer) Incident(news IncidentNews, groups []string) outbox.Content { panic("to do") }

// Reply words a notification that follows an incident's message.
func (r Renderer) Reply(news IncidentNews, n alarm.Notification) outbox.Content { panic("to do") }

// IncidentText words an incident for a terminal, as on-call would see it.
func (r Renderer) IncidentText(news IncidentNews) string { panic("to do") }

// IncidentHeadline is the message's first line, as plain text.
func (r Renderer) IncidentHeadline(news IncidentNews) string { panic("to do") }

// Related are the other messages that an episode's message links to.
type Related struct {
	// PreviousURL is the message of the episode that it continues, if that has one.
	PreviousURL string
	Incidents   []IncidentLink
}

// IncidentLink names an incident. URL is empty until it has a message.
type IncidentLink struct {
	ShortID, URL string
}
