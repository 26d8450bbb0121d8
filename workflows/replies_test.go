package workflows_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// newAlarm is a world whose incident is posted at 10 s for shop. It then has pay's
// outage to reply about at 2 minutes, its end at 5, and shop's end at 8.
// The losses come before all that, so that only the incident posts from then on.
func newAlarm(t *testing.T) *world {
	w := newWorld(t, func(s *config.Settings) {
		s.Services = []config.Service{
			{Match: []string{"shop/*"}, For: new(timetext.Duration(5 * second))},
			{Match: []string{"pay/*"}, For: new(timetext.Duration(100 * second))},
		}
	})
	w.outage("shop/web", second, 8*minute)
	w.outage("pay/api", second, 5*minute)
	w.Pulses(10*second, 10*second)
	w.pulses(30*second, time.Hour)
	return w
}

// heard leaves the times and most of the wording out of notified.
func (w *world) heard() (news []string) {
	for _, post := range w.notified() {
		mentions, text, _ := strings.Cut(post, ": ")
		what := " out"
		if strings.Contains(text, " back") {
			what = " back"
		}
		for _, group := range strings.Fields(mentions)[1:] {
			news = append(news, group+what)
		}
	}
	return news
}

var wholeAlarm = []string{"S0SHOP out", "S0PAY out", "S0PAY back", "S0SHOP back"}

func TestEachNotificationIsSentOnceThroughLostAnswers(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.at(5*second, func() { w.slack.Script(post, cut, cut, slackstandin.Cut(), slackstandin.StoreThenError("fatal_error")) })
	w.playUntil(time.Hour)
	assert.Equal(t, wholeAlarm, w.heard())
	replies := w.incidentMessage().Replies
	assert.Equal(t, []bool{true, false, false}, []bool{replies[0].Broadcast, replies[1].Broadcast, replies[2].Broadcast})
}

func TestAThrottledEditNeverHoldsUpAReply(t *testing.T) {
	t.Parallel()
	for name, throttle := range map[string]func(*world){
		"429": func(w *world) { w.slack.Script(update, slackstandin.RateLimited(20*minute)) },
		"budget": func(w *world) {
			require.NoError(w, w.activities.Store.UpdatePace(w.Context(), func(p *outbox.Pace) { p.Updates = start.Add(20 * minute) }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newAlarm(t)
			throttle(w)
			w.playUntil(time.Hour)
			w.incidentMessage()
			assert.Equal(t, []time.Duration{second, 10 * second, 2 * minute, 5 * minute, 8 * minute}, w.callTimes(post))
		})
	}
}

func TestAFailingEditHoldsUpAReplyForASecond(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.slack.Break(update, slackstandin.Error("no_permission"))
	w.at(10*minute, w.slack.Mend)
	w.playUntil(time.Hour)
	w.incidentMessage()
	assert.Equal(t, []time.Duration{2*minute + second, 5*minute + second, 8*minute + second}, w.callTimes(post)[2:])
}

func TestAReplyThatOnlyTheThreadRefusesGoesOutTopLevel(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"restricted_action_thread_locked", "restricted_action_non_threadable_channel", "cannot_reply_to_message"} {
		t.Run(code, func(t *testing.T) {
			w := newAlarm(t)
			w.slack.SetThreadRefusal(code)
			// The answer to the first top-level reply is lost too.
			w.at(minute, func() { w.slack.Script(post, slackstandin.Fault{}, cut) })
			w.playUntil(time.Hour)
			assert.Equal(t, wholeAlarm, w.heard())
			assert.Len(t, w.messagesOf(slack.IncidentEvent), 4)
			assert.Equal(t, outbox.Delivered, w.incidentEntry().Status().State)
		})
	}
}

func TestALostReplyThatIsNoLongerTrueIsNotSentAgain(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.at(minute, func() {
		w.slack.Script(post, slackstandin.Cut())
		w.slack.Break(readHistory, slackstandin.Status(503))
	})
	w.at(6*minute, w.slack.Mend)
	w.playUntil(time.Hour)
	assert.Equal(t, []string{"S0SHOP out", "S0SHOP back"}, w.heard())
	assert.Contains(t, w.timeline, "Drop the reply, which was not found and is out of date")
}

func TestAReplyThatArrivedUnconfirmedStillGetsItsAllClear(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.at(minute, func() {
		w.slack.Script(post, cut)
		w.slack.Break(readHistory, slackstandin.Status(503))
	})
	w.at(6*minute, w.slack.Mend)
	w.playUntil(time.Hour)
	assert.Equal(t, wholeAlarm, w.heard())
}

func TestAPostThatSlackRefusedMentionsThoseWhoAreOutWhenItGetsThrough(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.at(5*second, func() { w.slack.Break(post, slackstandin.Error("not_in_channel")) })
	w.at(5*minute+second, w.slack.Mend)
	w.playUntil(time.Hour)
	assert.Equal(t, []string{"S0SHOP out", "S0SHOP back"}, w.heard())
}

func TestABlockedReplyStaysBlockedWhenAnEditGetsThrough(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.at(minute, func() { w.slack.Break(post, slackstandin.Error("restricted_action")) })
	w.at(3*minute, func() {
		assert.Equal(t, w.incidentEntry().Desired, w.incidentEntry().Delivered)
		assert.Equal(t, outbox.Blocked, w.incidentEntry().Status().State)
		w.slack.Mend()
	})
	w.playUntil(time.Hour)
	assert.Equal(t, wholeAlarm, w.heard())
}

func TestAReplacementCarriesTheNotificationThatWasDue(t *testing.T) {
	t.Parallel()
	w := newAlarm(t)
	w.at(110*second, func() { w.slack.DeleteMessage(slackstandin.Channel, w.incidentMessage().TS) })
	w.playUntil(time.Hour)
	w.incidentMessage()
	assert.Equal(t, wholeAlarm, w.heard())
}

func TestAnyMixOfFaultsNotifiesEachGroupAtMostOnce(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			w, random := newAlarm(t), rand.New(rand.NewPCG(seed, 3))
			w.scriptRandomFaults(random)
			w.slack.SetHistoryLag(time.Duration(random.Int64N(int64(9 * second))))
			w.loseEveryNthResult(5 + random.Int64N(20))
			w.playUntil(time.Hour)

			assert.Contains(t, w.incidentMessage().Text, "are back")
			for _, group := range []string{"S0SHOP", "S0PAY"} {
				var alarms, allClears int
				for _, post := range w.notified() {
					mentions, text, _ := strings.Cut(post, ": ")
					switch isReply := !strings.HasPrefix(text, "prod:") || alarms > 0; {
					case !strings.Contains(mentions, group):
					case isReply && strings.Contains(text, " back"):
						allClears++
					default:
						alarms++
					}
				}
				assert.LessOrEqual(t, alarms, 1, w.notified())
				assert.Equal(t, alarms, allClears, w.notified())
			}
		})
	}
}
