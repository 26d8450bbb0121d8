package workflows_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate/churn"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// These tests hold the messages true when facts come late, or not at all.

func TestALateFactAboutAnotherNodeCorrectsEverythingAfterTheWorkflowsClosed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.service("shop/web", 2)
	node.Preempt(10 * second)
	w.replace(web, 2, 11*second, 40*second)
	w.pulses(0, 40*minute)
	w.at(29*minute, func() { assert.Empty(t, w.server.running) })
	w.late(30*minute, func() { web.Run(w.spare, long) })
	w.playUntil(40 * minute)

	assert.Empty(t, w.dips()[0].Outage)
	assert.Contains(t, w.messagesOf(slack.EpisodeEvent)[0].Text, "fell to 1 of 3 ready")
	assert.Regexp(t, "(?i)false alarm", w.incidentMessage().Text)
}

func TestALaterFactCorrectsADipThatEndedBeforeItsNotice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.Workload(fact.Deployment, "shop", "web"), w.node("a")
	pod := web.Create(long).Bind(node, long)
	w.onTime()
	pod.ShutDown(7 * second)
	w.takeFacts() // The feed has no status patches, so only the Pod's delete tells of this.
	web.Create(8*second).Bind(w.spare, 9*second)
	node.Preempt(10 * second)
	pod.Delete(3*minute, 0)
	w.pulses(0, 5*minute)
	w.at(2*minute, func() { assert.Equal(t, start.Add(8*second-time.Microsecond), w.dips()[0].From) })
	w.playUntil(5 * minute)

	assert.Equal(t, start.Add(7*second), w.dips()[0].From)
}

func TestThoseWhoWereWokenHearOfAFalseAlarm(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.service("shop/web", 2)
	node.Preempt(10 * second)
	w.replace(web, 2, 11*second, 40*second)
	w.pulses(0, 5*minute)
	w.late(15*second, func() { web.Run(w.spare, long) })
	w.playUntil(5 * minute)
	notified := w.notified()
	require.Len(t, notified, 2)
	assert.Contains(t, notified[1], "15s S0SHOP: False alarm")
}

func TestNobodyIsNotifiedOfAnOutageThatWasOverBeforeItWasKnown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.service("shop/web", 2)
	w.replace(web, 2, 11*second, 40*second)
	w.pulses(0, 5*minute)
	w.late(2*minute, func() { node.Preempt(10 * second) })
	w.playUntil(5 * minute)
	assert.Contains(t, w.incidentMessage().Text, "shop/web is back")
	assert.Empty(t, w.notified())
}

func TestALateOutageJoinsTwoIncidentsWithoutNotifyingAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.outage("shop/web", 10*second, minute)
	w.outage("shop/cart", 15*minute, 25*minute)
	w.pulses(0, 30*minute)
	w.late(20*minute, func() { w.outage("pay/api", 8*minute, 9*minute) })
	w.playUntil(30 * minute)

	incidents := w.incidents()
	require.Len(t, incidents, 2)
	assert.Equal(t, []string{"pay/api", "shop/cart", "shop/web"}, incidents[0].Services)
	assert.Equal(t, incidents[0].ID, incidents[1].MergedInto)
	messages := w.messagesOf(slack.IncidentEvent)
	assert.Contains(t, blocksOf(t, messages[1]), permalinkOf(messages[0]))
	notified := w.notified()
	require.Len(t, notified, 4)
	assert.Contains(t, notified[3], "25m0s S0SHOP: prod: shop/cart is back")
}

func TestASecondFallIsNotRepeatedWhenItsIncidentIsMerged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, next := w.outageThatMoves()
	next.Preempt(12 * minute)
	w.replace(web, 2, 12*minute+second, 20*minute)
	w.pulses(0, 25*minute)
	w.late(15*minute, func() { w.outage("pay/api", 8*minute, 9*minute) })
	w.playUntil(25 * minute)

	assert.Equal(t, []string{
		"10s S0SHOP: prod: shop/web is down, 0 of 2 ready",
		"1m0s S0SHOP: prod: shop/web is back, 2 of 2 ready",
		"12m0s S0SHOP: prod: shop/web is down, 0 of 2 ready",
		"20m0s S0SHOP: prod: shop/web is back, 2 of 2 ready",
	}, w.notified())
	assert.NotContains(t, w.messagesOf(slack.IncidentEvent)[1].Text, "S0SHOP")
}

func TestAfterAnEarlierGapOnlyAReplacementThatIsHeldUpNotifies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pulses(0, minute)
	w.pulses(10*minute, 40*minute)
	w.outage("pay/api", 30*minute, 30*minute+40*second)
	web, node := w.service("shop/web", 2)
	node.Preempt(30 * minute)
	web.Create(30*minute+second).Unschedulable(30*minute+second, "0/3 nodes are available: 3 Insufficient cpu.")
	w.playUntil(40 * minute)
	assert.Equal(t, []string{"30m30s S0SHOP: Outage · prod: shop/web is down, 0 of 2 ready (counts incomplete)"}, w.notified())
}

