package ingest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

// passDays lets the feed run without a gap, and looks for leftovers each day.
func (b *bench) passDays(days int) {
	b.PulseGap = 2 * day
	for range days {
		b.Pulses(b.now, b.now)
		b.apply(b.facts())
		require.NoError(b.t, b.ExpireLeftovers(b.t.Context()))
		b.now += day
	}
}

// olderNode is one whose creation the feed lacks.
func (b *bench) olderNode(name string) *simulate.Node {
	b.Take()
	node := b.Node(name, "a", -day)
	b.Take()
	return node
}

func (b *bench) hasNode(name string) bool {
	nodes, err := b.Store.Nodes(b.t.Context(), b.ID, []string{name})
	require.NoError(b.t, err)
	return len(nodes) > 0
}

func TestAPodWhoseDeleteNeverCameExpiresOnceItsNodeHasGone(t *testing.T) {
	for name, c := range map[string]struct {
		afterDelete func(*bench, *simulate.Pod)
		noStatuses  bool
		stays       bool
	}{
		"for good":            {afterDelete: func(*bench, *simulate.Pod) {}},
		"for an hour":         {afterDelete: func(b *bench, _ *simulate.Pod) { b.Node(b.node.Name, "a", time.Hour) }, noStatuses: true},
		"and is back without": {afterDelete: func(b *bench, _ *simulate.Pod) { b.Node(b.node.Name, "a", 20*s) }},
		"and is back with it": {afterDelete: func(b *bench, p *simulate.Pod) { b.Node(b.node.Name, "a", 20*s); p.Ready(30 * s) }, stays: true},
		"and may have it":     {afterDelete: func(b *bench, _ *simulate.Pod) { b.Node(b.node.Name, "a", 20*s) }, noStatuses: true, stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			pod := b.web.Create(-50*s).Bind(b.node, -50*s)
			elsewhere := b.web.Create(-50*s).Bind(b.Node("gke-prod-2", "a", -100*s), -50*s)
			if !c.noStatuses {
				pod.Ready(-40 * s)
			}
			b.node.Delete(0)
			c.afterDelete(b, pod)
			b.passDays(3)
			assert.Len(t, b.stored(pod), 1)
			b.passDays(7)
			assert.Equal(t, c.stays, len(b.stored(pod)) > 0)
			assert.Len(t, b.stored(elsewhere), 1)
		})
	}
}

func TestANodeKnownOnlyByALossExpiresUnlessAPodShowsItAlive(t *testing.T) {
	b := newBench(t)
	dead, back := b.olderNode("gke-prod-dead"), b.olderNode("gke-prod-back")
	b.web.Run(dead, -50*s)
	survivor := b.web.Run(back, -50*s)
	dead.Preempt(0)
	back.Preempt(0)
	survivor.Ready(time.Minute)
	b.passDays(29)
	assert.True(t, b.hasNode(dead.Name))
	b.passDays(3)
	assert.False(t, b.hasNode(dead.Name))
	assert.True(t, b.hasNode(back.Name))
}

func TestANodeKnownOnlyByABindingExpiresOnceAListLacksIt(t *testing.T) {
	b := newBench(t)
	node := b.olderNode("gke-prod-old")
	pod := b.web.Run(node, -50*s)
	b.passDays(35)
	require.True(t, b.hasNode(node.Name), "it may be there")
	require.Len(t, b.stored(pod), 1)

	require.NoError(t, b.Store.UpdateFeed(t.Context(), b.ID, func(f *projection.Feed) { f.Trust(b.Now()) }))
	b.passDays(36)
	assert.False(t, b.hasNode(node.Name))
	assert.Empty(t, b.stored(pod))
}
