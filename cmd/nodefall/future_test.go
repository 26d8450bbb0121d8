package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/report"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/store"
)

var farFuture = time.Date(2198, 3, 3, 2, 0, 0, 0, time.UTC)

func reportOf(t *testing.T, got outcome) (r report.Report) {
	t.Helper()
	require.Equal(t, 0, got.code, got.stderr)
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &r))
	return r
}

func TestAnEntryDatedInTheFutureMovesNoWindowOfFiles(t *testing.T) {
	for name, misdate := range map[string]func(*simulate.Cluster){
		"a loss": func(c *simulate.Cluster) { c.SystemEvent("preempted", "gke-prod-spot-2", c.Zone("a"), 0) },
		"a pulse and a loss": func(c *simulate.Cluster) {
			c.Pulses(0, time.Minute)
			c.SystemEvent("preempted", "gke-prod-spot-2", c.Zone("a"), 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := simulate.New("prod", farFuture)
			misdate(c)
			logs := twoPreemptions() + "\n" + string(bytes.Join(c.Take(), []byte("\n")))
			ask := func(args ...string) outcome {
				return nodefallWithInput(t, logs, append(args, "-", "--timezone", "UTC")...)
			}

			whole := reportOf(t, ask("report", "-o", "json"))
			assert.Equal(t, time.Hour, whole.To.Sub(whole.From))
			assert.Equal(t, 2, whole.Forced.Losses)
			assert.Contains(t, whole.Window, "leaves out 1 lost Node dated in the future")
			assert.Equal(t, 1, reportOf(t, ask("report", "-o", "json", "--since", "30m")).Forced.Losses)

			assert.Contains(t, ask("episodes", "--since", "30m").stdout, "2026-03-03 02:50:00")
			assert.Contains(t, ask("episodes", "--since", "02:05", "--until", "02:15").stdout, "2026-03-03 02:10:00")
			assert.Contains(t, ask("why", "payments/api", "--at", "02:10").stdout, "gke-prod-spot-1")
			latest := ask("why", "payments/api").stdout
			assert.Contains(t, latest, "gke-prod-spot-1")
			assert.NotContains(t, latest, "2198")
			assert.Contains(t, latest, "dated in the future, and is left out")
		})
	}
}

func TestAStoredLossDatedInTheFutureMovesNoWindow(t *testing.T) {
	address, _ := storeWithIncident(t)
	addEpisodes(t, address, 1)
	s := openStore(t, address)
	soon := time.Now().UTC().Truncate(time.Second).Add(10 * time.Minute)
	for _, at := range []time.Time{soon, farFuture} {
		loss := fact.Loss{ID: "loss", At: at, Zone: "asia-northeast3-a"}
		e := episode.New(projection.EpisodeOf(fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: "prod"}, loss, time.Minute), time.Minute)
		e.Losses = []episode.Loss{{Loss: loss, Node: "spot-2", Impact: episode.Settled}}
		require.NoError(t, s.SaveEpisode(t.Context(), store.Guard{}, episode.Episode{}, e))
	}
	r := reportOf(t, nodefall(t, "report", "--store", address, "-o", "json"))
	assert.Equal(t, soon, r.To, "a cluster's clock may be a little ahead")
	assert.Equal(t, 2, r.Forced.Losses)
	assert.Contains(t, r.Window, "leaves out 1 lost Node dated in the future")
	assert.Contains(t, nodefall(t, "episodes", "--store", address).stdout, "2198-03-0")
}

func TestASnapshotIsNotDatedByAnObjectFromTheFuture(t *testing.T) {
	c := simulate.New("prod", time.Now().UTC().Truncate(time.Second))
	c.Workload(fact.Deployment, "shop", "web").Run(c.Node("gke-prod-spot-1", "a", -time.Hour), -time.Minute)
	snapshot := strings.Replace(string(c.Snapshot()), c.Origin.Add(-time.Hour).Format(time.RFC3339), farFuture.Format(time.RFC3339), 1)
	got := nodefallWithInput(t, snapshot, "bootstrap", "-", "--cluster", "prod", "--store", "sqlite:"+t.TempDir()+"/new.db")
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, "2198-03-03T02:00:00Z, which is in the future")
}
