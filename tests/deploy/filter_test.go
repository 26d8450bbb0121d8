package deploy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/deploy/terraform"
	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/source/drainsigns"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/text/textfile"
)

// export is a log of GKE entries, and the snapshot to replay it with.
type export struct {
	entries    []string
	snapshot   string
	snapshotAt time.Time
}

func readEntries(t *testing.T, path string) []string {
	t.Helper()
	text, err := textfile.Open(strings.NewReader(readFile(t, path)))
	require.NoError(t, err)
	content, err := io.ReadAll(text)
	require.NoError(t, err)
	return slices.Collect(strings.Lines(string(content)))
}

func readRecording(t *testing.T, name string) export {
	t.Helper()
	dir := "tests/testdata/" + name
	var truth struct{ SnapshotAt time.Time }
	require.NoError(t, json.Unmarshal([]byte(readFile(t, dir+"/truth.json")), &truth))
	return export{readEntries(t, dir+"/gke.jsonl.gz"), filepath.Join(root, dir, "snapshot.json.gz"), truth.SnapshotAt}
}

func gkeExports(t *testing.T) map[string]export {
	t.Helper()
	return map[string]export{
		"recording": readRecording(t, "recording"),
		"outages":   readRecording(t, "outages"),
		"removed":   {entries: readEntries(t, "tests/testdata/cases/gke-node-removed.jsonl.gz")},
		"karpenter": {entries: inGKEsEnvelope(t, "tests/testdata/karpenter/audit.jsonl.gz")},
		"dead Node": {entries: inGKEsEnvelope(t, "tests/testdata/cases/long-dead-node.jsonl.gz")},
		"handler":   {entries: inGKEsEnvelope(t, "tests/testdata/cases/handler-drain.jsonl.gz")},
	}
}

// through keeps the entries that the filter selects.
func (e export) through(t *testing.T, filter string) export {
	t.Helper()
	q := parseQuery(t, filter)
	e.entries = slices.DeleteFunc(slices.Clone(e.entries), func(entry string) bool { return !q.selects(t, entry) })
	return e
}

// answers is what replay makes of the export, without its counts of what it read.
func (e export) answers(t *testing.T) string {
	t.Helper()
	loaded, err := replay.Load(t.Context(), config.Defaults().ReplayOptions(), replay.Input{
		Paths: []string{"-"}, Stdin: strings.NewReader(strings.Join(e.entries, "")), Warnings: io.Discard,
		Snapshot: e.snapshot, SnapshotAt: e.snapshotAt,
	})
	require.NoError(t, err)
	result, err := loaded.Result(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, result.Episodes)
	result.Read, result.Skipped = replay.Read{}, nil
	text, err := json.MarshalIndent(result, "", " ")
	require.NoError(t, err)
	return string(text)
}

// facts is all that the live path takes from the export.
func (e export) facts(t *testing.T) (facts []fact.Fact) {
	t.Helper()
	for _, entry := range e.entries {
		parsed, err := gkelog.Parse([]byte(entry))
		require.NoError(t, err)
		facts = append(facts, parsed.Facts...)
	}
	require.NotEmpty(t, facts)
	return facts
}

func TestTheDrainsFilterSelectsEachEntryThatChangesAnAnswer(t *testing.T) {
	for name, all := range gkeExports(t) {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, all.answers(t), all.through(t, terraform.DrainsFilter(nil)).answers(t))
		})
	}
}

func TestTheDrainsFilterSelectsEachSightingButAHeartbeat(t *testing.T) {
	q := parseQuery(t, terraform.DrainsFilter(nil))
	for name, all := range gkeExports(t) {
		for _, entry := range all.entries {
			_, sightings, err := gkelog.ParseWithSightings([]byte(entry), false)
			require.NoError(t, err)
			// A NodePool's status changes with every Node, and only repeats its budgets.
			if slices.ContainsFunc(sightings, isNews) && !strings.Contains(entry, "nodepools.status.") {
				require.True(t, q.selects(t, entry), "%s: %s", name, entry)
			}
		}
	}
}

func isNews(s drainsigns.Sighting) bool {
	status, isStatus := s.Observation.(drain.Status)
	return !isStatus || !status.Starting || status.BootID != ""
}

// gcloud ignores --freshness, and reads the whole log, if the filter has this word in lower case.
func TestNoFilterNamesATimestamp(t *testing.T) {
	assert.NotContains(t, terraform.DrainsFilter(nil), "timestamp")
}

func TestTheFeedsFilterSelectsEachEntryThatHoldsAFact(t *testing.T) {
	for name, all := range gkeExports(t) {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, all.facts(t), all.through(t, terraform.FeedFilter(nil)).facts(t))
		})
	}
}

