// Package delivery holds the steps that bring Slack up to date with the outbox. A workflow
// puts them in order. Each step checks the stored record first, so it is safe to repeat.
package delivery

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/store"
)

// recordTimeout bounds a write to the record, which goes on when its activity is cancelled.
const recordTimeout = 5 * time.Second

// Options are the settings, and the clock, that delivery depends on.
type Options struct {
	// Channel gives the channel that is configured for a cluster now.
	Channel func(fact.Cluster) string
	Shadow  bool
	// HistoryLag is how long a post may take to show in history.
	HistoryLag       time.Duration
	UpdatesPerMinute int
	Now              func() time.Time
}

// Sender carries steps out.
type Sender struct {
	Options
	Store *store.Store
	Slack *slack.Client
	Log   *slog.Logger
	// FirstPost is told how many seconds after its first loss an episode was posted.
	FirstPost func(seconds float64)
}

// Outcome is how a step ended. A step that should simply be tried again returns an error instead.
type Outcome string

// The outcomes of a step.
const (
	Done         Outcome = "done"
	NotDue       Outcome = "not-due"       // the record has moved on since the step was planned
	Throttled    Outcome = "throttled"     // Slack asked every worker to wait
	OverBudget   Outcome = "over-budget"   // the shared budget of edits is spent
	Unconfirmed  Outcome = "unconfirmed"   // a post may or may not have arrived
	ThreadClosed Outcome = "thread-closed" // the reply can only go top-level
	PostAgain    Outcome = "post-again"    // the message is gone, or its channel is closed
	Found        Outcome = "found"
	NotFoundYet  Outcome = "not-found-yet" // history may still be hiding the post
	NotFound     Outcome = "not-found"

	// These two never leave the package.
	attemptBegun Outcome = "attempt-begun"
	tryAgain     Outcome = "try-again"
)

// Result is how a step ended, and what is left to do after it.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Code is Slack's, if a call failed.
	Code string `json:"code,omitempty"`
	// Wait is how long to leave it before the step can get further.
	Wait time.Duration `json:"wait,omitempty"`
	// Copies are what a search found, oldest first.
	Copies []slack.Copy `json:"copies,omitempty"`
	Plan   Plan         `json:"plan"`
}

// Result is the outcome, with the plan for the entry as it now stands.
func (s *Sender) Result(outcome Outcome, e *outbox.Entry) Result {
	return Result{Outcome: outcome, Plan: s.Plan(e)}
}

// Check reads what is left to do.
func (s *Sender) Check(ctx context.Context, id string) (Result, error) {
	entry, err := s.read(ctx, id)
	return s.Result(Done, entry), err
}

// postpone ends a step that has to wait before it calls Slack.
func (s *Sender) postpone(ctx context.Context, id string, outcome Outcome, wait time.Duration) (Result, error) {
	result, err := s.Check(ctx, id)
	result.Outcome, result.Wait = outcome, wait
	return result, err
}

func (s *Sender) read(ctx context.Context, id string) (*outbox.Entry, error) {
	entries, err := s.Store.Outbox(ctx, id)
	return new(entries[id]), err
}

// record changes the stored entry, and returns it. The change may run more than once.
func (s *Sender) record(ctx context.Context, id string, change func(*outbox.Entry)) (*outbox.Entry, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	entry, err := s.Store.UpdateOutbox(ctx, id, change)
	if err != nil {
		return &outbox.Entry{}, fmt.Errorf("record delivery: %w", err)
	}
	return &entry, nil
}

// pausedFor is how much longer Slack has told any worker to leave the methods alone.
func (s *Sender) pausedFor(ctx context.Context, methods ...slack.Method) (time.Duration, error) {
	pace, err := s.Store.Pace(ctx)
	var wait time.Duration
	for _, method := range methods {
		wait = max(wait, pace.PausedFor(string(method), s.Now()))
	}
	return wait, err
}

// outgoingMessage is the entry's message of one kind, at its newest revision.
// Posted messages are found by their keys, so the form of those must never change.
func outgoingMessage(e *outbox.Entry, kind outbox.MessageKind) slack.Message {
	m := slack.Message{ID: e.ID, Key: projection.ShortID(e.ID), EventType: slack.EpisodeEvent, Channel: e.Channel, Content: e.Draft.Post, Revision: e.Desired}
	if e.Incident != "" {
		m.ID, m.EventType = e.Incident, slack.IncidentEvent
	}
	if e.IsReport() {
		m.EventType = slack.ReportEvent
	}
	if reply := e.Reply(kind); kind != outbox.Main && reply != nil {
		m.Key += "-" + string(kind)
		m.Content = reply.Content
		if !reply.NeedsTopLevel() {
			m.Thread, m.Broadcast = e.Post.TS, reply.RaisesAlarm()
		}
	}
	return m
}
