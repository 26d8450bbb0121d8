package slack

import (
	"strconv"
	"strings"

	slackapi "github.com/slack-go/slack"

	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// EventType marks our messages in their metadata.
type EventType string

// The event types. The notice of a silence has an episode's.
const (
	EpisodeEvent  EventType = "nodefall_episode"
	IncidentEvent EventType = "nodefall_incident"
	ReportEvent   EventType = "nodefall_report"
)

// Message is a message on its way to Slack, with the marks that let us find it again.
type Message struct {
	// ID is the episode's, the incident's or the notice's. Key tells this message from every other.
	ID, Key   string
	EventType EventType
	Channel   string
	// Thread is the parent's ts, for a reply.
	Thread string
	// Broadcast shows a reply in the channel too, where it notifies more than the thread's followers.
	Broadcast bool
	Content   outbox.Content
	// Revision goes in the metadata, so that a search can tell what a copy said.
	Revision int

	withoutMetadata bool
}

// Minimal is the plain text to send in place of a message whose content Slack refused.
func (m Message) Minimal(refusal *Failure) Message {
	m.Content = outbox.Content{Text: m.Content.Minimal}
	m.withoutMetadata = strings.Contains(refusal.Code, "metadata")
	return m
}

// tag ends the text, so that the message can be found even without its metadata.
func (m Message) tag() string { return " [" + m.Key + "]" }

func (m Message) content() []slackapi.MsgOption {
	options := []slackapi.MsgOption{slackapi.MsgOptionParse(false), slackapi.MsgOptionText(m.Content.Text+m.tag(), false)}
	if layout := layout(m.Content); len(layout) > 0 {
		options = append(options, slackapi.MsgOptionBlocks(layout...))
	}
	if !m.withoutMetadata {
		payload := map[string]any{"id": m.ID, "key": m.Key, "revision": strconv.Itoa(m.Revision)}
		options = append(options, slackapi.MsgOptionMetadata(slackapi.SlackMetadata{EventType: string(m.EventType), EventPayload: payload}))
	}
	return options
}

func layout(content outbox.Content) []slackapi.Block {
	paragraphs := content.Blocks
	if len(content.Buttons) == 0 {
		return blocks(paragraphs)
	}
	if len(paragraphs) == 0 {
		paragraphs = []outbox.Block{{Text: content.Text}} // Any block hides the text.
	}
	return append(blocks(paragraphs), buttonRow(content.Buttons))
}

func blocks(paragraphs []outbox.Block) []slackapi.Block {
	blocks := make([]slackapi.Block, len(paragraphs))
	for i, paragraph := range paragraphs {
		// Verbatim keeps a bare @here in a name from becoming a mention.
		text := &slackapi.TextBlockObject{Type: slackapi.MarkdownType, Text: paragraph.Text, Verbatim: true}
		if paragraph.Small {
			blocks[i] = slackapi.NewContextBlock("", text)
		} else {
			blocks[i] = slackapi.NewSectionBlock(text, nil, nil)
		}
	}
	return blocks
}
