package outbox

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/bulk"
)

const (
	// maxSent bounds the notifications that an entry remembers. The first ones stay, and the latest.
	maxSent = 100
	// sentNameBytes bounds the services that it names of each. The others are counted.
	sentNameBytes = 2000
)

// Notices is who has been notified through one message of an incident. Edits notify
// nobody, so each notification is either the post itself or a reply of its own.
type Notices struct {
	Told []alarm.Audience `json:"told,omitempty"`
	// Pending is on its way. There is one at a time, since the next depends on whether it arrived.
	Pending *Notice  `json:"pending,omitempty"`
	Sent    []Notice `json:"sent,omitempty"`
	// ByPost holds the groups that the message in the channel notified when it was posted.
	ByPost []string `json:"byPost,omitempty"`
	// Undecided holds back the replacement of a message until its mentions have been decided again.
	Undecided bool `json:"undecided,omitempty"`
	// Settled counts the posts and replies that have arrived or were given up. After each, decide again.
	Settled int `json:"settled,omitempty"`
}

// Notice is one notification.
type Notice struct {
	alarm.Notification
	// Kind is Main if the post carries it.
	Kind MessageKind `json:"kind"`
	// At is when it was known to have arrived.
	At   time.Time `json:"at,omitzero"`
	Post Post      `json:"post,omitzero"`

	// These three are set while it is pending.
	Content   Content          `json:"content,omitzero"`
	ToldAfter []alarm.Audience `json:"toldAfter,omitempty"`
	// Outdated marks an unconfirmed reply that is no longer true. It is looked for, but not sent again.
	Outdated bool `json:"outdated,omitempty"`
}

// Notify makes a decision the entry's next notification, in place of one that has not been tried yet.
// reply is its wording, for when the message is already posted.
func (e *Entry) Notify(decision alarm.Decision, reply Content) {
	n := &e.Notices
	switch {
	case e.Post.TS == "" && e.Post.Unconfirmed != nil:
		return // Every attempt at the post must mention the same groups, since any may be the one that arrived.
	case n.Pending != nil && n.Pending.Post.Unconfirmed != nil:
		n.Pending.Outdated = decision.Notify == nil || !reflect.DeepEqual(*decision.Notify, n.Pending.Notification)
		if !n.Pending.Outdated {
			n.Pending.Content = reply
		}
		return
	}
	n.Told, n.Pending, n.Undecided = decision.Told, nil, false
	if decision.Notify == nil {
		return
	}
	n.Pending = &Notice{Notification: *decision.Notify, Kind: Main, ToldAfter: decision.ToldAfter}
	if e.Post.TS != "" {
		n.Pending.Kind, n.Pending.Content = MessageKind("reply-"+strconv.Itoa(n.Settled)), reply
	}
}

// Services are those that somebody has been told of.
func (n Notices) Services() map[string]bool {
	services := map[string]bool{}
	for _, audience := range n.Told {
		for _, known := range audience.Known {
			services[known.Service] = true
		}
	}
	return services
}

// Mentions are the groups that the message itself names: those that its post notifies or notified, while they are out.
func (e *Entry) Mentions() (groups []string) {
	if pending := e.Notices.Pending; pending != nil && pending.Kind == Main {
		groups = slices.Clone(pending.Groups)
	}
	for _, audience := range e.Notices.Told {
		if audience.Out && slices.Contains(e.Notices.ByPost, audience.Group) {
			groups = append(groups, audience.Group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// PendingReply is nil unless a reply can be worked on now.
func (e *Entry) PendingReply() *Notice {
	if pending := e.Notices.Pending; pending != nil && pending.Kind != Main && e.Post.TS != "" {
		return pending
	}
	return nil
}

// Reply returns the pending or sent reply of a kind, or nil.
func (e *Entry) Reply(kind MessageKind) *Notice {
	if pending := e.Notices.Pending; pending != nil && pending.Kind == kind {
		return pending
	}
	if i := slices.IndexFunc(e.Notices.Sent, func(n Notice) bool { return n.Kind == kind }); i >= 0 {
		return &e.Notices.Sent[i]
	}
	return nil
}

// DropReply gives up the pending reply.
func (e *Entry) DropReply() {
	e.Notices.Pending = nil
	e.Notices.Settled++
}

// arrived notes that the post or a reply is in the channel.
func (n *Notices) arrived(kind MessageKind, now time.Time) {
	n.Settled++
	if n.Pending == nil || n.Pending.Kind != kind {
		return
	}
	n.Told = n.Pending.ToldAfter
	if kind == Main {
		n.ByPost = n.Pending.Groups
	}
	sent := n.Pending.Notification
	named := bulk.First(sent.Services, len(sent.Services), sentNameBytes)
	sent.Services, sent.ServicesOmitted = named, sent.ServicesOmitted+len(sent.Services)-len(named)
	n.Sent = append(n.Sent, Notice{Notification: sent, Kind: kind, At: now.UTC(), Post: n.Pending.Post})
	n.Pending = nil
	if len(n.Sent) > maxSent {
		n.Sent = slices.Delete(n.Sent, maxSent/2, maxSent/2+1)
	}
}
