package tests

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/workflows"
)

func (r *rig) history(workflowID, runID string) *history.History {
	h := &history.History{}
	events := r.temporal.Client.GetWorkflowHistory(r.tb.Context(), workflowID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(r.tb, err)
		h.Events = append(h.Events, event)
	}
	return h
}

func TestTheRecordingThroughGooglesEmulators(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{temporal: testbed.Temporal(t), googlePubSub: true, firestoreAddress: firestoreEmulator.Get(t).Address})
	r.serve("starter")
	r.serve("worker")
	r.publish(recording(t))
	r.awaitAgreement(replayed(t, config.Defaults(), recording(t), replay.Input{}))
	assert.Len(t, r.slack.CallsTo("chat.postMessage"), 5+len(r.incidentMessages()))
}

func TestTheCanaryNeverLeavesTheParser(t *testing.T) {
	t.Parallel()
	truth, r := readTruth(t), newRig(t, parts{temporal: testbed.Temporal(t)})
	snapshot, err := filepath.Abs(recordedSnapshot)
	require.NoError(t, err)
	bootstrapped := r.run(t, "bootstrap", snapshot, "--snapshot-at", truth.SnapshotAt.Format(time.RFC3339Nano), "--cluster", "acme-prod/asia-northeast3/storefront-production-main")
	r.slack.SetUpdateLimit(1000) // The slower the machine, the more edits there are.
	p := r.serve("serve", "--log-level", "debug", "--slack-updates-per-minute", "1000")
	entries := recording(t)
	created := only(entries, "pods.create")[0]
	r.publish(append(shuffled(entries, 1), created[:len(created)-50], []byte(`{"timestamp":"`+truth.Canary+`","protoPayload":{"methodName":"io.k8s.core.v1.pods.create"}}`)))
	r.awaitAgreement(replayed(t, config.Defaults(), entries, replay.Input{Snapshot: recordedSnapshot, SnapshotAt: truth.SnapshotAt}))
	r.awaitEntries(p, len(entries)+2)
	assert.InDelta(t, 2, p.metric(t, "nodefall_entries_total", `reason="malformed"`), 0)

	outputs := r.everythingWritten(p)
	outputs["bootstrap"] = string(bootstrapped)
	// The search would find a string that does belong in each place.
	for place, present := range map[string]string{"store": "collector-v2", "histories": "gke-storefront", "Slack": "payments/api", "log": "malformed"} {
		assert.Contains(t, outputs[place], present, place)
	}
	for _, e := range r.episodes(t) {
		for _, pod := range e.Pods() {
			require.NotContains(t, outputs["histories"], pod.Name, "Pod lists belong in the store")
		}
	}
	for place, output := range outputs {
		assert.False(t, slices.ContainsFunc([]string{truth.Canary, slackstandin.Token}, func(secret string) bool { return strings.Contains(output, secret) }), place)
	}
}

func TestNoChangeMeansNoSlackCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	p := r.serve("serve", "--grace", "1s")
	i := r.scene()
	i.lost.Preempt(10 * second)
	entries := i.Take()
	r.publish(entries)
	i.recover()
	e := r.awaitMessage(2, episode.Settled)
	r.awaitClosed(e.ID)
	e, calls, received := r.awaitMessage(2, episode.Settled), len(r.slack.Calls()), p.metric(t, "nodefall_entries_total")
	// The records of what is being followed are written at every look, and a scrape may make a test write.
	answerWrites := func() float64 {
		return p.metric(t, "nodefall_store_writes_total") - p.metric(t, "nodefall_store_writes_total", `collection="followed_`) -
			p.metric(t, "nodefall_store_writes_total", `collection="copies"`)
	}
	writes := answerWrites()

	r.publish(entries)
	r.awaitEntries(p, int(received)+len(entries))
	assert.Contains(t, string(r.run(t, "recorrelate", e.ShortID, "--grace", "1s")), e.ID)
	r.awaitClosed(e.ID)
	assert.Len(t, r.slack.Calls(), calls)
	assert.Equal(t, e.Delivery, r.episodes(t)[0].Delivery)
	assert.InDelta(t, writes, answerWrites(), 0, "a redelivery changes no fact, answer or message")
}

func TestRecorrelateEditsTheMessageWhenTheAnswerChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	p := r.serve("serve", "--grace", "1s")
	i := r.scene()
	i.preempt()
	i.recover()
	e := r.awaitMessage(2, episode.Settled)
	r.awaitClosed(e.ID)
	require.NoError(t, p.Stop(patience))

	r.serve("worker", "--system-namespaces", "shop")
	r.run(t, "recorrelate", e.ID)
	after := r.awaitEpisode(func(t *assert.CollectT, e listing.Item) {
		assert.Equal(t, 2, e.Losses[0].SystemPods)
		r.requireChannelShows(t, []listing.Item{e})
	})
	assert.Equal(t, e.Delivery.TS, after.Delivery.TS)

	r.eventually(func(t *assert.CollectT) {
		answer, err := r.temporal.Client.QueryWorkflow(r.tb.Context(), e.ID, "", workflows.QueryState)
		require.NoError(t, err)
		var state workflows.EpisodeState
		require.NoError(t, answer.Get(&state))
		assert.Equal(t, []int{1, 2, after.Delivery.DesiredRevision}, []int{state.Losses, state.Pods, state.Delivered})
	})
}

