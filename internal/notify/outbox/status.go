package outbox

import "time"

// State says where delivery stands.
type State string

// The states of delivery.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Retrying  State = "retrying" // Slack is failing, or did not confirm a post
	Blocked   State = "blocked"  // an operator has to fix the token or the channel
	Shadow    State = "shadow"   // delivery is switched off
	Withheld  State = "withheld" // harmless, and kept out of Slack by the settings
	Removed   State = "removed"  // the message was deleted, and so was its replacement
)

// Suppression says why a message is kept out of Slack, if it is.
func Suppression(shadow, post bool) State {
	switch {
	case shadow:
		return Shadow
	case !post:
		return Withheld
	}
	return ""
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
	case e.Suppressed != "":
		status.State = e.Suppressed
	case !e.NeedsSending() && e.Desired > 0:
		status.State = Delivered
	case e.FailureState != "":
		status.State = e.FailureState
	}
	return status
}
