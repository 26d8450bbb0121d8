package ingest_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

// podWrites counts the Pod records, with a UID or without, that are written.
type podWrites struct {
	document.Database
	count *int
}

func (w podWrites) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	return w.Database.Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		changed, err := change(found)
		for _, doc := range changed {
			if doc.Collection == document.Pods || doc.Collection == document.UIDlessEvents {
				*w.count++
			}
		}
		return changed, err
	})
}

// followWeb has every fact about the service wake the dips, as an open dip does.
func (b *bench) followWeb() {
	ctx, family := b.t.Context(), dip.FamilyOf("shop", fact.Owner{Kind: fact.Deployment, Name: "web", App: "web"})
	require.NoError(b.t, b.Store.UpdateFollowedCluster(ctx, store.Guard{}, b.ID, func(c *store.FollowedCluster) { c.Active = true }))
	require.NoError(b.t, b.Store.SaveFollowedFamilies(ctx, store.Guard{}, []store.FollowedFamily{{Cluster: b.ID, Family: family, Until: projection.Forever}}))
}

func (b *bench) stored(pod *simulate.Pod) []projection.Pod {
	query := projection.PodQuery{Cluster: b.ID, Index: projection.ByName, Values: []string{pod.Namespace + "/" + pod.Name}}
	pods, err := projection.FindPods(b.t.Context(), b.Store, query)
	require.NoError(b.t, err)
	return pods
}

func TestRepeatsThatChangeNothingWakeNobodyAndAreSeldomWritten(t *testing.T) {
	for name, c := range map[string]struct {
		repeat func(*simulate.Pod, time.Duration)
		writes int
	}{
		"deletes under a finalizer": {func(p *simulate.Pod, at time.Duration) { p.Delete(at, 0) }, 0},
		"deletes with a grace":      {func(p *simulate.Pod, at time.Duration) { p.Delete(at, 30*s) }, 0},
		"terminal statuses":         {func(p *simulate.Pod, at time.Duration) { p.ShutDown(at) }, 0},
		"evictions without a UID":   {func(p *simulate.Pod, at time.Duration) { p.Delete(at, 0).Evict(at + s) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			victim := b.web.Run(b.node, -50*s)
			b.node.Preempt(0)
			b.apply(b.facts())
			b.followWeb()
			c.repeat(victim, 10*s)
			first := b.facts()
			assert.Len(t, b.apply(first).Wakes, 2, "the episode and the dips")
			for at := 30 * s; at < 10*time.Minute; at += 20 * s {
				c.repeat(victim, at)
			}
			b.apply(b.facts())

			writes := 0
			b.Store.Wrap(func(db document.Database) document.Database { return podWrites{db, &writes} })
			for b.now = day; b.now < day+30*time.Minute; b.now += time.Minute {
				c.repeat(victim, b.now)
				assert.Empty(t, b.apply(b.facts()).Wakes)
			}
			assert.Equal(t, c.writes, writes)
			assert.Len(t, b.apply(first).Wakes, 2, "a redelivery of the one that mattered")
		})
	}
}

func TestEvictionsThatPutOffAPodsEndShareRecordsAndWakeNoOldEpisode(t *testing.T) {
	b := newBench(t)
	victim := b.web.Run(b.node, -50*s)
	b.node.Preempt(0)
	b.apply(b.facts())
	for at := 10 * s; at < time.Hour; at += 20 * s {
		victim.Evict(at)
	}
	b.now = time.Hour
	b.apply(b.facts())
	victim.Evict(time.Hour)
	assert.Empty(t, b.apply(b.facts()).Wakes)

	pod := b.stored(victim)[0]
	assert.Len(t, pod.Events, 3+10+7)
	assert.Equal(t, b.Origin.Add(10*s), pod.Life().Terminating)
	assert.Equal(t, b.Origin.Add(time.Hour+30*s), pod.Life().Ended)
}

func TestANodeNameKeepsHundredsOfLossesAndTellsWhenItIsFull(t *testing.T) {
	b := newBench(t)
	lose := func(times int) (full []string) {
		for range times {
			b.now += time.Minute
			b.node.Preempt(b.now)
			b.node.Delete(b.now + 10*s)
			b.node = b.Node(b.node.Name, "a", b.now+30*s)
		}
		results, err := b.Apply(t.Context(), b.facts())
		require.NoError(t, err)
		for _, result := range results {
			if result.FullNode != "" {
				full = append(full, result.FullNode)
			}
		}
		return slices.Compact(full)
	}
	assert.Empty(t, lose(500))
	nodes, err := b.Store.Nodes(t.Context(), b.ID, []string{b.node.Name})
	require.NoError(t, err)
	assert.Len(t, nodes[b.node.Name].Episodes, 500)
	assert.Equal(t, []string{b.ID.String() + "/" + b.node.Name}, lose(700))
}