func TestAnswersChangeWithoutTheDataAccessLog(t *testing.T) {
	all := readRecording(t, "outages")
	activityOnly := strings.Replace(terraform.DrainsFilter(nil), "/data_access", "/activity", 1)
	assert.NotEqual(t, all.answers(t), all.through(t, activityOnly).answers(t))
}

func TestTheNoticesFilterSelectsLostVMsAlone(t *testing.T) {
	all := readRecording(t, "outages")
	notices := slices.DeleteFunc(all.facts(t), func(f fact.Fact) bool { return f.Source != fact.FromCompute })
	selected := all.through(t, terraform.NoticesFilter())
	assert.Equal(t, notices, selected.facts(t))
	assert.Len(t, selected.entries, len(notices))
}

func TestAFilterForNamedClustersKeepsEveryNotice(t *testing.T) {
	all := readRecording(t, "outages")
	all.entries = all.entries[len(all.entries)/2:]
	notices := all.through(t, terraform.NoticesFilter()).entries
	require.NotEmpty(t, notices)

	for _, filter := range []func([]fact.Cluster) string{terraform.FeedFilter, terraform.DrainsFilter} {
		everything := all.through(t, filter(nil)).entries
		for names, want := range map[string][]string{
			"prod":                                   everything,
			"staging acme-prod/asia-northeast3/prod": everything,
			"staging":                                notices,
			"acme-prod/us-east1/prod":                notices,
			"other/asia-northeast3/prod staging":     notices,
		} {
			var clusters []fact.Cluster
			for name := range strings.FieldsSeq(names) {
				cluster, err := fact.ParseCluster(name)
				require.NoError(t, err)
				clusters = append(clusters, cluster)
			}
			assert.Equal(t, want, all.through(t, filter(clusters)).entries, names)
		}
	}
}

// These are calls that the recordings lack, or in which only the volume is at stake.
func TestWhichFilterTakesWhichCall(t *testing.T) {
	const (
		heartbeat = `"request": {"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": "2026-03-03T02:00:00Z"}]}}`
		notReady  = `"request": {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`
	)
	feed, drains := parseQuery(t, terraform.FeedFilter(nil)), parseQuery(t, terraform.DrainsFilter(nil))
	for _, c := range []struct {
		method, fields string
		feed, drains   bool
	}{
		{"io.k8s.core.v1.pods.eviction.create", `"status": {"code": 8}`, true, true},
		{"io.k8s.core.v1.pods.status.patch", `"request": {"status": {"reason": "Terminated"}}`, true, true},
		{"io.k8s.core.v1.pods.status.patch", `"request": {"status": {"podIP": "10.0.0.1"}}`, false, false},
		{"io.k8s.core.v1.pods.patch", `"response": {"status": {"phase": "Running"}}`, false, false},
		{"io.k8s.core.v1.nodes.patch", `"response": {"metadata": {"deletionTimestamp": "2026-03-03T02:00:00Z"}}`, true, true},
		{"io.k8s.core.v1.nodes.update", `"response": {"spec": {"unschedulable": true}}`, false, true},
		{"io.k8s.core.v1.nodes.status.update", notReady, false, true},
		{"io.k8s.core.v1.nodes.status.patch", heartbeat, false, false},
		{"io.k8s.core.v1.nodes.status.patch", `"request": {"status": {"nodeInfo": {"bootID": "b"}}}`, false, true},
		{"io.k8s.events.v1.events.create", `"request": {"regarding": {"kind": "Node"}}`, false, true},
		{"io.k8s.events.v1.events.create", `"request": {"regarding": {"kind": "Pod"}}`, false, false},
		{"io.k8s.coordination.v1.leases.update", `"resourceName": "coordination.k8s.io/v1/namespaces/kube-node-lease/leases/n"`, false, false},
		{"sh.karpenter.v1.nodeclaims.status.patch", `"status": {}`, false, true},
		{"io.k8s.core.v1.events.create", `"request": {"involvedObject": {"kind": "NodeClaim"}}`, false, true},
		{"io.k8s.core.v1.events.create", `"request": {"involvedObject": {"kind": "Pod"}}`, false, false},
		{"io.k8s.core.v1.pods.list", `"status": {}`, false, false},
	} {
		entry := fmt.Sprintf(`{"logName": "projects/p/logs/cloudaudit.googleapis.com%%2Fdata_access", "resource": {"type": "k8s_cluster"},
			"protoPayload": {"methodName": %q, %s}}`, c.method, c.fields)
		assert.Equal(t, c.feed, feed.selects(t, entry), "the feed: %s %s", c.method, c.fields)
		assert.Equal(t, c.drains, drains.selects(t, entry), "drains: %s %s", c.method, c.fields)
	}
}
