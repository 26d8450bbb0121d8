package message

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// Silence words the notice that a cluster's feed has stopped. resumed is zero while it lasts.
func (r Renderer) Silence(cluster fact.Cluster, since, resumed time.Time) outbox.Draft {
	say := phrasebookFor(r.Language)
	word := func(m markup) outbox.Content {
		name := mrkdwn{}.text(cluster.Name)
		if resumed.IsZero() {
			return notice("⚠️", fmt.Sprintf(say.silent, name, m.dateTime(since)), say.silentAdvice)
		}
		return notice("🟢", fmt.Sprintf(say.resumed, name, m.dateTime(since), say.span(resumed.Sub(since))))
	}
	post := word(plain{})
	post.Blocks = word(mrkdwn{}).Blocks
	return outbox.Draft{Post: post}
}

// notice is a message of a bold first line and a few more.
func notice(icon, headline string, lines ...string) outbox.Content {
	c := content{Text: headline, Minimal: headline}
	c.add(false, "\n", slices.Concat([]string{icon + " " + mrkdwn{}.bold(headline)}, lines)...)
	return outbox.Content(c)
}
