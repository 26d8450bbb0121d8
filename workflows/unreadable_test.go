package workflows_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/slack"
	"github.com/nodefall/nodefall/internal/store/document"
)

// These tests damage records in the store while the workflows run.

// database must be called before the story is played.
func (w *world) database() (db document.Database) {
	w.activities.Store.Wrap(func(inner document.Database) document.Database {
		db = inner
		return inner
	})
	return db
}

// damageAt breaks the first record of a collection whose body has the text. mend puts it back.
func (w *world) damageAt(at time.Duration, collection document.Collection, text string) (mend func()) {
	db := w.database()
	put := func(doc document.Document) {
		require.NoError(w, db.Update(w.Context(), []document.Ref{doc.Ref()}, func(map[document.Ref]document.Document) ([]document.Document, error) {
			return []document.Document{doc}, nil
		}))
	}
	var sound document.Document
	w.at(at, func() {
		require.NoError(w, db.Scan(w.Context(), func(doc document.Document) error {
			if sound.Key == "" && doc.Collection == collection && strings.Contains(string(doc.Body), text) {
				sound = doc
			}
			return nil
		}))
		require.NotEmpty(w, sound.Key, "nothing to damage in %s", collection)
		damaged := sound
		damaged.Body = sound.Body[:len(sound.Body)/2]
		put(damaged)
	})
	return func() { put(sound) }
}

func (w *world) dipOf(service string) dip.Dip {
	for _, d := range w.dips() {
		if d.QualifiedName() == service {
			return d
		}
	}
	require.FailNow(w, "no dip", service)
	return dip.Dip{}
}

func TestAnUnreadablePodMakesOnlyItsOwnCountsAtLeastUntilItIsMended(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.service("shop/web", 2)
	node.Preempt(10 * second)
	w.replace(web, 2, 11*second, 3*minute)
	w.outage("pay/api", 10*second, 3*minute)
	w.pulses(0, 6*minute)
	mend := w.damageAt(5*second, document.Pods, `"shop"`)
	w.at(2*minute, func() {
		e := w.episodes()[0]
		assert.Equal(t, projection.Unreadable, e.Losses[0].CoverageGap)
		assert.Equal(t, episode.Settled, e.Losses[1].Impact)
		assert.Contains(t, strings.ToLower(w.messagesOf(slack.EpisodeEvent)[0].Text), "at least")
		assert.Equal(t, projection.Unreadable, w.dipOf("shop/web").Doubt)
		assert.True(t, w.dipOf("pay/api").Complete)
		require.Len(t, w.notified(), 1)
		assert.NotContains(t, w.notified()[0], "S0SHOP")
	})
	w.at(4*minute, func() {
		mend()
		require.NoError(t, w.signaller.Recorrelate(t.Context(), w.episodes()[0].ID))
	})
	w.playUntil(6 * minute)

	assert.Equal(t, episode.Settled, w.episodes()[0].Impact())
	assert.NotContains(t, strings.ToLower(w.messagesOf(slack.EpisodeEvent)[0].Text), "at least")
	assert.True(t, w.dipOf("shop/web").Complete)
	assert.Equal(t, 2, w.dipOf("shop/web").Before)
}

func TestOnceAnUnreadablePodHasEndedItsServiceNotifiesAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web, node := w.service("shop/web", 2)
	old := web.Run(w.spare, long)
	w.damageAt(5*second, document.Pods, w.spare.Name)
	old.Delete(10*second, 0)
	node.Preempt(5 * minute)
	w.replace(web, 2, 5*minute+second, 6*minute)
	w.pulses(0, 7*minute)
	w.playUntil(7 * minute)

	assert.True(t, w.dipOf("shop/web").Complete)
	assert.Contains(t, w.notified()[0], "S0SHOP")
}

func TestALossOnAnUnreadableNodeIsPostedAsUnknown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, node := w.service("shop/web", 2)
	w.damageAt(5*second, document.Nodes, node.Name)
	node.Preempt(10 * second)
	w.pulses(0, 3*minute)
	w.playUntil(3 * minute)

	assert.Equal(t, episode.Unknown, w.episodes()[0].Impact())
	assert.Contains(t, strings.ToLower(w.messagesOf(slack.EpisodeEvent)[0].Text), "at least 2")
}

func TestALossThatADamagedNodeRecordHidesIsStillPosted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, node := w.service("shop/web", 2)
	w.pulses(0, 3*minute)
	w.onTime()
	node.Preempt(10 * second)
	loss, id := w.takeFacts(), ""
	w.at(10*second, func() {
		results, err := w.activities.Projector.Apply(t.Context(), loss)
		require.NoError(t, err)
		id = results[0].Wakes[0].Workflow
		w.env.RegisterDelayedCallback(func() { require.NoError(t, w.signaller.Wake(t.Context(), results[0].Wakes)) }, 2*second)
	})
	mend := w.damageAt(11*second, document.Nodes, node.Name)
	w.at(minute, func() {
		assert.Len(t, w.messagesOf(slack.EpisodeEvent), 1)
		assert.Equal(t, projection.Unreadable, w.episodes()[0].Losses[0].CoverageGap)
		mend()
		require.NoError(t, w.signaller.Recorrelate(t.Context(), id))
	})
	w.playUntil(3 * minute)

	losses := w.episodes()[0].Losses
	require.Len(t, losses, 1)
	assert.Equal(t, fact.SpotPreemption, losses[0].Cause)
	assert.Equal(t, 2, losses[0].UserPods)
}

func TestNoRecordDamagedDuringAnOutageEndsItEarlyOrKeepsItOpen(t *testing.T) {
	t.Parallel()
	for collection, text := range map[document.Collection]string{
		document.Pods: `"shop"`, document.Nodes: "gke-prod-2", document.Routes: "", document.Feeds: "",
		document.Episodes: "", document.Losses: "gke-prod-2", document.Revisions: "", document.Dips: `"shop"`, document.Incidents: "",
		document.FollowedClusters: "", document.FollowedFamilies: "shop", document.Outbox: `"incident"`,
	} {
		t.Run(string(collection), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.outage("shop/web", 10*second, 4*minute)
			w.outage("pay/api", 10*second, 2*minute)
			w.pulses(0, 6*minute)
			w.damageAt(100*second, collection, text)
			w.at(3*minute, func() {
				assert.False(t, new(w.dipOf("pay/api")).Open())
				assert.True(t, new(w.dipOf("shop/web")).Open())
				assert.Zero(t, w.incidents()[0].End)
			})
			w.playUntil(6 * minute)

			web := w.dipOf("shop/web")
			assert.Equal(t, dip.Down, web.Outage)
			assert.Equal(t, start.Add(4*minute), web.To)
			require.Len(t, w.incidents(), 1)
			assert.NotZero(t, w.incidents()[0].End)
			assert.Len(t, w.messagesOf(slack.EpisodeEvent), 1)
			e := w.episodes()[0]
			assert.Empty(t, e.Caveats)
			require.Len(t, e.Losses, 2)
			assert.Equal(t, "gke-prod-2", e.Losses[0].Node)
			if collection != document.Outbox { // Only that record knows of the first message.
				w.incidentMessage()
			}
		})
	}
}
