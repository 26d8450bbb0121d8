package doctor

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// historyPoll stays under the rate limit of conversations.history.
const historyPoll = 1500 * time.Millisecond

// trial takes one test message through what a real one goes through.
type trial struct {
	*workspace
	check
	patience time.Duration
}

func (t trial) run(ctx context.Context, channel string) Finding {
	lag := t.settings.SlackHistoryLag.Get()
	ctx, cancel := context.WithTimeout(ctx, lag+2*t.patience)
	defer cancel()
	key := "test-" + strings.ToLower(rand.Text()[:8])
	m := slack.Message{ID: "doctor/" + key, Key: key, EventType: slack.EpisodeEvent, Channel: channel, Content: paragraph("A test by `nodefall doctor`. No Node was lost.")}

	began := time.Now()
	channel, ts, err := t.client.Post(ctx, m)
	if err != nil {
		return t.fault(t.check, err)
	}
	m.Channel = channel
	copies, err := t.readBack(ctx, m, began, time.Now().Add(lag))
	if err != nil {
		return t.fault(t.check, err)
	}
	if len(copies) == 0 {
		return t.found(Failed, "the test message was not in history after %s, so an unconfirmed post could be sent twice", span(lag)).
			fix("Allow longer", "export NODEFALL_SLACK_HISTORY_LAG="+span(max(3*lag, 10*time.Second)).String())
	}
	m.Content = paragraph("A test by `nodefall doctor`: posted, read back and edited. No Node was lost.")
	if err := t.client.Update(ctx, ts, m); err != nil {
		return t.fault(t.check, err)
	}
	if !copies[0].HasMetadata {
		return t.found(Warning, "Slack dropped the test message's metadata, so an unconfirmed post is found by its text alone").
			fix("Declare the event "+string(slack.EpisodeEvent)+" in the app's manifest, and try again", service(t.settings, "doctor")+" --post")
	}
	return t.found(OK, "sent a test message, read it back by its metadata, and edited it")
}

func paragraph(text string) outbox.Content {
	return outbox.Content{Text: text, Blocks: []outbox.Block{{Text: text}}}
}

// readBack searches as delivery does, until the message shows or the deadline has passed.
func (t trial) readBack(ctx context.Context, m slack.Message, since, deadline time.Time) ([]slack.Copy, error) {
	for {
		left := time.Until(deadline)
		copies, err := t.client.FindCopies(ctx, m, since)
		if len(copies) > 0 || err != nil || left <= 0 {
			return copies, err
		}
		select {
		case <-time.After(min(left, historyPoll)):
		case <-ctx.Done(): // The next call fails at once.
		}
	}
}