func TestRecorrelateFindsAnEpisodeThatWasNeverCorrelated(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	p := r.serve("starter")
	i := r.scene()
	// A loss that came before its Node would need a worker to find its cluster.
	earlier := i.Take()
	r.publish(earlier)
	r.awaitEntries(p, len(earlier))
	i.preempt()
	id := r.awaitWorkflow("Episode")
	require.NoError(t, p.Stop(patience))
	require.NoError(t, r.temporal.Client.TerminateWorkflow(t.Context(), id, "", "by mistake"))

	r.serve("worker")
	require.Empty(t, r.episodes(t))
	for _, form := range []string{projection.ShortID(id), id} {
		assert.Contains(t, string(r.run(t, "recorrelate", form)), id)
	}
	r.awaitMessage(2, episode.Provisional)
}

func TestShadowModeStoresEverythingAndSendsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.set("SLACK_BOT_TOKEN=")
	r.serve("serve", "--shadow", "--grace", "1s")
	i := r.scene()
	i.preempt()
	i.recover()
	e := r.awaitEpisode(func(t *assert.CollectT, e listing.Item) {
		assert.Len(t, e.Pods(), 2)
		assert.False(t, e.Outstanding())
		assert.Equal(t, outbox.Shadow, e.Delivery.State)
	})
	r.awaitClosed(e.ID)
	assert.Empty(t, r.slack.Calls())
}

func TestAHarmlessEpisodeCanBeKeptOutOfSlackUntilItHurts(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	p := r.serve("serve", "--post-harmless=false")
	i := r.scene()
	earlier := i.Take()
	r.publish(earlier)
	r.awaitEntries(p, len(earlier))
	i.preempt()
	r.awaitEpisode(func(t *assert.CollectT, e listing.Item) { assert.Equal(t, outbox.Withheld, e.Delivery.State) })
	assert.Empty(t, r.messages())

	api := i.Workload(fact.Deployment, "payments", "api")
	api.Run(i.lost, -50*second)
	api.Run(i.lost, -50*second)
	i.send()
	assert.True(t, r.awaitMessage(4, episode.Provisional).Severe())
}

func TestVMsThatMatchNoClusterWaitAndAreThenSortedOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	p := r.serve("serve", "--cluster-wait", "1s")
	i := r.scene()
	i.ID.Project = r.name
	i.Take()
	i.SystemEvent("preempted", "ci-runner", i.Zone("a"), 0)
	i.SystemEvent("preempted", "gke-nobody-knows-1", i.Zone("a"), 0)
	losses := i.Take()
	r.publish(losses)
	e := r.awaitMessage(0, episode.Unknown)
	assert.Equal(t, "unknown", e.Cluster)
	assert.Contains(t, r.messages()[0].Text, "Pods unknown")
	r.eventually(func(t *assert.CollectT) {
		assert.Contains(t, string(r.run(t, "episodes")), "1 "+fact.NotAClusterVM)
	})

	i.Node("gke-nobody-knows-1", "a", -50*second)
	i.send()
	r.awaitEntries(p, 3)
	r.publish(losses)
	r.awaitEntries(p, 5)
	assert.Equal(t, e.ID, r.awaitMessage(0, episode.Unknown).ID, "one loss lives in one episode")
}

func TestANodesArrivalEndsItsVMsWaitWithoutAWorkflow(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	p := r.serve("serve", "--cluster-wait", "24h")
	i := r.scene()
	projection := i.Take()
	i.preempt()
	r.awaitAllEntries(p)
	assert.Zero(t, p.metric(t, "nodefall_store_writes_total", "nodes"))

	r.publish(projection)
	r.awaitMessage(2, episode.Provisional)
	r.eventually(func(t *assert.CollectT) {
		assert.InDelta(t, 2, p.metric(t, "nodefall_store_writes_total", "waiting_vms"), 0, "the wait was stored, and then removed")
	})
}

func TestSilenceIsAnnouncedOnceAndTheNoticeEditedWhenItEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.set("NODEFALL_SILENCE_AFTER=4s")
	p := r.serve("serve")
	r.serve("worker")
	i := r.scene()
	i.send()
	r.eventually(func(t *assert.CollectT) {
		require.NotEmpty(t, r.messages())
		assert.Contains(t, r.messages()[0].Text, "nothing heard from the cluster since")
	})
	notice := r.messages()[0]
	assert.Positive(t, p.metric(t, "nodefall_feed_lag_seconds", r.name))

	i.Pulses(10*second, 10*second)
	i.send()
	r.eventually(func(t *assert.CollectT) { assert.Contains(t, r.messages()[0].Text, "arriving again") })
	tag := notice.Text[strings.LastIndex(notice.Text, " "):]
	for _, later := range r.messages()[1:] {
		assert.NotContains(t, later.Text, tag, "only a new silence gets a new notice")
	}
}

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	p := r.serve("serve")
	r.awaitStatus(p, "/healthz", http.StatusOK)
	r.slack.Break("chat.postMessage", slackstandin.Error("not_in_channel"))
	r.scene().preempt()
	r.eventually(func(t *assert.CollectT) {
		assert.InDelta(t, 1, p.metric(t, "nodefall_episodes_behind"), 0)
		assert.Positive(t, p.metric(t, "nodefall_slack_errors_total", `code="not_in_channel"`))
	})
	r.slack.Mend()
	e := r.awaitMessage(2, episode.Provisional)
	assert.InDelta(t, 1, p.metric(t, "nodefall_first_post_seconds_count"), 0)
	assert.Positive(t, p.metric(t, "nodefall_entries_total", `outcome="applied"`))
	assert.Positive(t, p.metric(t, "temporal_request_total"))
	assert.Contains(t, p.logged(), `msg="message posted" episode=`+e.ID)
}
