package outbox

import (
	"time"
)

// MessageKind is one of the messages that an entry can lead to: Main, or a numbered reply.
type MessageKind string

// Main is the entry's top-level message.
const Main MessageKind = "main"

// MessageKinds lists the main message, and the replies that have been sent.
func (e *Entry) MessageKinds() []MessageKind {
	kinds := []MessageKind{Main}
	for _, notice := range e.Notices.Sent {
		if notice.Kind != Main {
			kinds = append(kinds, notice.Kind)
		}
	}
	return kinds
}

// Post tracks one message that must be posted once only.
type Post struct {
	TS string `json:"ts,omitempty"`
	// Unconfirmed is stored before a post is sent, and stays unless Slack's answer
	// is certain. While it is set, no post is sent without a search.
	Unconfirmed *UnconfirmedPost `json:"doubt,omitempty"`
	// DuplicatesUntil is set while a duplicate, posted since DuplicatesFrom, may yet
	// show in history. Format 1 makes it a list, of which the last time counts.
	DuplicatesUntil []time.Time `json:"sweeps,omitempty"`
	DuplicatesFrom  time.Time   `json:"sweepFrom,omitzero"`
}

// UnconfirmedPost describes attempts that may or may not have reached the channel.
type UnconfirmedPost struct {
	Attempts int       `json:"attempts"`
	First    time.Time `json:"first"`
	// VisibleBy is when the last attempt would show in history, had it got through.
	VisibleBy time.Time `json:"visible"`
	// Revision and Alarm are what the first attempt said.
	Revision int    `json:"revision"`
	Alarm    string `json:"alarm,omitempty"`
}

// UnconfirmedAttempts is 0 if no copy of the message can be in the channel unnoticed.
func (p *Post) UnconfirmedAttempts() int {
	if p.Unconfirmed == nil {
		return 0
	}
	return p.Unconfirmed.Attempts
}

// MayHaveDuplicate reports whether a second copy is still being looked for.
func (p *Post) MayHaveDuplicate() bool { return len(p.DuplicatesUntil) > 0 }

// watchForDuplicates begins a watch, or extends the one under way.
func (p *Post) watchForDuplicates(from, until time.Time) {
	if !p.MayHaveDuplicate() {
		p.DuplicatesFrom = from
	}
	p.DuplicatesUntil = []time.Time{until}
}

// EndDuplicateWatch notes that no more copies will be looked for.
func (p *Post) EndDuplicateWatch() { p.DuplicatesFrom, p.DuplicatesUntil = time.Time{}, nil }

// PostOf returns the entry's record of one of its messages.
func (e *Entry) PostOf(kind MessageKind) *Post {
	if kind == Main {
		return &e.Post
	}
	if reply := e.Reply(kind); reply != nil {
		return &reply.Post
	}
	return &Post{} // The reply was given up.
}

// Attempt is one try at posting a message, and what it said.
type Attempt struct {
	Kind     MessageKind
	Channel  string
	Began    time.Time
	Revision int
	Alarm    string
	// Earlier describes the unconfirmed attempts before this one, if there were any.
	Earlier *UnconfirmedPost
	// Number counts those and this one.
	Number int
}

// BeginAttempt notes that a post is about to be sent. The entry must be stored before it is.
func (e *Entry) BeginAttempt(kind MessageKind, channel string, now, visibleBy time.Time) Attempt {
	post := e.PostOf(kind)
	attempt := Attempt{
		Kind: kind, Channel: channel, Began: now, Revision: e.Desired, Alarm: e.Draft.Alarm,
		Earlier: post.Unconfirmed, Number: post.UnconfirmedAttempts() + 1,
	}
	unconfirmed := UnconfirmedPost{First: now, Revision: attempt.Revision, Alarm: attempt.Alarm}
	if attempt.Earlier != nil {
		unconfirmed = *attempt.Earlier
	}
	unconfirmed.Attempts, unconfirmed.VisibleBy = attempt.Number, visibleBy
	post.Unconfirmed = &unconfirmed
	e.Channel = channel
	return attempt
}

