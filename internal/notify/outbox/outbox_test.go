package outbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/notify/message"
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
		e.Revise(message.Draft{Post: message.Content{Text: text}}, "")
	}
	assert.Equal(t, 3, e.Desired)
}

func TestAMessageThatIsOutIsNotWithheld(t *testing.T) {
	draft := message.Draft{Post: message.Content{Text: "harmless after all"}}
	unsent, sent := outbox.Entry{}, outbox.Entry{Post: outbox.Post{TS: "1.0"}}
	unsent.Revise(draft, outbox.Withheld)
	sent.Revise(draft, outbox.Withheld)
	assert.False(t, unsent.Behind())
	assert.True(t, sent.Behind())
}

func TestWhichReplyIsDue(t *testing.T) {
	const none, raised, recovered = message.NoAlarm, message.Raised, message.Recovered
	for name, c := range map[string]struct {
		told, now       message.Alarm
		alerted, closed string
		want            string
	}{
		"harmless":                        {told: none, now: none},
		"severe after the post":           {told: none, now: raised, want: "alert"},
		"severe in the post":              {told: raised, now: raised},
		"recovered":                       {told: raised, now: recovered, want: "all clear"},
		"recovered before anyone heard":   {told: none, now: recovered, want: "all clear"},
		"recovered in the post":           {told: recovered, now: recovered},
		"a false alarm":                   {told: raised, now: none, alerted: "2.0", want: "all clear"},
		"down after a post that was calm": {told: recovered, now: raised, want: "alert"},
		"down again after both replies":   {told: recovered, now: raised, alerted: "2.0", closed: "3.0"},
	} {
		e := outbox.Entry{
			Post: outbox.Post{TS: "1.0"}, Alert: outbox.Post{TS: c.alerted}, AllClear: outbox.Post{TS: c.closed},
			Told: c.told, Draft: message.Draft{Alarm: c.now, Reply: message.Content{Text: "reply"}},
		}
		assert.Equal(t, c.want, map[*outbox.Post]string{&e.Alert: "alert", &e.AllClear: "all clear"}[e.DueReply()], name)
	}
}
