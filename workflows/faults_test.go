package workflows_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// These tests follow the table of faults in docs/delivery.md.

var cut = slackstandin.StoreThenCut()

func TestAnUnconfirmedPostOrEditEndsInOneTrueMessage(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*slackstandin.Server){
		"stored, then cut":          func(s *slackstandin.Server) { s.Script(post, cut) },
		"stored, then fatal_error":  func(s *slackstandin.Server) { s.Script(post, slackstandin.StoreThenError("fatal_error")) },
		"stored, then a novel code": func(s *slackstandin.Server) { s.Script(post, slackstandin.StoreThenError("never_seen_before")) },
		"stored, then 500":          func(s *slackstandin.Server) { s.Script(post, slackstandin.Status(500).AfterStoring()) },
		"stored, then no ok":        func(s *slackstandin.Server) { s.Script(post, slackstandin.EmptyReply().AfterStoring()) },
		"not stored, 500 twice":     func(s *slackstandin.Server) { s.Script(post, slackstandin.Status(500), slackstandin.Status(500)) },
		"history lags":              func(s *slackstandin.Server) { s.Script(post, cut); s.SetHistoryLag(9 * second) },
		"metadata dropped":          func(s *slackstandin.Server) { s.Script(post, cut); s.SetDropMetadata(true) },
		"history fails": func(s *slackstandin.Server) {
			s.Script(post, cut)
			s.Script(readHistory, slackstandin.Status(503), slackstandin.EmptyReply(), slackstandin.Error("internal_error"), slackstandin.RateLimited(20*second))
		},
		"edits fail": func(s *slackstandin.Server) {
			s.Script(update, slackstandin.Status(500), cut, slackstandin.EmptyReply())
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				arrange(s.slack)
				s.at(70*second, s.recoverAfter(10*second))
				s.play()
				s.requireOneTrueMessage()
				assert.Equal(s, 1, s.applied(post))
			})
		})
	}
}

func TestTheTimelineTellsTheStoryOfAnUnconfirmedPost(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.slack.Script(post, cut)
	s.slack.SetHistoryLag(3 * second)
	s.at(70*second, s.recoverAfter(10*second))
	s.play()
	assert.Equal(t, []string{
		"Post revision 1 to C0NODEFALL",
		"Slack did not confirm the message: wait, then look for it",
		"Look for the unconfirmed message in C0NODEFALL",
		"Not found yet: wait for Slack's history to catch up",
		"Look for the unconfirmed message in C0NODEFALL",
		"Found it: adopt the message " + s.requireOneTrueMessage().TS + ", and do not post again",
		"Edit the message in C0NODEFALL to revision 2",
	}, s.deliveryTimeline())
}

func TestOtherPeoplesMessagesNeverStopASearch(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.SetHistoryPageSize(2)
		s.slack.Script(post, cut)
		s.at(second/2, func() {
			for _, unusual := range []string{
				`{"blocks": [{"type": "section", "accessory": {"type": "from_the_future"}}]}`,
				`{"attachments": [{"id": "not a number", "fields": [{"short": "yes", "value": 7}]}]}`,
				`{"text": {"rich": true}, "bot_id": 7}`,
				`{"metadata": {"event_type": "nodefall_episode", "event_payload": {"key": 7}}}`,
				`{"metadata": {"event_type": "other", "event_payload": []}}`,
				// Another nodefall has the same episode, and a person quotes its ID.
				fmt.Sprintf(`{"text": %q}`, s.ours()[0].Text),
			} {
				s.slack.SayAsApp(slackstandin.Channel, unusual)
			}
			s.slack.Say(slackstandin.Channel, s.ours()[0].Text)
		})
		s.play()
		s.requireOneTrueMessage()
		assert.Len(s, s.slack.CallsTo(readHistory), 4, "one search, to its last page")
		assert.Len(s, s.slack.CallsTo("auth.test"), 1)
	})
}

func TestADuplicateThatHistoryHidIsRemoved(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.SetHistoryLag(5 * minute)
		s.slack.Script(post, cut)
		s.slack.Script("chat.delete", slackstandin.RateLimited(5*second), slackstandin.EmptyReply())
		s.at(minute, func() { assert.Len(s, s.ours(), 2) })
		s.at(70*second, s.recoverAfter(10*second))
		s.play()
		s.requireOneTrueMessage()
		assert.Equal(s, 1, s.applied("chat.delete"))
		assert.False(s, s.entry().Post.MayHaveDuplicate())
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Script(post, slackstandin.RateLimited(40*second))
		s.slack.Script(update, slackstandin.RateLimited(40*second))
		s.at(10*second, s.addLatePod)
		s.at(minute, s.addLatePod)
		s.at(70*second, s.addLatePod)
		s.play()
		s.requireOneTrueMessage()
		assert.Equal(s, []time.Duration{0, 40 * second}, s.callTimes(post))
		assert.Equal(s, []time.Duration{minute, 100 * second}, s.callTimes(update))
		assert.Empty(s, s.slack.CallsTo(readHistory), "after a 429 the post certainly did not arrive")
	})
}

func TestAnotherWorkersRateLimitIsKeptTo(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		require.NoError(s, s.activities.Store.UpdatePace(s.Context(), func(p *outbox.Pace) { p.Pause(post, start.Add(30*second)) }))
		s.play()
		assert.Equal(s, []time.Duration{30 * second}, s.callTimes(post))
	})
}

