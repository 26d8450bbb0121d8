// Package message words episodes, incidents and notices for Slack and for the terminal.
package message

import (
	"encoding/json"
	"slices"
	"strings"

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

// terminalText indents all that follows the first line.
func terminalText(c outbox.Content) string {
	paragraphs := make([]string, len(c.Blocks))
	for i, block := range c.Blocks {
		paragraphs[i] = block.Text
	}
	return strings.ReplaceAll(strings.Join(paragraphs, "\n"), "\n", "\n   ") + "\n"
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
