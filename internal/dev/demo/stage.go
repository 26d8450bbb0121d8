package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/store"
)

// actTimeout is how long one act may take to reach Slack before the demo gives up.
const actTimeout = time.Minute

// Scenario is a built-in incident.
type Scenario func(context.Context, *stage) error

// Scenarios holds the built-in incidents by name.
var Scenarios = map[string]Scenario{
	"preemption": preemption,
	"karpenter":  consolidation,
}

// stage is what a scenario plays on.
type stage struct {
	*Stack
	store *store.Store

	mu  sync.Mutex
	out io.Writer
}

// Play runs a scenario, and prints the message each time that Slack gets it.
func (s *Stack) Play(ctx context.Context, scenario Scenario, out io.Writer) error {
	db, err := store.Open(ctx, s.Settings.StoreOptions())
	if err != nil {
		return err
	}
	defer db.Close()
	st := &stage{Stack: s, store: db, out: out}
	s.Slack.OnChange(st.show)
	if err := scenario(ctx, st); err != nil {
		return err
	}
	messages := s.Slack.Messages(slackstandin.Channel)
	st.narrate("Done. Messages in the channel: %d. Edits: %d.", len(messages), len(s.Slack.CallsTo("chat.update")))
	return nil
}

func (s *stage) narrate(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(s.out, "» "+format+"\n\n", args...)
}

func (s *stage) show(m slackstandin.Message) {
	title := fmt.Sprintf("revision %d, the same message edited", m.Edits+1)
	if m.ThreadTS != "" {
		title = "a reply in its thread"
	} else if m.Edits == 0 {
		title = "revision 1, posted"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(s.out, "┌ Slack: %s\n│ %s\n└\n\n", title, strings.ReplaceAll(strings.TrimSpace(m.Plain()), "\n", "\n│ "))
}

// await returns once the incident's episode meets the condition and Slack shows that.
func (s *stage) await(ctx context.Context, condition func(episode.Episode) bool) error {
	_, err := backoff.Retry(ctx, func() (done struct{}, err error) {
		episodes, err := s.store.Episodes(ctx, time.Time{})
		if err != nil || len(episodes) == 0 || !condition(episodes[0]) {
			return done, errors.Join(err, errors.New("the episode did not reach the expected state"))
		}
		e := episodes[0]
		entries, err := s.store.Outbox(ctx, e.ID)
		entry := entries[e.ID]
		want := s.Settings.Renderer().Draft(e, message.Related{})
		if err != nil || entry.NeedsSending() || !reflect.DeepEqual(entry.Draft.Post, want.Post) {
			return done, errors.Join(err, errors.New("the message was not delivered"))
		}
		return done, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(actTimeout))
	return err
}
