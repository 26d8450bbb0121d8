package outbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/alarm"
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

func TestWhichReplyIsDue(t *testing.T) {
	const none, raised, recovered = alarm.None, alarm.Raised, alarm.Recovered
	for name, c := range map[string]struct {
		told, now       alarm.State
		alerted, closed string
		want            alarm.Reply
		why             alarm.Reason
	}{
		"harmless":                        {told: none, now: none, why: alarm.NothingNew},
		"severe after the post":           {told: none, now: raised, want: alarm.Alert, why: alarm.ServiceNotBack},
		"severe in the post":              {told: raised, now: raised, why: alarm.NothingNew},
		"recovered":                       {told: raised, now: recovered, want: alarm.AllClear, why: alarm.ServicesBack},
		"recovered before anyone heard":   {told: none, now: recovered, want: alarm.AllClear, why: alarm.ServicesBack},
		"recovered in the post":           {told: recovered, now: recovered, why: alarm.NothingNew},
		"a false alarm":                   {told: raised, now: none, alerted: "2.0", want: alarm.AllClear, why: alarm.FalseAlarm},
		"down after a post that was calm": {told: recovered, now: raised, want: alarm.Alert, why: alarm.ServiceNotBack},
		"down again after both replies":   {told: recovered, now: raised, alerted: "2.0", closed: "3.0", why: alarm.AlreadyAllClear},
	} {
		e := outbox.Entry{
			Post: outbox.Post{TS: "1.0"}, Alert: outbox.Post{TS: c.alerted}, AllClear: outbox.Post{TS: c.closed},
			NotifiedAlarm: c.told, Draft: outbox.Draft{Alarm: c.now, Reply: outbox.Content{Text: "reply"}},
		}
		reply, reason := e.NextReply()
		assert.Equal(t, c.want, reply, name)
		assert.Equal(t, c.why, reason, name)
	}
}
