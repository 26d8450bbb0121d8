package tests

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/podquery"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/source/auditlog"
)

// labSequence holds one real API server's audit events, with each awkward case once.
const labSequence = "testdata/control-plane/lab-sequence.jsonl"

func TestEachAwkwardEventGivesTheRightFact(t *testing.T) {
	lines := readLines(t, labSequence)
	type want struct {
		kind fact.Kind
		// uid is the start of the UID.
		name, uid, node string
		finished        bool
		stop            fact.Stop
		ignored         fact.Reason
	}
	const web = "web-6d4b9c7f8-8847q"
	for line, c := range map[int]struct {
		shows string
		want
	}{
		1:  {"a Node's UID is only in the response", want{kind: fact.NodeCreated, name: "lab-node-a", uid: "ff97"}},
		2:  {"a 409 opens no generation", want{ignored: fact.FailedCall}},
		7:  {"a Node delete answers with a Status", want{kind: fact.NodeDeleted, name: "lab-node-b", uid: "e887"}},
		64: {"a Node delete with a precondition", want{kind: fact.NodeDeleted, name: "lab-node-a", uid: "ff97"}},
		65: {"the same name with a new UID", want{kind: fact.NodeCreated, name: "lab-node-a", uid: "64e4"}},
		8:  {"a generated name", want{kind: fact.PodCreated, name: web, uid: "d627"}},
		9:  {"a binding", want{kind: fact.PodBound, name: web, uid: "d627", node: "lab-node-a"}},
		11: {"a failed binding to another Node", want{ignored: fact.FailedCall}},
		36: {"a legacy binding has no UID", want{kind: fact.PodBound, name: "legacy", node: "lab-node-a"}},
		21: {"a preset nodeName", want{kind: fact.PodCreated, name: "pinned", uid: "7e82", node: "lab-node-a"}},
		12: {"a dry-run delete looks real", want{ignored: fact.DryRun}},
		13: {"the first delete only starts the grace", want{kind: fact.PodTerminating, name: web, uid: "d627", node: "lab-node-a"}},
		15: {"the final delete", want{kind: fact.PodDeleted, name: web, uid: "d627", node: "lab-node-a", finished: true}},
		16: {"a repeated delete", want{ignored: fact.FailedCall}},
		38: {"a delete of an unscheduled Pod", want{kind: fact.PodDeleted, name: "unscheduled", uid: "c2ba"}},
		42: {"a finalizer keeps the object, not the containers", want{kind: fact.PodDeleted, name: "held", uid: "df32", node: "lab-node-a"}},
		43: {"removing that finalizer adds nothing", want{ignored: fact.Irrelevant}},
		47: {"a truncated delete", want{kind: fact.PodTerminating, name: "big"}},
		67: {"garbage collection fails a Pod", want{kind: fact.PodStatus, name: "orphan", uid: "c9f8", node: "lab-node-b", finished: true}},
		68: {"and deletes it", want{kind: fact.PodDeleted, name: "orphan", uid: "c9f8", node: "lab-node-b", finished: true}},
		20: {"a Job's Pod succeeds", want{kind: fact.PodStatus, name: "report-wt5v2", uid: "94f0", node: "lab-node-a", finished: true}},
		31: {"a patch's response shows that too", want{kind: fact.PodSeen, name: "report-wt5v2", uid: "94f0", node: "lab-node-a", finished: true}},
		63: {"a graceful shutdown", want{kind: fact.PodStatus, name: "shutdown", uid: "797e", node: "lab-node-a", finished: true, stop: fact.StopShutdown}},
		26: {"a dry-run eviction", want{ignored: fact.DryRun}},
		27: {"an eviction has no UID", want{kind: fact.PodTerminating, name: "evicted"}},
		34: {"an eviction of a finished Pod", want{kind: fact.PodTerminating, name: "evicted-done"}},
		55: {"a deletecollection lists its Pods", want{kind: fact.PodTerminating, name: "b1", uid: "c197", node: "lab-node-a"}},
		66: {"a namespace's deletecollection names none", want{kind: fact.PodTerminating}},
	} {
		t.Run(c.shows, func(t *testing.T) {
			call, err := auditlog.Decode(lines[line-1], fact.Cluster{Project: "-", Location: "-", Name: "lab"})
			require.NoError(t, err)
			parsed, err := call.Parse()
			require.NoError(t, err)
			got := want{ignored: parsed.Ignored}
			for _, f := range parsed.Facts[:min(1, len(parsed.Facts))] {
				got.kind, got.name, got.uid = f.Kind, f.Name, f.UID[:min(4, len(f.UID))]
				if f.Pod != nil {
					got.node, got.finished, got.stop = f.Pod.Node, f.Pod.Finished, f.Pod.Stop
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestTheLabSequenceAsAWhole(t *testing.T) {
	settings := config.Defaults()
	settings.Cluster = "lab"
	lab := simulate.New("lab", time.Date(2026, 12, 25, 11, 30, 0, 0, time.UTC))
	lab.SystemEvent("preempted", "lab-node-a", "zone-a", 49740*time.Millisecond)
	export, err := replay.Load(t.Context(), settings.ReplayOptions(), replay.Input{Paths: []string{labSequence, "-"}, Stdin: bytes.NewReader(lab.Take()[0]), Warnings: io.Discard})
	require.NoError(t, err)

	for offset, want := range map[time.Duration][]string{
		44470 * time.Millisecond: {"web-6d4b9c7f8-8847q"},
		46 * time.Second:         {"web-6d4b9c7f8-8847q"},
		47650 * time.Millisecond: {"evicted", "pinned"},
		48700 * time.Millisecond: {"big", "legacy", "pinned"},
		49700 * time.Millisecond: {"b1", "legacy", "pinned", "shutdown"},
		time.Minute:              nil, // The Pods left bound to the name stay with the old generation.
	} {
		occupancy, err := podquery.Finder{View: export, Rules: settings.Rules()}.OnNode(t.Context(), "lab-node-a", lab.Origin.Add(offset))
		require.NoError(t, err)
		var names []string
		for _, pod := range occupancy.Pods {
			names = append(names, pod.Name)
		}
		assert.Equal(t, want, names, offset)
		assert.True(t, occupancy.Trusted)
	}
	history, err := podquery.Finder{View: export, Rules: settings.Rules()}.OfPod(t.Context(), "demo/shutdown")
	require.NoError(t, err)
	require.Len(t, history.Pods[0].Hits, 1)
	assert.Equal(t, "-/-/lab/zone-a/20261225T1130Z", history.Pods[0].Hits[0].Episode)
}

func TestAWebhookEventListIsRead(t *testing.T) {
	settings := config.Defaults()
	settings.Cluster = "lab"
	result := replayed(t, settings, readLines(t, "testdata/control-plane/lab-webhook-eventlist.json"), replay.Input{})
	assert.Equal(t, 7, result.Read.Entries)
	assert.Positive(t, result.Read.Facts)
	assert.Empty(t, result.Skipped)
}
