package ingest_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	s   = time.Second
	day = 24 * time.Hour
)

// bench is a projector on SQLite, with a clock that the test moves.
type bench struct {
	*simulate.Cluster
	ingest.Projector
	t    *testing.T
	now  time.Duration
	node *simulate.Node
	web  *simulate.Workload
}

func newBench(t *testing.T) *bench {
	b := &bench{Cluster: simulate.New("prod", time.Date(2026, 3, 3, 2, 10, 0, 0, time.UTC)), t: t, now: 2 * time.Minute}
	b.Options = config.Defaults().IngestOptions()
	b.Now = func() time.Time { return b.Origin.Add(b.now) }
	options := config.Defaults().StoreOptions()
	options.Address, options.Now = store.SQLiteFile(filepath.Join(t.TempDir(), "store.db")), b.Now
	var err error
	b.Store, err = store.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { b.Store.Close() })
	b.node, b.web = b.Node("gke-prod-1", "a", -100*s), b.Workload(fact.Deployment, "shop", "web")
	return b
}

func (b *bench) facts() (facts []fact.Fact) {
	for _, entry := range b.Take() {
		parsed, err := gkelog.Parse(entry)
		require.NoError(b.t, err)
		facts = append(facts, parsed.Facts...)
	}
	return facts
}

// apply returns the last fact's result.
func (b *bench) apply(facts []fact.Fact) ingest.Result {
	results, err := b.Apply(b.t.Context(), facts)
	require.NoError(b.t, err)
	return results[len(results)-1]
}

func (b *bench) correlate(previous episode.Episode) episode.Episode {
	e, err := episode.Correlator{View: b.Store, Dips: b.Store, Rules: config.Defaults().Rules()}.Correlate(b.t.Context(), previous, episode.Request{Nodes: []string{b.node.Name}, Now: b.Now()})
	require.NoError(b.t, err)
	return e.Episode
}

func (b *bench) newEpisode() episode.Episode {
	return episode.New(projection.EpisodeID{Cluster: b.ID, Group: b.node.Zone, Start: b.Origin}, 10*time.Minute)
}

func TestWhichFactsWakeAnEpisode(t *testing.T) {
	b := newBench(t)
	victim, spare := b.web.Run(b.node, -50*s), b.Node("gke-prod-2", "a", -100*s)
	b.node.Preempt(0)
	facts := b.facts()
	wakes := []ingest.Wake{{Workflow: b.newEpisode().ID, Node: b.node.Name}}
	assert.Equal(t, ingest.Result{Wakes: wakes}, b.apply(facts))
	assert.Equal(t, ingest.Result{Wakes: wakes, Duplicate: true}, b.apply(facts), "a redelivery is signalled again")

	b.now = 3 * time.Hour
	for _, c := range []struct {
		name  string
		wakes bool
		do    func()
	}{
		{"a late binding", true, func() { b.web.Create(-9*s).Bind(b.node, -8*s) }},
		{"an eviction without a UID", true, func() { victim.Evict(-5 * s) }},
		{"a restart in place", true, func() { victim.Ready(30 * s) }},
		{"flapping hours later", false, func() { victim.NotReady(2 * time.Hour) }},
		{"a Pod on another Node", false, func() { b.web.Run(spare, -50*s) }},
		{"a Pod that came later", false, func() { b.web.Run(b.node, 100*s) }},
		{"the Node's delete", true, func() { b.node.Delete(200 * s) }},
		{"the next generation", false, func() { b.Node(b.node.Name, "a", 300*s) }},
	} {
		c.do()
		assert.Equal(t, c.wakes, len(b.apply(b.facts()).Wakes) > 0, c.name)
	}
}

func TestPermanentErrorsLeaveTheRestOfTheBatchAlone(t *testing.T) {
	b := newBench(t)
	b.web.Create(0).Bind(b.node, s)
	facts := b.facts()
	conflicting, watched := facts[2], facts[2]
	conflicting.Pod, watched.Source = &fact.Pod{Node: "elsewhere"}, fact.FromWatch
	b.apply(facts[:1])
	results, err := b.Apply(t.Context(), append(facts[1:], conflicting, watched))
	require.NoError(t, err)
	assert.Equal(t, []ingest.Result{{}, {}, {Rejected: fact.Conflict}, {Rejected: fact.OtherSource}}, results)
}

func TestTheVMOfAClusterOutsideTheAllowListIsSkippedAndNotCalledUnknown(t *testing.T) {
	b := newBench(t)
	b.Router.Only = []fact.Cluster{{Project: "-", Location: "-", Name: "other"}}
	b.web.Run(b.node, -50*s)
	assert.Equal(t, fact.NotOurCluster, b.apply(b.facts()).Rejected)
	b.node.Preempt(0)
	assert.Equal(t, ingest.Result{Rejected: fact.NotOurCluster}, b.apply(b.facts()))
	pods, err := b.Store.Pods(t.Context(), projection.PodQuery{Cluster: b.ID, Index: projection.ByCluster, Values: []string{""}})
	require.NoError(t, err)
	assert.Empty(t, pods)
}

func TestAnOldBindingDoesNotReviveAnExpiredPod(t *testing.T) {
	for name, feedGoesOn := range map[string]bool{"feed goes on": true, "feed is silent": false} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			pod := b.web.Create(0).Bind(b.node, s)
			binding := b.facts()
			pod.Delete(10*s, 0)
			b.apply(append(b.facts(), binding...))

			if b.now += 3*day + s; feedGoesOn {
				b.Pulses(b.now, b.now)
				b.apply(b.facts())
			}
			require.NoError(t, b.Store.Sweep(t.Context()))
			assert.Equal(t, fact.Stale, b.apply(binding).Rejected)
			pods, err := b.Store.Pods(t.Context(), projection.PodQuery{Cluster: b.ID, Index: projection.ByNode, Values: []string{b.node.Name}})
			require.NoError(t, err)
			assert.Empty(t, pods)
		})
	}
}

func TestAFutureDatedEntryDoesNotMoveTheStaleMark(t *testing.T) {
	b := newBench(t)
	b.Pulses(0, 0)
	b.Pulses(10*day, 10*day)
	b.apply(b.facts())
	b.web.Create(-50 * s)
	assert.Empty(t, b.apply(b.facts()).Rejected)
}

func TestASettledImpactOutlivesItsPods(t *testing.T) {
	b := newBench(t)
	b.web.Run(b.node, -50*s).ShutDown(s)
	b.node.Preempt(0)
	b.Pulses(0, 60*s)
	b.apply(b.facts())
	settled := b.correlate(b.newEpisode())
	require.Equal(t, episode.Settled, settled.Impact())
	require.Len(t, settled.Pods(), 1)

	b.now = 4 * day
	assert.Equal(t, settled, b.correlate(settled))
	afresh := b.correlate(b.newEpisode())
	assert.Equal(t, episode.Expired, afresh.Losses[0].CoverageGap)
}

func TestAPendingImpactBecomesUnknownWhenTheWaitRunsOut(t *testing.T) {
	b := newBench(t)
	b.Take()
	b.web.Run(b.node, -50*s)
	b.node.Preempt(0)
	b.apply(b.facts())
	e := b.correlate(b.newEpisode())
	assert.Equal(t, episode.Pending, e.Impact())
	b.now += 10 * time.Minute
	assert.Equal(t, episode.Unknown, b.correlate(e).Impact())
}
