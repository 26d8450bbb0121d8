package delivery

import (
	"cmp"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// The reasons for a post or an edit. A reply's reason is the alarm's.
const (
	FirstPost   alarm.Reason = "first-post"
	Replacement alarm.Reason = "replacement" // the message before it could no longer be changed
	Moved       alarm.Reason = "moved"       // the message before it is in a closed channel
	Revised     alarm.Reason = "revised"
	// Outdated is that of an unconfirmed reply which is no longer true.
	Outdated alarm.Reason = "outdated"
)

// Step is one thing to do about one message. It holds none of the message's text.
type Step struct {
	// ID is the outbox entry's.
	ID      string             `json:"id"`
	Kind    outbox.MessageKind `json:"kind"`
	Reason  alarm.Reason       `json:"reason,omitempty"`
	Channel string             `json:"channel"`
	// Revision was the newest when the step was planned. The step sends whichever is newest by then.
	Revision int `json:"revision,omitempty"`
	// Unconfirmed counts the earlier attempts that must be looked for before a post.
	Unconfirmed int `json:"unconfirmed,omitempty"`
	// TopLevel sends a reply to the channel instead of the thread.
	TopLevel bool `json:"topLevel,omitempty"`
	// TS is the message whose duplicates are looked for.
	TS string `json:"ts,omitempty"`
	// Copy is what a search found, to be adopted or removed.
	Copy slack.Copy `json:"copy,omitzero"`
}

// Plan is what is left to do about an entry. It is worked out from the stored
// record each time, so the record is the only account of what is due.
type Plan struct {
	State     outbox.State `json:"state"`
	Desired   int          `json:"desired"`
	Delivered int          `json:"delivered"`
	// Settled rises with each post or reply that arrives or is given up.
	Settled int `json:"settled,omitempty"`

	Post  *Step `json:"post,omitempty"`
	Edit  *Step `json:"edit,omitempty"`
	Reply *Step `json:"reply,omitempty"`
	// Duplicates has a step for each message that may have been posted twice.
	Duplicates []Step `json:"duplicates,omitempty"`
	// HistoryLag paces the looks for them.
	HistoryLag time.Duration `json:"historyLag,omitempty"`
}

// Done reports whether nothing is left to do.
func (p Plan) Done() bool {
	return p.Post == nil && p.Edit == nil && p.Reply == nil && len(p.Duplicates) == 0
}

// PostOf returns the step that posts a message of the given kind, if that is due.
func (p Plan) PostOf(kind outbox.MessageKind) *Step {
	if kind == outbox.Main {
		return p.Post
	}
	if p.Reply != nil && p.Reply.Kind == kind {
		return p.Reply
	}
	return nil
}

// Plan decides what is left to do about an entry.
func (o Options) Plan(e *outbox.Entry) Plan {
	plan := Plan{State: e.Status().State, Desired: e.Desired, Delivered: e.Delivered, Settled: e.Notices.Settled}
	if o.Shadow || e.Suppressed != "" || e.Removed {
		return plan
	}
	step := func(kind outbox.MessageKind, reason alarm.Reason) *Step {
		return &Step{ID: e.ID, Kind: kind, Reason: reason, Channel: e.Channel, Revision: e.Desired, Unconfirmed: e.PostOf(kind).UnconfirmedAttempts()}
	}
	switch {
	case e.Delivered >= e.Desired, e.Notices.Undecided:
	case e.Post.TS != "":
		plan.Edit = step(outbox.Main, Revised)
	default:
		plan.Post = step(outbox.Main, reasonToPost(e))
		if !e.MayBeInChannel() {
			// Until something may have been posted, a corrected setting takes effect.
			plan.Post.Channel = o.channelOf(e)
		}
	}
	if reply := e.PendingReply(); reply != nil {
		plan.Reply = step(reply.Kind, reply.Reason)
		if reply.Outdated {
			plan.Reply.Reason = Outdated
		}
	}
	for _, kind := range e.MessageKinds() {
		if post := e.PostOf(kind); post.TS != "" && post.MayHaveDuplicate() {
			plan.Duplicates = append(plan.Duplicates, Step{ID: e.ID, Kind: kind, Channel: e.Channel, TS: post.TS})
			plan.HistoryLag = o.HistoryLag
		}
	}
	return plan
}

// channelOf is the channel that the settings give an entry now.
func (o Options) channelOf(e *outbox.Entry) string { return cmp.Or(e.Route, o.Channel(e.Cluster)) }

func reasonToPost(e *outbox.Entry) alarm.Reason {
	switch {
	case e.Replaced != "":
		return Replacement
	case !e.PostedAt.IsZero():
		return Moved
	}
	return FirstPost
}
