package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

const (
	// callTimeout bounds how long after its start a request can still land.
	callTimeout = 10 * time.Second
	// EventType marks our messages in their metadata.
	EventType = "nodefall_episode"
	// searchLead allows for Slack's clock being behind ours.
	searchLead = 5 * time.Minute
	pageSize   = 200
)

// NewClient returns a Slack client with a timeout and no retries: the library's own could post twice.
func NewClient(settings *config.Settings) *slack.Client {
	return slack.New(string(settings.SlackToken), slack.OptionAPIURL(settings.SlackAPIURL), slack.OptionHTTPClient(&http.Client{Timeout: callTimeout}))
}

// letter is one message and the marks that let us find it again.
type letter struct {
	id, key string
	channel string
	// thread is the parent's ts, for a reply.
	thread string
	// broadcast shows a reply in the channel too, where it notifies more than the thread's followers.
	broadcast bool
	content   message.Content
}

// tag ends the text, so that the message can be found even without its metadata.
func (l letter) tag() string { return " [" + l.key + "]" }

func (l letter) metadata() slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{EventType: EventType, EventPayload: map[string]any{"id": l.id, "key": l.key}})
}

// send tries the whole message and, if Slack refuses its content, the minimal one.
func (l letter) send(call func(...slack.MsgOption) error) error {
	blocks := make([]slack.Block, len(l.content.Blocks))
	for i, block := range l.content.Blocks {
		// Verbatim keeps a bare @here in a name from becoming a mention.
		text := &slack.TextBlockObject{Type: slack.MarkdownType, Text: block.Text, Verbatim: true}
		if blocks[i] = slack.NewSectionBlock(text, nil, nil); block.Small {
			blocks[i] = slack.NewContextBlock("", text)
		}
	}
	err := call(slack.MsgOptionParse(false), slack.MsgOptionText(l.content.Text+l.tag(), false), slack.MsgOptionBlocks(blocks...), l.metadata())
	refusal, refused := failed(err, Refused)
	if !refused {
		return err
	}
	minimal := []slack.MsgOption{slack.MsgOptionParse(false), slack.MsgOptionText(l.content.Minimal+l.tag(), false)}
	if !strings.Contains(refusal.Code, "metadata") {
		minimal = append(minimal, l.metadata())
	}
	return call(minimal...)
}

// notYet is the wait before a step can be taken. It is no failure.
type notYet time.Duration

func (notYet) Error() string { return "not yet" }

// call makes one request, unless Slack has told any worker to leave the method alone.
func (c *Courier) call(ctx context.Context, method string, request func() error) error {
	pace, err := c.store.Pace(ctx)
	if err != nil {
		return errors.Join(err, &Failure{Method: method, Code: "store_unavailable", Class: NotSent})
	}
	if wait := pace.Paused[method].Sub(c.store.Now()); wait > 0 {
		return notYet(wait)
	}
	c.metrics.SlackCalls.WithLabelValues(method).Inc()
	if err = request(); err == nil {
		return nil
	}
	failure := Classify(method, err)
	c.metrics.SlackErrors.WithLabelValues(method, failure.Code).Inc()
	if failure.RetryAfter > 0 {
		until := c.store.Now().Add(failure.RetryAfter)
		return errors.Join(failure, c.store.UpdatePace(ctx, func(p *outbox.Pace) { p.Pause(method, until) }))
	}
	return failure
}

// postMessage returns the channel's ID and the new message's ts.
func (c *Courier) postMessage(ctx context.Context, l letter) (channel, ts string, err error) {
	err = l.send(func(options ...slack.MsgOption) error {
		options = append(options, slack.MsgOptionDisableLinkUnfurl())
		if l.thread != "" {
			options = append(options, slack.MsgOptionTS(l.thread))
		}
		if l.broadcast {
			options = append(options, slack.MsgOptionBroadcast())
		}
		return c.call(ctx, "chat.postMessage", func() (err error) {
			channel, ts, err = c.slack.PostMessageContext(ctx, l.channel, options...)
			return confirmed(ts, err)
		})
	})
	return channel, ts, err
}

