// Package outbox records what we want a Slack message to say, and what Slack is
// known to have been told.
package outbox

import (
	"reflect"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
)

// State says where delivery stands.
type State string

// The states of delivery.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Retrying  State = "retrying" // Slack is failing, or its answer left doubt
	Blocked   State = "blocked"  // an operator has to fix the token or the channel
	Shadow    State = "shadow"   // delivery is switched off
	Withheld  State = "withheld" // harmless, and kept out of Slack by the settings
	Removed   State = "removed"  // the message was deleted, and so was its replacement
)

// Entry is the delivery record of one episode or notice.
type Entry struct {
	ID      string       `json:"id"`
	Cluster fact.Cluster `json:"cluster"`
	// Since is when the news happened.
	Since time.Time `json:"since"`

	Draft   message.Draft `json:"draft"`
	Desired int           `json:"desired"`
	// Hold is Shadow or Withheld while nothing is to be sent.
	Hold State `json:"hold,omitempty"`

	Channel   string `json:"channel,omitempty"`
	Delivered int    `json:"delivered"`
	Post      Post   `json:"post,omitzero"`
	Alert     Post   `json:"alert,omitzero"`
	AllClear  Post   `json:"allClear,omitzero"`
	// Told is the alarm as the channel was last notified of it.
	Told     message.Alarm `json:"told,omitempty"`
	PostedAt time.Time     `json:"postedAt,omitzero"`
	// Replaced is the ts of an earlier message that could no longer be edited.
	Replaced string `json:"replaced,omitempty"`
	Removed  bool   `json:"removed,omitempty"`

	LastError string `json:"lastError,omitempty"`
	// Trouble is Retrying or Blocked from a failure until the next success.
	Trouble State `json:"trouble,omitempty"`
}

// Post tracks one message that must be posted once only.
type Post struct {
	TS string `json:"ts,omitempty"`
	// Doubt is stored before a post is sent, and stays unless Slack's answer is
	// certain. While it is set, no post is sent without a search.
	Doubt *Doubt `json:"doubt,omitempty"`
	// Sweeps are the times left at which to look for a duplicate posted since SweepFrom.
	Sweeps    []time.Time `json:"sweeps,omitempty"`
	SweepFrom time.Time   `json:"sweepFrom,omitzero"`
}

// Doubt describes posts that may or may not have reached the channel.
type Doubt struct {
	Attempts int       `json:"attempts"`
	First    time.Time `json:"first"`
	// Visible is when the last attempt would show in history, had it got through.
	Visible time.Time `json:"visible"`
	// Revision and Alarm are what the first attempt said.
	Revision int           `json:"revision"`
	Alarm    message.Alarm `json:"alarm,omitempty"`
}

// IsEpisode tells an episode's entry from a notice's.
func (e *Entry) IsEpisode() bool {
	_, err := projection.ParseEpisodeID(e.ID)
	return err == nil
}

// Revise sets what we want to say. The desired revision rises only if the message changed.
func (e *Entry) Revise(draft message.Draft, hold State) {
	if !reflect.DeepEqual(draft.Post, e.Draft.Post) {
		e.Desired++
	}
	if hold == Withheld && (e.Post.TS != "" || e.Post.Doubt != nil || e.Replaced != "") {
		hold = "" // A message that is out is kept true.
	}
	e.Draft, e.Hold = draft, hold
}

// DueReply returns the thread reply that is to be sent next, or nil. Edits notify
// nobody, so one reply raises an alarm that the post did not, and one ends it.
func (e *Entry) DueReply() *Post {
	switch alarm := e.Draft.Alarm; {
	case e.Post.TS == "" || e.AllClear.TS != "":
	case e.Alert.Doubt != nil:
		return &e.Alert
	case e.AllClear.Doubt != nil:
		return &e.AllClear
	case e.Draft.Reply.Text == "" || alarm == e.Told:
	case alarm == message.Raised && e.Alert.TS == "":
		return &e.Alert
	case alarm == message.Recovered, alarm == message.NoAlarm && e.Told == message.Raised:
		return &e.AllClear
	}
	return nil
}

// Behind reports whether Slack has yet to be told something.
func (e *Entry) Behind() bool {
	return e.Hold == "" && !e.Removed && (e.Delivered < e.Desired || e.DueReply() != nil)
}

// Unfinished reports whether delivery has anything left to do.
func (e *Entry) Unfinished() bool {
	return e.Behind() || e.Hold == "" && len(e.Post.Sweeps)+len(e.Alert.Sweeps)+len(e.AllClear.Sweeps) > 0
}

// Permalink is the address of the message, or "" if there is none.
func (e *Entry) Permalink() string {
	if e.Post.TS == "" {
		return ""
	}
	return "https://slack.com/archives/" + e.Channel + "/p" + strings.ReplaceAll(e.Post.TS, ".", "")
}

// Status is what `episodes` shows of a delivery.
type Status struct {
	State             State     `json:"state"`
	DesiredRevision   int       `json:"desiredRevision"`
	DeliveredRevision int       `json:"deliveredRevision"`
	LastError         string    `json:"lastError,omitempty"`
	Channel           string    `json:"channel,omitempty"`
	TS                string    `json:"ts,omitempty"`
	PostedAt          time.Time `json:"postedAt,omitzero"`
}

// Status sums the entry up.
func (e *Entry) Status() Status {
	status := Status{
		State: Pending, DesiredRevision: e.Desired, DeliveredRevision: e.Delivered,
		LastError: e.LastError, Channel: e.Channel, TS: e.Post.TS, PostedAt: e.PostedAt,
	}
	switch {
	case e.Removed:
		status.State = Removed
	case e.Hold != "":
		status.State = e.Hold
	case !e.Behind() && e.Desired > 0:
		status.State = Delivered
	case e.Trouble != "":
		status.State = e.Trouble
	}
	return status
}