func TestSlackIsTriedEvery20SecondsWhileItIsDown(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Break("", slackstandin.Status(http.StatusServiceUnavailable))
		s.at(70*second, s.recoverAfter(10*second))
		s.at(20*minute, func() {
			assert.Equal(s, outbox.Status{State: outbox.Retrying, DesiredRevision: 2, LastError: "http_503", Channel: slackstandin.Channel}, s.entry().Status())
			times := s.callTimes(readHistory)
			assert.Equal(s, 20*second, times[len(times)-1]-times[len(times)-2])
			s.slack.Mend()
		})
		s.play()
		s.requireOneTrueMessage()
		assert.LessOrEqual(s, s.callTimes(post)[1], 20*minute+20*second)
	})
}

func TestACallThatNeedsAnOperatorBacksOffToMinutes(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"token_revoked", "not_in_channel", "is_archived", "access_denied", "restricted_action_read_only_channel"} {
		t.Run(code, func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				s.slack.Break("", slackstandin.Error(code))
				s.at(70*second, s.recoverAfter(10*second))
				s.at(30*minute, func() {
					assert.Equal(s, outbox.Blocked, s.entry().Status().State)
					assert.Equal(s, code, s.entry().LastError)
					s.slack.Mend()
				})
				s.play()
				s.requireOneTrueMessage()
				times := s.callTimes(post)
				assert.Equal(s, second, times[1], "a quick fix is noticed quickly")
				assert.Equal(s, 3*minute, times[len(times)-1]-times[len(times)-2])
			})
		})
	}
}

func TestRefusedBlocksGiveAMinimalMessage(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		// With a budget this small, the minimal edit must not wait for a turn of its own.
		s.activities.Sender.UpdatesPerMinute = 2
		s.slack.SetRefuseBlocks(true)
		s.at(5*second, s.addLatePod)
		s.at(10*second, func() {
			assert.Empty(s, s.ours()[0].Blocks)
			assert.Contains(s, s.ours()[0].Text, "3 Pods hit")
			s.slack.SetRefuseBlocks(false)
		})
		s.at(70*second, s.recoverAfter(10*second))
		s.play()
		assert.NotEmpty(s, s.requireOneTrueMessage().Blocks)
	})
}

func TestADeletedMessageIsReplacedOnceAndOnlyForNews(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		remove := func() { assert.True(s, s.slack.DeleteMessage(slackstandin.Channel, s.ours()[0].TS)) }
		s.at(5*second, remove)
		s.at(minute, func() {
			assert.Empty(s, s.ours())
			s.addLatePod()
		})
		s.at(2*minute, func() {
			s.requireOneTrueMessage()
			remove()
			s.addLatePod()
		})
		s.play()
		assert.Empty(s, s.ours())
		assert.Equal(s, outbox.Removed, s.entry().Status().State)
	})
}

func TestAMessageMovesFromAnArchivedChannelToTheOneNowConfigured(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*stage){
		"posted":   func(*stage) {},
		"replaced": func(s *stage) { s.slack.Script(update, slackstandin.Error("message_not_found")) },
		"unconfirmed": func(s *stage) {
			s.slack.Script(post, slackstandin.Cut())
			s.slack.Script(readHistory, slices.Repeat([]slackstandin.Fault{slackstandin.Error("channel_not_found")}, 7)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				arrange(s)
				s.at(5*second, func() {
					s.slack.SetArchived(slackstandin.Channel)
					s.addLatePod()
				})
				s.at(minute, func() {
					assert.Equal(s, outbox.Blocked, s.entry().Status().State)
					s.channel.Store("C0NEW")
				})
				s.at(5*minute, s.addLatePod)
				s.play()
				assert.Equal(s, 1, s.requireOneTrueMessage().Edits)
				assert.Equal(s, "C0NEW", s.entry().Channel)
			})
		})
	}
}

func TestAMessageStaysInAChannelThatStillWorks(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.at(5*second, func() {
			s.channel.Store("C0NEW")
			s.addLatePod()
		})
		s.play()
		assert.Empty(s, s.ours())
		s.channel.Store(slackstandin.Channel)
		s.requireOneTrueMessage()
	})
}

func TestAMessageDoesNotMoveToAChannelThatIsClosedToo(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.at(5*second, func() {
			s.slack.Break("", slackstandin.Error("not_in_channel"))
			s.channel.Store("C0NEW")
			s.addLatePod()
		})
		s.at(minute, func() {
			s.slack.Mend()
			s.channel.Store(slackstandin.Channel)
		})
		s.play()
		s.requireOneTrueMessage()
		assert.Equal(s, 1, s.applied(post))
	})
}

func TestALookForDuplicatesMovesNoMessage(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Script(post, slackstandin.Cut())
		s.at(3*minute, func() {
			s.slack.Script(readHistory, slackstandin.Error("channel_not_found"))
			s.channel.Store("C0NEW")
		})
		s.play()
		assert.Empty(s, s.ours())
		assert.False(s, s.entry().Post.MayHaveDuplicate())
	})
}

func TestADuplicateIsRemovedAfterSomebodyDeletesTheOtherCopy(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.SetHistoryLag(3 * minute)
		s.slack.Script(post, cut)
		s.at(minute, func() {
			require.True(s, s.slack.DeleteMessage(slackstandin.Channel, s.entry().Post.TS))
			s.addLatePod()
		})
		s.play()
		s.requireOneTrueMessage()
	})
}