func (c *Courier) updateMessage(ctx context.Context, l letter, ts string) error {
	return l.send(func(options ...slack.MsgOption) error {
		if err := c.spendUpdate(ctx); err != nil {
			return err
		}
		return c.call(ctx, "chat.update", func() error {
			_, echoed, _, err := c.slack.UpdateMessageContext(ctx, l.channel, ts, options...)
			return confirmed(echoed, err)
		})
	})
}

// confirmed catches a 200 with neither ok nor an error, which the client reports as success.
func confirmed(ts string, err error) error {
	if err == nil && ts == "" {
		return &Failure{Code: "empty_reply"}
	}
	return err
}

func (c *Courier) spendUpdate(ctx context.Context) error {
	var wait time.Duration
	err := c.store.UpdatePace(ctx, func(p *outbox.Pace) { wait = p.TakeUpdate(c.store.Now(), c.settings.SlackUpdatesPerMinute) })
	if err == nil && wait > 0 {
		return notYet(wait)
	}
	return err
}

func (c *Courier) deleteMessage(ctx context.Context, channel, ts string) error {
	err := c.call(ctx, "chat.delete", func() error {
		_, _, err := c.slack.DeleteMessageContext(ctx, channel, ts)
		return err
	})
	if failure, ok := errors.AsType[*Failure](err); ok && (failure.Class == Uneditable || failure.Code == "cant_delete_message") {
		return nil
	}
	return err
}

// search returns the ts of every copy of a letter posted since the given time,
// oldest first. It fails unless it has read every page.
func (c *Courier) search(ctx context.Context, l letter, since time.Time) ([]string, error) {
	var copies []string
	for cursor, more := "", true; more; more = cursor != "" {
		var page []slack.Message
		var err error
		if page, cursor, err = c.readPage(ctx, l, strconv.FormatInt(since.Add(-searchLead).Unix(), 10), cursor); err != nil {
			return nil, err
		}
		for _, m := range page {
			marked := m.Metadata.EventType == EventType && m.Metadata.EventPayload["key"] == l.key
			if (marked || m.BotID != "" && strings.HasSuffix(m.Text, l.tag())) && c.ownBot(ctx, m.BotID) {
				copies = append(copies, m.Timestamp)
			}
		}
	}
	slices.Sort(copies)
	return slices.Compact(copies), nil
}

func (c *Courier) readPage(ctx context.Context, l letter, oldest, cursor string) (page []slack.Message, next string, err error) {
	more := false
	if l.thread != "" {
		err = c.call(ctx, "conversations.replies", func() (err error) {
			page, more, next, err = c.slack.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{
				ChannelID: l.channel, Timestamp: l.thread, Cursor: cursor, Limit: pageSize, IncludeAllMetadata: true,
			})
			if err == nil && len(page) == 0 && cursor == "" {
				return &Failure{Code: "empty_reply"} // A thread holds at least its parent.
			}
			return err
		})
	} else {
		err = c.call(ctx, "conversations.history", func() error {
			reply, err := c.slack.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
				ChannelID: l.channel, Oldest: oldest, Cursor: cursor, Limit: pageSize, IncludeAllMetadata: true,
			})
			if err != nil {
				return err
			}
			if !reply.Ok {
				return &Failure{Code: "empty_reply"}
			}
			page, more, next = reply.Messages, reply.HasMore, reply.ResponseMetaData.NextCursor
			return nil
		})
	}
	if err == nil && (more && next == "" || next != "" && next == cursor) {
		err = fmt.Errorf("search: %w", &Failure{Method: "conversations.history", Code: "incomplete_history"})
	}
	return page, next, err
}

// ownBot tells our messages from those of another nodefall in the same channel.
// If Slack will not say who we are, adopting a message is safer than posting a second.
func (c *Courier) ownBot(ctx context.Context, botID string) bool {
	own := ""
	_ = c.call(ctx, "auth.test", func() error {
		identity, err := c.slack.AuthTestContext(ctx)
		if err == nil {
			own = identity.BotID
		}
		return err
	})
	return own == "" || botID == "" || botID == own
}
