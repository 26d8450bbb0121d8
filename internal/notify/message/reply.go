package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// reply words the thread reply that suits the alarm now. Whether it is sent
// depends on what people have already been told.
func (w writer) reply(decision alarm.Decision) outbox.Content {
	switch decision.Reason {
	case alarm.ServiceNotBack:
		return w.replyAbout(decision, "🔴", w.say.alert)
	case alarm.ServicesBack:
		return w.replyAbout(decision, "🟢", w.say.allClear)
	case alarm.NoServiceHurt:
		return notice("🟢", w.say.falseAlarm, "")
	default:
		return outbox.Content{} // Counts that may be short neither raise an alarm nor end one.
	}
}

func (w writer) replyAbout(decision alarm.Decision, icon, title string) outbox.Content {
	rows := decision.Services
	var others []string
	shown := min(len(rows), w.workloads+1)
	for _, row := range rows[1:shown] {
		others = append(others, "• "+w.sentence(row, w.code))
	}
	if left := len(rows) - shown; left > 0 {
		others = append(others, "• "+fmt.Sprintf(w.say.and, w.say.moreWorkloads(left)))
	}
	headline := title + " · " + w.text(w.clip(w.episode.Cluster)) + ": " + w.sentence(rows[0], w.text)
	return notice(icon, headline, mentions(decision.Groups), others...)
}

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
