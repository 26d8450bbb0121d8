package workflows_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

const (
	alertText    = `^<!subteam\^S0SHOP> Needs attention.*overdue`
	allClearText = `^<!subteam\^S0SHOP> Recovered`
)

// playAlarm raises the alarm 40 s after the post, and ends it at 3 minutes.
func (s *stage) playAlarm() {
	s.at(40*second, s.becomeOverdue)
	s.at(3*minute, s.recoverAfter(45*second))
	s.play()
}

func TestAnAlarmAndItsEndAreEachRepliedOnce(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Script(post, slackstandin.Fault{}, cut, slackstandin.Cut(), slackstandin.StoreThenError("fatal_error"))
		s.playAlarm()
		replies := s.requireOneTrueMessage().Replies
		require.Len(s, replies, 2)
		assert.Regexp(s, alertText, replies[0].Text)
		assert.Regexp(s, allClearText, replies[1].Text)
		assert.Equal(s, []bool{true, false}, []bool{replies[0].Broadcast, replies[1].Broadcast})
	})
}

func TestAThrottledEditNeverHoldsUpAReply(t *testing.T) {
	t.Parallel()
	for name, throttle := range map[string]func(*stage){
		"429": func(s *stage) { s.slack.Script(update, slackstandin.RateLimited(10*minute)) },
		"budget": func(s *stage) {
			require.NoError(s, s.activities.Store.UpdatePace(s.Context(), func(p *outbox.Pace) { p.Updates = start.Add(10 * minute) }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				throttle(s)
				s.playAlarm()
				s.requireOneTrueMessage()
				assert.Equal(s, []time.Duration{0, 40 * second, 3 * minute}, s.callTimes(post))
				assert.Equal(s, 1, s.applied(update))
			})
		})
	}
}

func TestAFailingEditHoldsUpAReplyForASecond(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.slack.Break(update, slackstandin.Error("no_permission"))
	s.at(10*minute, s.slack.Mend)
	s.playAlarm()
	s.requireOneTrueMessage()
	assert.Equal(t, []time.Duration{0, 41 * second, 3*minute + second}, s.callTimes(post))
}

func TestAReplyThatOnlyTheThreadRefusesGoesOutTopLevel(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"restricted_action_thread_locked", "restricted_action_non_threadable_channel", "cannot_reply_to_message"} {
		t.Run(code, func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				s.slack.SetThreadRefusal(code)
				// The answer to the top-level alert is lost too.
				s.slack.Script(post, slackstandin.Fault{}, slackstandin.Fault{}, cut)
				s.playAlarm()
				messages := s.ours()
				require.Len(s, messages, 3)
				assert.Regexp(s, alertText, messages[1].Text)
				assert.Regexp(s, allClearText, messages[2].Text)
				assert.Equal(s, messages[0].TS, s.entry().Post.TS)
				assert.Equal(s, outbox.Delivered, s.entry().Status().State)
			})
		})
	}
}

func TestALostAlertThatIsNoLongerTrueIsNotSentAgain(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Script(post, slackstandin.Fault{}, slackstandin.Cut())
		s.slack.Break(readHistory, slackstandin.Status(503))
		s.at(4*minute, s.slack.Mend)
		s.playAlarm()
		replies := s.requireOneTrueMessage().Replies
		require.Len(s, replies, 1)
		assert.Regexp(s, allClearText, replies[0].Text)
		if !s.v1 {
			timeline := strings.Join(s.timeline, "\n")
			assert.Equal(s, 1, strings.Count(timeline, "needs attention"))
			assert.Contains(s, timeline, "Drop the reply")
		}
	})
}

func TestAnAdoptedPostThatCarriedTheAlarmNeedsNoAlert(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Script(post, slackstandin.Status(503), cut)
		s.at(5*second, s.becomeOverdue)
		s.play()
		message := s.requireOneTrueMessage()
		assert.Contains(s, message.Plain(), "S0SHOP")
		assert.Empty(s, message.Replies)
	})
}

func TestABlockedReplyStaysBlockedWhenAnEditGetsThrough(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.at(5*second, func() { s.slack.Break(post, slackstandin.Error("restricted_action")) })
	s.at(2*minute, s.addLatePod)
	s.at(2*minute+5*second, func() {
		assert.Equal(t, s.entry().Desired, s.entry().Delivered)
		assert.Equal(t, outbox.Blocked, s.entry().Status().State)
		s.slack.Mend()
	})
	s.playAlarm()
	s.requireOneTrueMessage()
}

func TestAReplacementThatCarriesTheAlarmNeedsNoAlert(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.at(5*second, func() { s.slack.DeleteMessage(slackstandin.Channel, s.ours()[0].TS) })
		s.at(minute, func() { assert.Contains(s, s.ours()[0].Plain(), "S0SHOP") })
		s.playAlarm()
		replies := s.requireOneTrueMessage().Replies
		require.Len(s, replies, 1)
		assert.Regexp(s, allClearText, replies[0].Text)
	})
}