// isLatest is false for an attempt that Temporal gave up on, once another has followed it.
func (e *Entry) isLatest(attempt Attempt) bool {
	return e.PostOf(attempt.Kind).UnconfirmedAttempts() == attempt.Number && e.Channel == attempt.Channel
}

// AttemptNotSent notes that an attempt certainly did not reach the channel.
func (e *Entry) AttemptNotSent(attempt Attempt) {
	if e.isLatest(attempt) {
		e.PostOf(attempt.Kind).Unconfirmed = attempt.Earlier
	}
}

// AttemptUnanswered notes that an attempt is over, and may have reached the channel.
func (e *Entry) AttemptUnanswered(attempt Attempt, visibleBy time.Time) {
	if e.isLatest(attempt) {
		e.PostOf(attempt.Kind).Unconfirmed.VisibleBy = visibleBy
	}
}

// AttemptArrived notes that an attempt is in the channel as ts. If another may be
// there too, a duplicate is looked for until the given time.
func (e *Entry) AttemptArrived(attempt Attempt, ts string, now, duplicatesUntil time.Time) {
	post := e.PostOf(attempt.Kind)
	if post.TS != "" {
		// Another attempt was recorded first, and stays the message.
		if post.TS != ts {
			post.watchForDuplicates(attempt.Began, duplicatesUntil)
		}
		return
	}
	if post.UnconfirmedAttempts() > 1 {
		post.watchForDuplicates(post.Unconfirmed.First, duplicatesUntil)
	}
	post.TS, post.Unconfirmed = ts, nil
	e.Notices.arrived(attempt.Kind, now)
	if attempt.Alarm == alarmRaised {
		e.AlarmRaisedAt = now.UTC()
	}
	if attempt.Kind != Main {
		e.clearFailure(e.Delivered < e.Desired)
		return
	}
	e.clearFailure(false)
	e.Channel = attempt.Channel
	e.Delivered = attempt.Revision
	if e.PostedAt.IsZero() {
		e.PostedAt = now.UTC()
	}
}

// Edited notes that the message ts was edited to a revision, unless another has taken its place.
func (e *Entry) Edited(ts string, revision int) {
	if e.Post.TS != ts {
		return
	}
	e.Delivered = max(e.Delivered, revision)
	e.clearFailure(e.PendingReply() != nil)
}

// clearFailure follows a success. Blocked stays while another step is due, since that may be the blocked one.
func (e *Entry) clearFailure(otherStepDue bool) {
	if e.FailureState != Blocked || !otherStepDue {
		e.FailureState = ""
	}
}

// MessageGone notes that the message can no longer be changed. The first time, that asks
// for a new post. The second time it gives up, since somebody does not want the message.
func (e *Entry) MessageGone() {
	gone := e.Post
	e.Removed = e.Replaced != ""
	e.Replaced = gone.TS
	e.forgetPost()
	// A duplicate of the old message would stand beside the new one.
	e.Post.DuplicatesFrom, e.Post.DuplicatesUntil = gone.DuplicatesFrom, gone.DuplicatesUntil
}

// MoveTo asks for a new post in another channel.
func (e *Entry) MoveTo(channel string) {
	e.Channel = channel
	e.FailureState = ""
	e.forgetPost()
}

func (e *Entry) forgetPost() {
	e.Post, e.Delivered = Post{}, 0
	// Replies that were sent stay sent. None can be looked for in the old thread.
	for i := range e.Notices.Sent {
		e.Notices.Sent[i].Post.EndDuplicateWatch()
	}
	if e.Incident != "" {
		// The new post mentions nobody who was notified by the old one, and carries any notification that was due.
		e.DropReply()
		e.Notices.ByPost, e.Notices.Undecided = nil, true
	}
}
