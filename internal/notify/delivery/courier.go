// Package delivery brings Slack up to date with the outbox: it posts each message
// once, and then edits it.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/slack-go/slack"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
)

// recordTimeout bounds the write that follows a call to Slack, which outlives a cancelled activity.
const recordTimeout = 5 * time.Second

// Courier delivers outbox entries.
type Courier struct {
	store    *store.Store
	slack    *slack.Client
	settings *config.Settings
	metrics  *metrics.Metrics
	log      *slog.Logger
}

// New returns a courier for the configured Slack.
func New(s *store.Store, settings *config.Settings, m *metrics.Metrics, log *slog.Logger) *Courier {
	return &Courier{store: s, slack: NewClient(settings), settings: settings, metrics: m, log: log}
}

// Progress is where a round of delivery left an entry.
type Progress struct {
	Delivered int `json:"delivered"`
	// Unfinished asks for another round, after Wait.
	Unfinished bool          `json:"unfinished,omitempty"`
	Wait       time.Duration `json:"wait,omitempty"`
}

// round is one pass over an entry.
type round struct {
	*Courier
	entry outbox.Entry
}

// Deliver does what can be done now for one entry. It is safe to call again after any error or crash.
func (c *Courier) Deliver(ctx context.Context, id string) (Progress, error) {
	entries, err := c.store.Outbox(ctx, id)
	if err != nil {
		return Progress{}, err
	}
	r := &round{Courier: c, entry: entries[id]}
	if c.settings.Shadow {
		return Progress{Delivered: r.entry.Delivered}, nil
	}
	// The steps do not hold each other up: an alarm must not wait for the edit budget.
	var wait time.Duration
	var failure error
	for _, step := range []func(context.Context) error{r.post, r.update, r.reply, r.sweep} {
		if !r.entry.Unfinished() {
			break
		}
		err := step(ctx)
		if later, ok := errors.AsType[notYet](err); ok {
			wait = min(cmp.Or(wait, time.Duration(later)), time.Duration(later))
		} else if failure == nil {
			failure = err
		}
	}
	if failure != nil {
		return Progress{}, errors.Join(failure, r.recordFailure(ctx, failure))
	}
	return Progress{Delivered: r.entry.Delivered, Unfinished: r.entry.Unfinished(), Wait: wait}, nil
}

// record changes the stored entry, and takes up any newer revision with it.
func (r *round) record(ctx context.Context, change func(*outbox.Entry)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	entry, err := r.store.UpdateOutbox(ctx, r.entry.ID, change)
	if err != nil {
		return fmt.Errorf("record delivery: %w", err)
	}
	r.entry = entry
	return nil
}

func (r *round) recordFailure(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		return nil
	}
	trouble := outbox.Retrying
	if failure.Class == NeedsFixing || failure.Class == Refused {
		trouble = outbox.Blocked
	}
	r.log.Warn("Slack call failed", "episode", r.entry.ID, "method", failure.Method, "code", failure.Code, "delivery", trouble)
	return r.record(ctx, func(e *outbox.Entry) { e.LastError, e.Trouble = failure.Code, trouble })
}

func (r *round) post(ctx context.Context) error {
	if r.entry.Post.TS != "" || !r.entry.Behind() {
		return nil
	}
	return r.postOnce(ctx, mainPost)
}

func (r *round) update(ctx context.Context) error {
	if r.entry.Post.TS == "" || r.entry.Delivered >= r.entry.Desired {
		return nil
	}
	revision := r.entry.Desired
	if err := r.updateMessage(ctx, r.letter(mainPost), r.entry.Post.TS); err != nil {
		return r.replaceIfGone(ctx, err)
	}
	r.log.Info("message updated", "episode", r.entry.ID, "revision", revision)
	return r.record(ctx, func(e *outbox.Entry) { e.Delivered, e.Trouble = max(e.Delivered, revision), "" })
}

func (r *round) reply(ctx context.Context) error {
	switch r.entry.DueReply() {
	case &r.entry.Alert:
		return r.replaceIfGone(ctx, r.postOnce(ctx, alert))
	case &r.entry.AllClear:
		return r.replaceIfGone(ctx, r.postOnce(ctx, allClear))
	}
	return nil
}

// replaceIfGone arranges one new post for a message that can no longer be changed.
// If that is deleted as well, somebody does not want it.
func (r *round) replaceIfGone(ctx context.Context, err error) error {
	failure, gone := failed(err, Uneditable)
	if !gone {
		return err
	}
	r.log.Warn("message can no longer be changed", "episode", r.entry.ID, "code", failure.Code)
	return r.record(ctx, func(e *outbox.Entry) {
		e.LastError, e.Removed = failure.Code, e.Replaced != ""
		e.Replaced, e.Post, e.Delivered = e.Post.TS, outbox.Post{}, 0
		// Replies belong to the old thread, where they can no longer be looked for.
		e.Alert, e.AllClear = outbox.Post{TS: e.Alert.TS}, outbox.Post{TS: e.AllClear.TS}
	})
}
