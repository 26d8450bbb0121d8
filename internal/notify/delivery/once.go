package delivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// sweepAfter is when to look for a duplicate after posting in doubt, in multiples of the history lag.
var sweepAfter = []time.Duration{1, 2, 4, 12, 60}

// errRaced means that an attempt that Temporal gave up on is still at work.
var errRaced = errors.New("another attempt is posting this message")

// slot is one of an entry's three messages. Its value ends the message's key.
type slot string

const (
	mainPost slot = ""
	alert    slot = "-alert"
	allClear slot = "-clear"
)

func (s slot) in(e *outbox.Entry) *outbox.Post {
	switch s {
	case alert:
		return &e.Alert
	case allClear:
		return &e.AllClear
	default:
		return &e.Post
	}
}

func (r *round) letter(s slot) letter {
	e := &r.entry
	l := letter{id: e.ID, key: projection.ShortID(e.ID) + string(s), channel: e.Channel, content: e.Draft.Post}
	if s != mainPost {
		l.thread, l.broadcast, l.content = e.Post.TS, s == alert, e.Draft.Reply
	} else if e.Post.TS == "" && e.Post.Doubt == nil && e.Replaced == "" {
		// Until something may have been posted, a corrected setting takes effect.
		l.channel = r.settings.Channel(e.Cluster)
	}
	return l
}

// postOnce posts a message that may have been posted before. Slack has no
// idempotency key, so the doubt is stored first and resolved by a search.
func (r *round) postOnce(ctx context.Context, s slot) error {
	l, earlier := r.letter(s), s.in(&r.entry).Doubt
	if earlier != nil {
		if found, err := r.resolve(ctx, s, l, earlier); found || err != nil {
			return err
		}
	}
	revision, alarm := r.entry.Desired, r.entry.Draft.Alarm
	if s != mainPost && (l.content.Text == "" || (s == alert) != (alarm == message.Raised)) {
		// The reply never arrived, and events have overtaken it.
		return r.record(ctx, func(e *outbox.Entry) { s.in(e).Doubt = nil })
	}
	now := r.store.Now()
	doubt := *cmp.Or(earlier, &outbox.Doubt{First: now, Revision: revision, Alarm: alarm})
	doubt.Attempts, doubt.Visible = doubt.Attempts+1, now.Add(callTimeout+r.settings.SlackHistoryLag.Get())
	raced := false
	err := r.record(ctx, func(e *outbox.Entry) {
		post := s.in(e)
		if raced = post.TS != "" || cmp.Or(post.Doubt, &outbox.Doubt{}).Attempts != doubt.Attempts-1; !raced {
			post.Doubt, e.Channel = &doubt, l.channel
		}
	})
	if err != nil {
		return err
	}
	if raced {
		return errRaced
	}

	channel, ts, err := r.postMessage(ctx, l)
	if err == nil {
		return r.posted(ctx, s, cmp.Or(channel, l.channel), ts, revision, alarm)
	}
	left := earlier
	if _, unsure := failed(err, Ambiguous); unsure {
		doubt.Visible, left = r.store.Now().Add(r.settings.SlackHistoryLag.Get()), &doubt
	}
	return errors.Join(err, r.record(ctx, func(e *outbox.Entry) { s.in(e).Doubt = left }))
}

// resolve looks for an earlier attempt. It returns false and no error only when a
// whole search, begun after the attempt would have shown, found nothing.
func (r *round) resolve(ctx context.Context, s slot, l letter, doubt *outbox.Doubt) (found bool, err error) {
	unseenFor := doubt.Visible.Sub(r.store.Now())
	copies, err := r.copiesOf(ctx, l, doubt.First)
	switch {
	case err != nil:
		return false, err
	case len(copies) > 0:
		return true, r.posted(ctx, s, l.channel, copies[0], doubt.Revision, doubt.Alarm)
	case unseenFor > 0:
		return false, notYet(min(unseenFor, max(r.settings.SlackHistoryLag.Get()/2, time.Second)))
	}
	return false, nil
}

func (r *round) copiesOf(ctx context.Context, l letter, since time.Time) ([]string, error) {
	copies, err := r.search(ctx, l, since)
	return slices.DeleteFunc(copies, func(ts string) bool { return ts == r.entry.Replaced }), err
}

// posted records a message that is known to be in the channel, and what it said.
func (r *round) posted(ctx context.Context, s slot, channel, ts string, revision int, alarm message.Alarm) error {
	now, first := r.store.Now(), s == mainPost && r.entry.PostedAt.IsZero()
	if first && r.entry.IsEpisode() {
		r.metrics.FirstPost.Observe(now.Sub(r.entry.Since).Seconds())
	}
	r.log.Info("message posted", "episode", r.entry.ID, "key", r.letter(s).key, "revision", revision, "channel", channel, "ts", ts)
	return r.record(ctx, func(e *outbox.Entry) {
		post := s.in(e)
		doubt := cmp.Or(post.Doubt, &outbox.Doubt{})
		*post = outbox.Post{TS: ts}
		if doubt.Attempts > 1 {
			post.SweepFrom = doubt.First
			for _, lags := range sweepAfter {
				post.Sweeps = append(post.Sweeps, now.Add(lags*r.settings.SlackHistoryLag.Get()))
			}
		}
		e.Channel, e.Trouble, e.Told = channel, "", alarm
		if s == mainPost {
			e.Delivered = revision
		}
		if first {
			e.PostedAt = now.UTC()
		}
	})
}

// sweep removes a duplicate that history showed too late to prevent.
func (r *round) sweep(ctx context.Context) error {
	soonest := projection.Forever
	for _, s := range []slot{mainPost, alert, allClear} {
		if post := s.in(&r.entry); len(post.Sweeps) > 0 && !post.Sweeps[0].After(r.store.Now()) {
			if err := r.removeDuplicates(ctx, s, *post); err != nil {
				return err
			}
		}
		if post := s.in(&r.entry); len(post.Sweeps) > 0 {
			soonest = projection.Earliest(soonest, post.Sweeps[0])
		}
	}
	// A message that is behind for no stated reason needs its next round at once.
	if soonest.Equal(projection.Forever) || r.entry.Behind() {
		return nil
	}
	return notYet(soonest.Sub(r.store.Now()))
}

func (r *round) removeDuplicates(ctx context.Context, s slot, post outbox.Post) error {
	l, began := r.letter(s), r.store.Now()
	copies, err := r.copiesOf(ctx, l, post.SweepFrom)
	if _, gone := failed(err, Uneditable); err != nil && !gone {
		return err
	}
	for _, ts := range slices.DeleteFunc(copies, func(ts string) bool { return ts == post.TS }) {
		if err := r.deleteMessage(ctx, l.channel, ts); err != nil {
			return err
		}
		r.log.Warn("duplicate message removed", "episode", r.entry.ID, "ts", ts)
	}
	return r.record(ctx, func(e *outbox.Entry) {
		s.in(e).Sweeps = slices.DeleteFunc(s.in(e).Sweeps, func(due time.Time) bool { return !due.After(began) })
	})
}
