// Package outbox records what we want a Slack message to say, and what Slack is
// known to have been told. It does no I/O.
package outbox

import (
	"reflect"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Entry is the delivery record of one message: an episode's, a silence's, a report's, or an incident's in one channel.
type Entry struct {
	ID      string       `json:"id"`
	Cluster fact.Cluster `json:"cluster"`
	// Since is when the news happened.
	Since time.Time `json:"since"`

	// Incident is the ID of the incident that the message is about, if any.
	Incident string `json:"incident,omitempty"`
	// Route is the channel that a service's rule names. It is empty for the cluster's own.
	Route string `json:"route,omitempty"`

	Draft   Draft `json:"draft"`
	Desired int   `json:"desired"`
	// Suppressed is Shadow or Withheld while nothing is to be sent.
	Suppressed State `json:"hold,omitempty"`

	Channel   string  `json:"channel,omitempty"`
	Delivered int     `json:"delivered"`
	Post      Post    `json:"post,omitzero"`
	Notices   Notices `json:"notices,omitzero"`
	// AlarmRaisedAt is when an episode notified people itself, as episodes did in format 1.
	AlarmRaisedAt time.Time `json:"alarmRaisedAt,omitzero"`
	PostedAt      time.Time `json:"postedAt,omitzero"`
	// Replaced is the ts of an earlier message that could no longer be edited.
	Replaced string `json:"replaced,omitempty"`
	Removed  bool   `json:"removed,omitempty"`

	LastError string `json:"lastError,omitempty"`
	// FailureState is Retrying or Blocked from a failure until the next success.
	FailureState State `json:"trouble,omitempty"`
}

// IncidentEntryID identifies an incident's message in the channel of a route.
func IncidentEntryID(incident, route string) string {
	if route == "" {
		return incident
	}
	return incident + "/" + route
}

// IsEpisode tells an episode's entry from the others.
func (e *Entry) IsEpisode() bool {
	_, err := projection.ParseEpisodeID(e.ID)
	return err == nil
}

// SilencePrefix starts the ID of the notice that a feed is silent.
const SilencePrefix = "silence/"

// IsSilence tells such a notice's entry from the others.
func (e *Entry) IsSilence() bool { return strings.HasPrefix(e.ID, SilencePrefix) }

// IsOpenSilence reports whether the notice has yet to get its only revision, which says that the feed is back.
func (e *Entry) IsOpenSilence() bool { return e.IsSilence() && e.Desired == 1 }

// ReportPrefix starts the ID of a scheduled report.
const ReportPrefix = "report/"

// IsReport tells a report's entry from the others. Its Cluster is one of those that it covers, if there is one.
func (e *Entry) IsReport() bool {
	return strings.HasPrefix(e.ID, ReportPrefix) && !e.IsEpisode() && e.Incident == ""
}

// Revise sets what we want to say. The desired revision rises only if the message changed.
func (e *Entry) Revise(draft Draft, suppressed State) {
	if !reflect.DeepEqual(draft.Post, e.Draft.Post) {
		e.Desired++
	}
	if suppressed == Withheld && (e.MayBeInChannel() || !e.PostedAt.IsZero()) {
		suppressed = "" // A message that is out is kept true.
	}
	e.Draft, e.Suppressed = draft, suppressed
}

// MayBeInChannel reports whether the message, or one that it replaces, may have reached e.Channel.
func (e *Entry) MayBeInChannel() bool {
	return e.Post.TS != "" || e.Post.Unconfirmed != nil || e.Replaced != ""
}

// NeedsSending reports whether Slack has yet to be told something.
func (e *Entry) NeedsSending() bool {
	return e.Suppressed == "" && !e.Removed && (e.Delivered < e.Desired || e.PendingReply() != nil)
}

// Permalink is the address of the message, or "" if there is none.
func (e *Entry) Permalink() string {
	if e.Post.TS == "" {
		return ""
	}
	return "https://slack.com/archives/" + e.Channel + "/p" + strings.ReplaceAll(e.Post.TS, ".", "")
}