func TestAfterAnEarlierGapAnOldPodThatStaysNotifies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pulses(0, minute)
	w.pulses(10*minute, 30*minute)
	node := w.node("a")
	w.Workload(fact.StatefulSet, "shop", "db").Run(node, long)
	node.Preempt(20 * minute)
	w.playUntil(30 * minute)
	assert.Equal(t, []string{"22m30s S0SHOP: prod: shop/db is down, 0 of 1 ready (counts incomplete)"}, w.notified())
}

func TestAGapIsNoDowntimeAndALatePulseClosesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.service("shop/web", 1)
	web.Run(w.spare, long)
	node.Preempt(10 * second)
	w.replace(web, 1, 11*second, 9*minute)
	w.pulses(0, minute)
	w.pulses(8*minute, 40*minute)
	w.at(29*minute, func() {
		d := w.dips()[0]
		assert.Equal(t, []dip.Gap{{From: start.Add(minute), To: start.Add(8 * minute)}}, d.Gaps)
		assert.False(t, d.Complete)
		assert.Empty(t, w.incidents(), "the time that the feed showed is not enough to be slow")
		assert.Contains(t, w.ours()[0].Plain(), "gap")
	})
	w.late(30*minute, func() { w.Pulses(4*minute, 4*minute) })
	w.playUntil(40 * minute)

	assert.True(t, w.dips()[0].Complete)
	assert.Equal(t, dip.Slow, w.dips()[0].Outage)
	assert.True(t, w.episodes()[0].Workloads[0].Complete)
	assert.Empty(t, w.notified())
}

func TestAfterAGapALaterFactMustShowThatTheServiceIsStillOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	lone, node := w.service("shop/lone", 1)
	node.Preempt(10 * second)
	lone.Create(11*second).Bind(w.spare, 12*second).Waiting(15*minute, "ImagePullBackOff")
	w.pulses(0, minute)
	w.pulses(8*minute, 20*minute)
	w.at(14*minute, func() { assert.Contains(t, w.incidentMessage().Plain(), "gap") })
	w.playUntil(20 * minute)
	notified := w.notified()
	require.Len(t, notified, 1)
	assert.Contains(t, notified[0], "15m0s S0SHOP")
}

func TestAFeedThatIsBehindNotifiesOnlyOnceItHasCaughtUp(t *testing.T) {
	t.Parallel()
	for name, stillOut := range map[string]bool{"still out": true, "back meanwhile": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const lag = 5 * time.Hour
			w := newWorld(t)
			web, node := w.service("shop/web", 2)
			node.Preempt(lag) // Compute's log is not behind.
			backlog := func(from, to time.Duration) {
				for at := from; at <= to; at += 4 * minute {
					w.Pulses(at, at)
				}
			}
			w.at(lag+minute, func() {
				assert.Contains(t, w.incidentMessage().Plain(), "behind")
				assert.False(t, w.dips()[0].Complete)
			})
			w.late(lag+2*time.Hour, func() { backlog(0, lag-time.Hour) })
			w.late(lag+3*time.Hour, func() {
				backlog(lag-time.Hour, lag+3*time.Hour)
				if !stillOut {
					w.replace(web, 2, lag+second, lag+minute)
				}
			})
			w.playUntil(lag + 3*time.Hour + minute)

			assert.Equal(t, episode.Settled, w.episodes()[0].Impact())
			assert.True(t, w.dips()[0].Complete)
			assert.NotContains(t, w.incidentMessage().Plain(), "behind")
			if stillOut {
				assert.Equal(t, []string{"8h0m0s S0SHOP: Outage · prod: shop/web is down, 0 of 2 ready"}, w.notified())
			} else {
				assert.Empty(t, w.notified())
			}
		})
	}
}

func TestAFeedThatStallsDuringAnOutageIsNamedAndRemindsNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, node := w.service("shop/web", 2)
	node.Preempt(10 * second)
	w.pulses(0, minute)
	w.playUntil(2 * time.Hour)
	assert.Contains(t, w.incidentMessage().Plain(), "behind")
	assert.Equal(t, dip.FeedStalled, w.dips()[0].Doubt)
	assert.Equal(t, 50, w.dips()[0].SecondsAtZero)
	assert.Len(t, w.notified(), 1)
}

func TestFlapsOfASurvivorNeverChangeACount(t *testing.T) {
	t.Parallel()
	for name, flapsBefore := range map[string]int{"after the dip": 0, "on both sides of it": 150} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			web, node := w.service("shop/web", 1)
			survivor := web.Run(w.spare, long)
			flap := func(from time.Duration, times int) {
				for n := range time.Duration(times) {
					survivor.NotReady(from + n*second).Ready(from + n*second + second/2)
				}
			}
			flap(-4*minute, flapsBefore)
			node.Preempt(10 * second)
			w.replace(web, 1, 11*second, 40*second)
			w.pulses(0, 12*minute)
			w.late(10*minute, func() { flap(2*minute, 200) })
			w.at(11*minute, func() { require.NoError(t, w.signaller.Recorrelate(t.Context(), w.episodes()[0].ID)) })
			w.playUntil(12 * minute)
			assert.Contains(t, w.ours()[0].Text, "fell to 1 of 2 ready")
			assert.True(t, w.dips()[0].Complete)
			assert.Empty(t, w.incidents())
		})
	}
}

