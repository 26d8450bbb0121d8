//go:build slow

package tests

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// releasedCommit wrote record format 1 and workflow histories v1.
const releasedCommit = "311c1ea"

func TestAnUpgradeFinishesWhatTheReleasedBinaryBegan(t *testing.T) {
	t.Parallel()
	released := testbed.ReleasedBinary(t, releasedCommit)
	for name, firestore := range map[string]string{"sqlite": "", "firestore": firestoreEmulator.Get(t).Address} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, parts{firestoreAddress: firestore})
			r.set("NODEFALL_GRACE=5s", "NODEFALL_SLACK_HISTORY_LAG=200ms")
			r.binary = released
			old := r.serve("serve")
			i := r.scene()
			other := i.Node("gke-"+r.name+"-spot-3", "c", -100*second)
			i.Workload(fact.BarePod, "default", "debug").Run(other, -50*second)
			i.preempt()
			posted := r.awaitEpisode(func(t *assert.CollectT, e listing.Item) {
				assert.Len(t, e.Pods(), 2)
				assert.Equal(t, outbox.Delivered, e.Delivery.State)
			})

			r.slack.Break(post, slackstandin.Status(http.StatusServiceUnavailable))
			other.Preempt(12 * second)
			i.send()
			r.eventually(func(t *assert.CollectT) {
				episodes := r.episodes(t)
				require.Len(t, episodes, 2)
				assert.Equal(t, outbox.Retrying, episodes[1].Delivery.State)
			})
			require.NoError(t, old.Stop(patience))

			r.binary = ""
			r.slack.Mend()
			r.serve("serve")
			i.recover()
			for _, e := range r.episodes(t) {
				r.awaitClosed(e.ID)
				assert.Equal(t, []string{"Correlate", "Deliver"}, activitiesIn(r.history(e.ID, "")), "the old run finished on the old path")
			}
			finished := r.episodes(t)
			r.requireChannelShows(t, finished)
			assert.Equal(t, []episode.Impact{episode.Settled, episode.Settled}, []episode.Impact{finished[0].Impact(), finished[1].Impact()})
			assert.Equal(t, posted.Delivery.TS, finished[0].Delivery.TS)

			// A late fact starts a new run, which edits the released binary's message on the new path.
			i.lateBinding()
			r.eventually(func(t *assert.CollectT) {
				episodes := r.episodes(t)
				require.Len(t, episodes[0].Pods(), 3)
				r.requireChannelShows(t, episodes)
			})
			r.awaitClosed(posted.ID)
			assert.Contains(t, activitiesIn(r.history(posted.ID, "")), "UpdateMessage")
			assert.Equal(t, 2+len(r.incidentMessages()), r.stored(post))

			// The released binary refuses what it would erase.
			r.binary = released
			refusal, err := r.command("episodes").CombinedOutput()
			require.Error(t, err)
			assert.Contains(t, string(refusal), "upgrade nodefall")
		})
	}
}

func TestAnUpgradeInMidOutageNotifiesNobodyTwice(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.binary = testbed.ReleasedBinary(t, releasedCommit)
	i := r.recentScene()
	old := r.serve("serve")
	cart, api := i.Workload(fact.Deployment, "shop", "cart"), i.Workload(fact.Rollout, "pay", "api")
	for range 2 {
		cart.Run(i.lost, 2*second)
		api.Run(i.lost, 2*second)
	}
	earlier, listed := i.Take(), i.Snapshot()
	r.publish(earlier)
	r.awaitEntries(old, len(earlier))
	i.preempt()
	r.eventually(func(t *assert.CollectT) { assert.Len(t, r.mentionsOf("S0SHOP"), 1) })
	require.NoError(t, old.Stop(patience))

	r.binary = ""
	r.serve("serve")
	r.awaitNotifications(0)
	assert.Contains(t, r.incidentMessages()[0].Text, "shop/cart is down")
	assert.Empty(t, r.mentionsOf("S0PAY"), "the Rollout's Pods were stored as a ReplicaSet's")

	// The released binary never told the Rollout's team. A bootstrap lets today's do so.
	r.run(t, "bootstrap", r.write("again.json", listed), "--cluster", i.ID.String(), "--snapshot-at", i.Origin.Add(8*second).Format(time.RFC3339))
	r.awaitNotifications(1)
	assert.Len(t, r.mentionsOf("S0PAY"), 1)

	for range 2 {
		cart.Run(i.spare, 20*second)
	}
	i.recover()
	r.awaitNotifications(2)
	mentions := r.mentionsOf("S0SHOP")
	require.Len(t, mentions, 2)
	assert.Contains(t, mentions[1], "shop/cart is back")
}

func TestAnUpgradeFinishesTheReleasedBinarysWaitForACluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.binary = testbed.ReleasedBinary(t, releasedCommit)
	old := r.serve("serve")
	i := r.scene()
	projection := i.Take()
	i.preempt()
	id := r.awaitWorkflow("Resolve")
	require.NoError(t, old.Stop(patience))

	r.binary = ""
	r.ruleOutIncidents()
	r.serve("serve")
	r.publish(projection)
	r.awaitMessage(2, episode.Provisional)
	r.awaitClosed(id)
}

// The released binary gets the first half of the recording, and today's binary the rest.
func TestAnUpgradeInTheMiddleOfTheRecording(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{temporal: testbed.Temporal(t), googlePubSub: true})
	entries := recording(t)
	half := len(entries) / 2

	r.binary = testbed.ReleasedBinary(t, releasedCommit)
	old := r.serve("serve")
	r.publish(entries[:half])
	r.awaitEntries(old, half)
	r.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, r.messages()) })
	require.NoError(t, old.Stop(patience))

	r.binary = ""
	r.serve("serve")
	r.publish(entries[half:])
	r.awaitAgreement(replayed(t, config.Defaults(), entries, replay.Input{}))
	assert.Equal(t, 5+len(r.incidentMessages()), r.stored(post))
}

func activitiesIn(h *history.History) (names []string) {
	for _, event := range h.GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			names = append(names, scheduled.GetActivityType().GetName())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
