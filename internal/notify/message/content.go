// Package message words an episode for Slack and for the terminal.
package message

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/notify/outbox"
)

const (
	// maxBlockBytes is under Slack's 3,000 characters for one text.
	maxBlockBytes = 2900
	// maxContentBytes leaves room for Block Kit's framing under the total, near
	// 11,000 characters, at which Slack has been seen to refuse a message.
	maxContentBytes = 7000
)

// content builds one Slack message, in mrkdwn.
type content outbox.Content

// add appends parts as one block or, if they are too long for one, as several.
func (c *content) add(small bool, separator string, parts ...string) {
	open := false
	for _, part := range parts {
		switch last := len(c.Blocks) - 1; {
		case part == "":
		case open && len(c.Blocks[last].Text)+len(separator)+len(part) <= maxBlockBytes:
			c.Blocks[last].Text += separator + part
		default:
			c.Blocks = append(c.Blocks, outbox.Block{Text: part, Small: small})
			open = true
		}
	}
}

func fits(c outbox.Content) bool {
	encoded, err := json.Marshal(c.Blocks)
	for _, block := range c.Blocks {
		if len(block.Text) > maxBlockBytes {
			return false
		}
	}
	return err == nil && len(encoded) <= maxContentBytes && len(c.Minimal) <= maxBlockBytes
}

// markup is how text is styled. Every string from a cluster goes through text or code.
type markup interface {
	text(s string) string
	code(s string) string
	bold(marked string) string
	link(url, label string) string
	// dateTime and clock show an instant with and without its date.
	dateTime(t time.Time) string
	clock(t time.Time) string
}

type mrkdwn struct{}

var (
	escapeText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "*", "∗", "~", "∼")
	escapeURL  = strings.NewReplacer("&", "&amp;", "<", "%3C", ">", "%3E", "|", "%7C", " ", "%20")
	escapeCode = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")
)

func (mrkdwn) text(s string) string          { return escapeText.Replace(s) }
func (mrkdwn) code(s string) string          { return "`" + escapeCode.Replace(s) + "`" }
func (mrkdwn) bold(marked string) string     { return "*" + marked + "*" }
func (mrkdwn) link(url, label string) string { return "<" + escapeURL.Replace(url) + "|" + label + ">" }

// Slack shows these in each reader's own time zone.
func (mrkdwn) dateTime(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{date_short} {time_secs}|%s>", t.Unix(), plain{}.dateTime(t))
}

func (mrkdwn) clock(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{time_secs}|%s>", t.Unix(), plain{}.clock(t))
}

type plain struct{}

func (plain) text(s string) string        { return s }
func (plain) code(s string) string        { return s }
func (plain) bold(marked string) string   { return marked }
func (plain) link(_, label string) string { return label }
func (plain) dateTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }
func (plain) clock(t time.Time) string    { return t.UTC().Format("15:04:05 MST") }
