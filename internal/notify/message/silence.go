package message

import (
	"fmt"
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
			return notice("⚠️", fmt.Sprintf(say.silent, name, m.dateTime(since)), "", say.silentAdvice)
		}
		return notice("🟢", fmt.Sprintf(say.resumed, name, m.dateTime(since), say.span(resumed.Sub(since))), "")
	}
	post := word(plain{})
	post.Blocks = word(mrkdwn{}).Blocks
	return outbox.Draft{Post: post}
}
