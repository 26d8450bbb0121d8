package snapshot_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

var origin = time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)

func list(t *testing.T, c *simulate.Cluster, at time.Duration) *snapshot.Snapshot {
	s, err := snapshot.ReadFile("-", bytes.NewReader(c.Snapshot()), origin.Add(at))
	require.NoError(t, err)
	return s
}

func feed(t *testing.T, memory *projection.Memory, c *simulate.Cluster) {
	for _, entry := range c.Take() {
		parsed, err := gkelog.Parse(entry)
		require.NoError(t, err)
		for _, f := range parsed.Facts {
			memory.Add(f)
		}
	}
}

func TestSeedsSayWhatHoldsAPod(t *testing.T) {
	c := simulate.New("prod", origin)
	node, web := c.Node("n1", "a", 0), c.Workload(fact.Deployment, "shop", "web")
	web.Instance = "eu"
	pending := web.Create(time.Second).Unschedulable(5*time.Second, "1 Insufficient cpu. "+simulate.Secret)
	pulling := web.Create(time.Second).Bind(node, 2*time.Second).Waiting(9*time.Second, "ImagePullBackOff")
	web.Run(node, time.Second)

	facts := list(t, c, time.Minute).Facts(c.ID)
	held := map[string]fact.Pod{}
	for _, f := range facts {
		if f.Pod != nil && f.Pod.Held != "" {
			held[f.Name+f.At.Format(" 05")] = *f.Pod
		}
		if f.Pod != nil && f.Pod.Owner.Kind != "" {
			assert.Equal(t, origin.Add(time.Second), f.Pod.Created)
			assert.Equal(t, "eu", f.Pod.Owner.Instance)
		}
	}
	assert.Equal(t, map[string]fact.Pod{
		pending.Name + " 05": {Held: fact.Unschedulable, Causes: fact.SchedulingCauses{NoRoom: true}},
		pulling.Name + " 09": {Held: fact.ImagePull},
	}, held)
	encoded, err := json.Marshal(facts)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), simulate.Secret)

	pending.Unschedulable(2*time.Minute, "2 Insufficient cpu.")
	assert.ElementsMatch(t, facts, list(t, c, time.Hour).Facts(c.ID), "a later list adds nothing")
}

func TestAnUnboundPodThatIsGoneIsStale(t *testing.T) {
	c, memory := simulate.New("prod", origin), projection.NewMemory(time.Minute, time.Minute)
	node, web := c.Node("n1", "a", 0), c.Workload(fact.Deployment, "shop", "web")
	gone, boundUnseen := web.Create(0), web.Create(0)
	web.Create(0)
	web.Create(0).ScaleDown(time.Second)
	web.Refuse(time.Second)
	feed(t, memory, c)
	gone.ScaleDown(time.Minute)
	boundUnseen.Bind(node, time.Minute)
	c.Take() // The feed misses these.

	s := list(t, c, time.Hour)
	web.Create(time.Hour - s.Blur/2) // too late for the list
	feed(t, memory, c)
	difference, err := s.Compare(t.Context(), memory, c.ID)
	require.NoError(t, err)
	require.Len(t, difference.OnlyInProjection, 1)
	assert.Equal(t, gone.UID, difference.OnlyInProjection[0].UID)
	require.Len(t, difference.OnlyInCluster, 1)
	assert.Equal(t, boundUnseen.UID, difference.OnlyInCluster[0].UID)

	for _, f := range append(s.Facts(c.ID), s.DeletionFacts(c.ID, difference.OnlyInProjection)...) {
		memory.Add(f)
	}
	difference, err = s.Compare(t.Context(), memory, c.ID)
	require.NoError(t, err)
	assert.True(t, difference.Empty(), difference)
}
