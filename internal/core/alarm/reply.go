package alarm

// Reply is a notification that follows a message. Edits notify nobody, so one
// reply raises an alarm that the post did not, and one ends it.
type Reply string

// The replies.
const (
	NoReply  Reply = ""
	Alert    Reply = "alert"
	AllClear Reply = "all-clear"
)

// The reasons for a reply, beside ServiceNotBack and ServicesBack, or for none.
const (
	FalseAlarm      Reason = "false-alarm"
	NothingNew      Reason = "nothing-new"
	AlreadyAlerted  Reason = "already-alerted"
	AlreadyAllClear Reason = "already-all-clear"
)

// Notified is what people have been told so far.
type Notified struct {
	// State is the alarm as the post, or the last reply, gave it.
	State                   State
	AlertSent, AllClearSent bool
}

// NextReply says which reply brings people up to date with the alarm's state now.
func (n Notified) NextReply(now State) (Reply, Reason) {
	switch {
	case n.AllClearSent:
		return NoReply, AlreadyAllClear
	case now == n.State:
		return NoReply, NothingNew
	case now == Raised && n.AlertSent:
		return NoReply, AlreadyAlerted
	case now == Raised:
		return Alert, ServiceNotBack
	case now == Recovered:
		return AllClear, ServicesBack
	case n.State == Raised:
		return AllClear, FalseAlarm
	}
	return NoReply, NothingNew
}
