package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// historyPoll stays under the rate limit of conversations.history.
const historyPoll = 1500 * time.Millisecond

// trial takes one test message through what a real one goes through.
type trial struct {
	*workspace
	check
	patience time.Duration
	key      string
}

func (t trial) message(text string) []slack.MsgOption {
	block := slack.NewSectionBlock(&slack.TextBlockObject{Type: slack.MarkdownType, Text: text, Verbatim: true}, nil, nil)
	return []slack.MsgOption{
		slack.MsgOptionParse(false), slack.MsgOptionText(text+" ["+t.key+"]", false), slack.MsgOptionBlocks(block),
		slack.MsgOptionMetadata(slack.SlackMetadata{EventType: delivery.EventType, EventPayload: map[string]any{"id": "doctor/" + t.key, "key": t.key}}),
	}
}

func (t trial) run(ctx context.Context, channel string) Finding {
	lag := t.settings.SlackHistoryLag.Get()
	ctx, cancel := context.WithTimeout(ctx, lag+2*t.patience)
	defer cancel()
	t.key = "test-" + strings.ToLower(rand.Text()[:8])

	id, ts, err := t.client.PostMessageContext(ctx, channel, t.message("A test by `nodefall doctor`. No Node was lost.")...)
	if err = confirmed(ts, err); err != nil {
		return t.fault(t.check, "chat.postMessage", err)
	}
	id = cmp.Or(id, channel)
	read, err := t.readBack(ctx, id, ts, time.Now().Add(lag))
	if err != nil {
		return t.fault(t.check, "conversations.history", err)
	}
	if read == nil {
		return t.found(Failed, "the test message was not in history after %s, so a post in doubt could be sent twice", span(lag)).
			fix("Allow longer", "export NODEFALL_SLACK_HISTORY_LAG="+span(max(3*lag, 10*time.Second)).String())
	}
	_, ts, _, err = t.client.UpdateMessageContext(ctx, id, ts, t.message("A test by `nodefall doctor`: posted, read back and edited. No Node was lost.")...)
	if err = confirmed(ts, err); err != nil {
		return t.fault(t.check, "chat.update", err)
	}
	if read.Metadata.EventType != delivery.EventType || read.Metadata.EventPayload["key"] != t.key {
		return t.found(Warning, "Slack dropped the test message's metadata, so a post in doubt is found by its text alone").
			fix("Declare the event "+delivery.EventType+" in the app's manifest, and try again", service(t.settings, "doctor")+" --post")
	}
	return t.found(OK, "sent a test message, read it back by its metadata, and edited it")
}

// confirmed catches a 200 with neither ok nor an error, which the client reports as success.
func confirmed(ts string, err error) error {
	if err == nil && ts == "" {
		return errEmptyReply()
	}
	return err
}

// readBack returns the message as history shows it, or nil if it has not shown by the deadline.
func (t trial) readBack(ctx context.Context, channel, ts string, deadline time.Time) (*slack.Message, error) {
	for {
		left := time.Until(deadline)
		page, err := t.history(ctx, slack.GetConversationHistoryParameters{ChannelID: channel, Oldest: ts, Inclusive: true, IncludeAllMetadata: true})
		if i := slices.IndexFunc(page, func(m slack.Message) bool { return m.Timestamp == ts }); i >= 0 {
			return &page[i], nil
		}
		if err != nil || left <= 0 {
			return nil, err
		}
		select {
		case <-time.After(min(left, historyPoll)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
