package outbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/notify/outbox"
)

func TestNoMinuteHoldsMoreUpdatesThanTheBudget(t *testing.T) {
	for _, budget := range []int{2, 7, 50, 1000} {
		var pace outbox.Pace
		var taken []time.Time
		for now := time.Unix(0, 0); len(taken) < 3*budget; {
			wait := pace.TakeUpdate(now, budget)
			if now = now.Add(wait); wait == 0 {
				taken = append(taken, now)
			}
		}
		for i := budget; i < len(taken); i++ {
			assert.Greater(t, taken[i].Sub(taken[i-budget]), time.Minute, "budget %d", budget)
		}
	}
}

func TestTheRevisionRisesOnlyWithTheMessage(t *testing.T) {
	var e outbox.Entry
	for _, text := range []string{"a", "a", "b", "b", "a"} {
		e.Revise(outbox.Draft{Post: outbox.Content{Text: text}}, "")
	}
	assert.Equal(t, 3, e.Desired)
}

func TestAMessageThatIsOutIsNotWithheld(t *testing.T) {
	draft := outbox.Draft{Post: outbox.Content{Text: "harmless after all"}}
	unsent, sent := outbox.Entry{}, outbox.Entry{Post: outbox.Post{TS: "1.0"}}
	unsent.Revise(draft, outbox.Withheld)
	sent.Revise(draft, outbox.Withheld)
	assert.False(t, unsent.NeedsSending())
	assert.True(t, sent.NeedsSending())
}