func TestADipOutlivesTheRecordsOfThePodsThatItLost(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	w := newWorld(t, func(s *config.Settings) {
		s.RemindAfter = 0
		require.NoError(t, s.PulseGap.Set("6h"))
	})
	web, _ := w.service("shop/web", 0)
	node := w.node("a")
	for range 2 {
		web.Run(node, long).ShutDown(10 * second)
	}
	node.Preempt(10 * second)
	web.Refuse(11 * second)
	web.Refuse(4 * day)
	w.replace(web, 2, 5*day, 5*day+10*second)
	for at := time.Minute; at < 6*day; at += 5 * time.Hour {
		w.Pulses(at, at)
	}
	w.at(4*day+time.Hour, func() { assert.Contains(t, w.incidentMessage().Text, "is down, 0 of 2 ready") })
	w.playUntil(6 * day)

	dips := w.dips()
	require.Len(t, dips, 1)
	assert.Equal(t, []int{2, 0, int((5 * day).Seconds())}, []int{dips[0].Wanted, dips[0].Fewest, dips[0].SecondsAtZero})
	assert.Equal(t, []string{"10s S0SHOP: prod: shop/web is down, 0 of 2 ready", "120h0m10s S0SHOP: prod: shop/web is back, 2 of 2 ready"}, w.notified())
	assert.Contains(t, w.ours()[0].Text, "back after 120 h")
}

func TestLiveAgreesWithReplayOnRandomStories(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		for name, longestDelay := range map[string]time.Duration{"on time": 0, "late": 8 * minute} {
			t.Run(fmt.Sprint("seed=", seed, " ", name), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(seed, 2))
				story, err := churn.Play(start, func(_ string, n int) int { return random.IntN(n) })
				require.NoError(t, err)
				w := newWorld(t, func(s *config.Settings) { s.Mentions = []config.Mention{{Namespaces: []string{"*"}, Group: "S0ALL"}} })
				w.Take()
				require.NoError(t, w.activities.Store.UpdateFeed(t.Context(), w.ID, func(f *projection.Feed) { f.Trust(story.Facts[0].At) }))
				for _, f := range story.Facts {
					at := f.At.Sub(start)
					// The world has no sweep of waiting VMs, so a Node must be known before its loss.
					if longestDelay > 0 && f.Kind != fact.NodeCreated {
						at = max(at, 0) + time.Duration(random.Int64N(int64(longestDelay)))
					}
					w.arrive(f, at)
				}
				// The feed stays alive, and adds nothing, until the last late fact is in.
				end := churn.Length + longestDelay + second
				w.pulses(churn.Length, end)
				tail := w.takeFacts()
				for _, f := range tail {
					w.arrive(f, f.At.Sub(start))
				}
				story.Facts = append(story.Facts, tail...)
				w.playUntil(end + 5*second)
				w.requireAgreement(story, longestDelay == 0)
			})
		}
	}
}

func (w *world) requireAgreement(story *churn.Story, sameNotifications bool) {
	want, err := story.Dips(w.Context(), w.activities.Rules.Rules)
	require.NoError(w, err)
	feed, err := w.activities.Store.Feed(w.Context(), w.ID)
	require.NoError(w, err)
	got := w.dips()
	for i := range got {
		got[i].CatchUp(&feed)
	}
	wantJSON, _ := json.Marshal(append([]dip.Dip{}, want...))
	gotJSON, _ := json.Marshal(got)
	require.JSONEq(w, string(wantJSON), string(gotJSON))

	var wantServices, gotServices [][]string
	var wantSent []alarm.Sent
	for _, group := range incident.Regroup(dip.Outages(want), nil, w.activities.QuietPeriod) {
		wantServices = append(wantServices, group.Services)
		wantSent = append(wantSent, w.activities.Policy.WouldHaveSent(group, feed.Newest)...)
	}
	for _, i := range w.incidents() {
		if !i.Withdrawn() {
			gotServices = append(gotServices, i.Services)
		}
	}
	assert.Equal(w, wantServices, gotServices)
	for _, e := range w.episodes() {
		fresh, err := episode.Correlator{View: w.activities.Store, Dips: w.activities.Store, Rules: w.activities.Rules}.Correlate(w.Context(), e, episode.Request{All: true, Now: w.env.Now()})
		require.NoError(w, err)
		assert.Equal(w, fresh.Episode, e)
		assert.Empty(w, fresh.Unrecorded)
	}
	// Live, a rule's length is known to have passed only at the next pulse, and by then a short outage is over.
	for i := 1; i < len(wantSent); i++ {
		sameNotifications = sameNotifications && wantSent[i].At.Sub(wantSent[i-1].At) > 30*second
	}
	if sameNotifications {
		assert.Len(w, w.notified(), len(wantSent), "replay has %+v", wantSent)
	}
}
