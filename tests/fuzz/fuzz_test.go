// Package fuzz holds the parsers' fuzz targets, apart from the servers' clients so that little is instrumented.
package fuzz

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/source/auditlog"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/source/logfile"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

const second = time.Second

// requireSound checks that facts survive the store's encoding, and can be reduced.
func requireSound(t *testing.T, facts []fact.Fact) {
	memory := projection.NewMemory(time.Minute, time.Minute)
	for _, f := range facts {
		encoded, err := json.Marshal(f)
		require.NoError(t, err)
		var decoded fact.Fact
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		require.Equal(t, f, decoded)
		memory.Add(f)
		_, err = memory.Pods(t.Context(), projection.PodQuery{Cluster: f.Cluster})
		require.NoError(t, err)
	}
	for id := range memory.LostNodes() {
		_, err := projection.ParseEpisodeID(id)
		require.NoError(t, err)
	}
}

func seedCluster() *simulate.Cluster {
	c := simulate.New("prod", time.Date(2026, 3, 3, 2, 10, 0, 0, time.UTC))
	node, web := c.Node("gke-1", "a", 0), c.Workload(fact.Deployment, "shop", "web")
	web.Run(node, 0).Delete(5*second, 30*second)
	web.Run(node, 0).Evict(second).ShutDown(5*second).Delete(6*second, 0)
	c.Node("gke-2", "a", 0).Delete(second)
	node.Preempt(9 * second)
	c.Pulses(0, 0)
	return c
}

func FuzzGKELog(f *testing.F) {
	for _, entry := range seedCluster().Take() {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry []byte) {
		if logfile.CheckLimits(entry) != nil {
			return
		}
		parsed, _, err := gkelog.ParseWithSightings(entry, true)
		if err != nil {
			require.NotContains(t, err.Error(), simulate.Secret)
		}
		requireSound(t, parsed.Facts)
	})
}

func FuzzAuditLog(f *testing.F) {
	events, err := os.ReadFile("../testdata/control-plane/lab-sequence.jsonl")
	require.NoError(f, err)
	for event := range bytes.Lines(events) {
		f.Add(event)
	}
	f.Fuzz(func(t *testing.T, event []byte) {
		if logfile.CheckLimits(event) != nil {
			return
		}
		if parsed, _, err := auditlog.ParseWithSightings(event, fact.Cluster{Project: "-", Location: "-", Name: "lab"}, true); err == nil {
			requireSound(t, parsed.Facts)
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	c := seedCluster()
	f.Add(c.Snapshot())
	f.Fuzz(func(t *testing.T, list []byte) {
		s, err := snapshot.ReadFile("-", bytes.NewReader(list), time.Time{})
		if err != nil {
			require.NotContains(t, err.Error(), simulate.Secret)
			return
		}
		requireSound(t, s.Facts(c.ID))
	})
}
