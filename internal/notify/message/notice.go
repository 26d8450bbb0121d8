package message

import (
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/notify/outbox"
)

func mentions(groups []string) string {
	tokens := make([]string, len(groups))
	for i, group := range groups {
		switch group[0] {
		case 'S':
			tokens[i] = "<!subteam^" + group + ">"
		case 'U', 'W':
			tokens[i] = "<@" + group + ">"
		default:
			tokens[i] = "<!" + group + ">"
		}
	}
	return strings.Join(tokens, " ")
}

// notice is a message of a bold first line and a few more.
func notice(icon, headline, mentions string, lines ...string) outbox.Content {
	c := content{Text: strings.TrimSpace(mentions + " " + headline)}
	c.Minimal = c.Text
	c.add(false, "\n", slices.Concat([]string{strings.TrimSpace(icon + " " + mrkdwn{}.bold(headline) + " " + mentions)}, lines)...)
	return outbox.Content(c)
}
