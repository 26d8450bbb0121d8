// Package outbox records what we want a Slack message to say, and what Slack is
// known to have been told. It does no I/O.
package outbox

import (
	"reflect"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Entry is the delivery record of one episode or notice.
type Entry struct {
	ID      string       `json:"id"`
	Cluster fact.Cluster `json:"cluster"`
	// Since is when the news happened.
	Since time.Time `json:"since"`

	Draft   Draft `json:"draft"`
	Desired int   `json:"desired"`
	// Suppressed is Shadow or Withheld while nothing is to be sent.
	Suppressed State `json:"hold,omitempty"`

	Channel   string `json:"channel,omitempty"`
	Delivered int    `json:"delivered"`
	Post      Post   `json:"post,omitzero"`
	Alert     Post   `json:"alert,omitzero"`
	AllClear  Post   `json:"allClear,omitzero"`
	// NotifiedAlarm is the alarm as the post, or the last reply, gave it.
	NotifiedAlarm alarm.State `json:"told,omitempty"`
	PostedAt      time.Time   `json:"postedAt,omitzero"`
	// Replaced is the ts of an earlier message that could no longer be edited.
	Replaced string `json:"replaced,omitempty"`
	Removed  bool   `json:"removed,omitempty"`

	LastError string `json:"lastError,omitempty"`
	// FailureState is Retrying or Blocked from a failure until the next success.
	FailureState State `json:"trouble,omitempty"`
}

// IsEpisode tells an episode's entry from a notice's.
func (e *Entry) IsEpisode() bool {
	_, err := projection.ParseEpisodeID(e.ID)
	return err == nil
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

// The reasons about a reply that only the record can give.
const (
	NotPostedYet alarm.Reason = "not-posted-yet"
	// Outdated is that of an unconfirmed reply which is no longer true. It is looked for, but not sent again.
	Outdated alarm.Reason = "outdated"
)

// NextReply says which reply needs work next, and why.
func (e *Entry) NextReply() (alarm.Reply, alarm.Reason) {
	if e.Post.TS == "" {
		return alarm.NoReply, NotPostedYet
	}
	notified := alarm.Notified{State: e.NotifiedAlarm, AlertSent: e.Alert.TS != "", AllClearSent: e.AllClear.TS != ""}
	reply, reason := notified.NextReply(e.Draft.Alarm)
	if e.Draft.Reply.Text == "" {
		reply, reason = alarm.NoReply, alarm.CountsMayBeShort
	}
	// What people have been told is not known until an unconfirmed reply has been looked for.
	for _, earlier := range []alarm.Reply{alarm.Alert, alarm.AllClear} {
		if earlier != reply && e.PostOf(MessageKind(earlier)).Unconfirmed != nil {
			return earlier, Outdated
		}
	}
	return reply, reason
}

// NeedsSending reports whether Slack has yet to be told something.
func (e *Entry) NeedsSending() bool {
	reply, _ := e.NextReply()
	return e.Suppressed == "" && !e.Removed && (e.Delivered < e.Desired || reply != alarm.NoReply)
}

// Permalink is the address of the message, or "" if there is none.
func (e *Entry) Permalink() string {
	if e.Post.TS == "" {
		return ""
	}
	return "https://slack.com/archives/" + e.Channel + "/p" + strings.ReplaceAll(e.Post.TS, ".", "")
}
