package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

// smallLog has one Pod on one Node, which is preempted at 02:13 and then replaced under its name.
func smallLog(name string) (c *simulate.Cluster, log string) {
	c = simulate.New(name, time.Date(2026, 3, 3, 2, 13, 0, 0, time.UTC))
	node := c.Node("gke-"+name+"-1", "a", -time.Hour)
	c.Workload(fact.StatefulSet, "data", "cache").Run(node, -time.Minute)
	node.Preempt(0)
	c.Node(node.Name, "a", 2*time.Minute)
	return c, string(bytes.Join(c.Take(), []byte("\n"))) + "\n"
}

func saved(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestReplayReportsABrokenEntryAndGoesOn(t *testing.T) {
	_, log := smallLog("prod")
	first, rest, _ := strings.Cut(log, "\n")
	path := saved(t, "logs.json", first+"\n"+first[:100]+"\n"+rest)
	got := nodefall(t, "replay", path)
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stderr, path+":2: skipped")
	assert.Contains(t, got.stdout, "prod: data/cache lost 1 Pod, fell to 0 of 1 ready, not back yet (counts incomplete)")
	assert.Contains(t, got.stdout, "1 malformed")
}

func TestReplayExplainsAnInputThatItCannotUse(t *testing.T) {
	for content, want := range map[string]string{
		"":                                    "it is empty",
		"insertId,timestamp,logName\na,b,c\n": "CSV",
		`{"insertId":"a","protoPayl`:          "could not be read",
		`{"logName":"stdout","textPayload":"hello"}`: "no Kubernetes audit entry",
	} {
		got := nodefallWithInput(t, content, "replay", "-")
		assert.Equal(t, 1, got.code)
		assert.Contains(t, got.stderr, want)
		assert.Contains(t, got.stderr, "gcloud logging read")
	}
	audit := nodefall(t, "replay", "../../tests/testdata/control-plane/lab-sequence.jsonl")
	assert.Equal(t, 2, audit.code)
	assert.Contains(t, audit.stderr, "--cluster NAME")
}

func TestReplayPrintsEmptyListsAsLists(t *testing.T) {
	_, log := smallLog("prod")
	first, _, _ := strings.Cut(log, "\n")
	got := nodefallWithInput(t, first, "replay", "-", "-o", "json").stdout
	assert.Contains(t, got, `"episodes": []`)
	assert.Contains(t, got, `"skipped": {}`)
}

func TestASnapshotAmongSeveralClustersNeedsTheClustersName(t *testing.T) {
	prod, log := smallLog("prod")
	_, other := smallLog("dev")
	args := []string{"replay", saved(t, "logs.json", log+other), "--snapshot", saved(t, "snapshot.json", string(prod.Snapshot()))}
	got := nodefall(t, args...)
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "acme/asia-northeast3/dev, acme/asia-northeast3/prod")
	assert.Equal(t, 2, nodefall(t, append(args, "--cluster", "prdo")...).code)
	assert.Contains(t, nodefall(t, append(args, "--cluster", "prod")...).stdout, "prod is known in full")
}

func TestPodsAnswersFromFiles(t *testing.T) {
	_, log := smallLog("prod")
	path := saved(t, "logs.json", log)
	at := func(when string) string {
		return nodefall(t, "pods", "--node", "gke-prod-1", "--at", when, path).stdout
	}
	assert.Regexp(t, `(?s)to 2026-03-03T02:15:00Z.*Trusted: +yes.*data/cache-0`, at("2026-03-03 11:12:30 +09:00"))
	assert.Regexp(t, `Trusted: +yes\nPods: +0`, at("2026-03-03T02:15:00Z"))
	assert.Contains(t, at("1h ago"), "the feed has not reached that time")
	assert.Contains(t, nodefall(t, "pods", "data/cache-0", path).stdout, "Hit by spot-preemption at 2026-03-03T02:13:00Z")
	assert.Equal(t, 1, nodefall(t, "pods", "data/nobody", path).code)
	assert.Equal(t, 2, nodefall(t, "pods", "--node", "gke-prod-1", "--at", "03/03/2026", path).code)
}

func TestReadersDoNotInventAStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "typo.db")
	got := nodefall(t, "episodes", "-/-/prod/zone/20260303T0210Z", "--store", "sqlite:"+path)
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, "no store at")
	assert.NoFileExists(t, path)
	assert.Equal(t, 2, nodefall(t, "episodes").code)
}
