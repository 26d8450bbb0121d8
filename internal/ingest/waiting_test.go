package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/store/document"
)

const clusterWait = 10 * time.Minute

var errDown = errors.New("down")

// tap counts the reads of waiting VMs as Firestore bills them, and lets a test step in before a call.
type tap struct {
	document.Database
	reads        int
	beforeFind   func(document.Query) error
	beforeUpdate func([]document.Ref) error
}

func (b *bench) tap() *tap {
	t := &tap{beforeFind: func(document.Query) error { return nil }, beforeUpdate: func([]document.Ref) error { return nil }}
	b.Store.Wrap(func(db document.Database) document.Database {
		t.Database = db
		return t
	})
	return t
}

func (t *tap) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	if err := t.beforeFind(query); err != nil {
		return nil, err
	}
	docs, err := t.Database.Find(ctx, query)
	if query.Index.Collection == document.WaitingVMs {
		t.reads += max(len(docs), 1)
	}
	return docs, err
}

func (t *tap) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	if err := t.beforeUpdate(refs); err != nil {
		return err
	}
	return t.Database.Update(ctx, refs, change)
}

// sweeper is a sweep, and what it has done.
type sweeper struct {
	ingest.VMSweep
	woken   []ingest.Wake
	skipped map[fact.Reason]int
	refusal error
}

func (b *bench) sweeper() *sweeper {
	w := &sweeper{skipped: map[fact.Reason]int{}}
	w.VMSweep = ingest.VMSweep{
		Projector: b.Projector, ClusterWait: clusterWait,
		Skipped: func(_ fact.Fact, reason fact.Reason) { w.skipped[reason]++ },
		Wake: func(_ context.Context, wakes []ingest.Wake) error {
			if w.refusal == nil {
				w.woken = append(w.woken, wakes...)
			}
			return w.refusal
		},
	}
	return w
}

// sweepFor moves the clock on, with a pass every 10 s.
func (b *bench) sweepFor(d time.Duration, sweepers ...*sweeper) {
	for end := b.now + d; b.now < end; {
		b.now += 10 * s
		for _, w := range sweepers {
			require.NoError(b.t, w.Pass(b.t.Context()))
		}
	}
}

func (b *bench) loseVMs(prefix string, n int) {
	for i := range n {
		b.SystemEvent("preempted", fmt.Sprint(prefix, i), b.Zone("a"), 0)
	}
	require.True(b.t, b.apply(b.facts()).Unresolved)
}

func (b *bench) waiting() int {
	vms, err := b.Store.WaitingVMs(b.t.Context())
	require.NoError(b.t, err)
	return len(vms)
}

// onEachArrival runs a test with the loss of the bench's Node, and each kind of fact that can make its name known.
func onEachArrival(t *testing.T, test func(t *testing.T, b *bench, loss, arrival []fact.Fact)) {
	for _, kind := range []fact.Kind{fact.NodeCreated, fact.PodBound, fact.PodStatus} {
		t.Run(string(kind), func(t *testing.T) {
			b := newBench(t)
			b.web.Run(b.node, -50*s)
			facts := b.facts()
			i := slices.IndexFunc(facts, func(f fact.Fact) bool { return f.Kind == kind })
			b.node.Preempt(0)
			test(t, b, b.facts(), facts[i:i+1])
		})
	}
}

func (b *bench) wakeOfNode() ingest.Wake {
	return ingest.Wake{Workflow: b.newEpisode().ID, Node: b.node.Name}
}

func TestANodesArrivalPlacesItsWaitingVM(t *testing.T) {
	onEachArrival(t, func(t *testing.T, b *bench, loss, arrival []fact.Fact) {
		assert.Equal(t, ingest.Result{Unresolved: true}, b.apply(loss))
		for _, delivery := range []string{"the first", "one after a crash before the signal"} {
			result := b.apply(arrival)
			assert.Contains(t, result.Wakes, b.wakeOfNode(), delivery)
			assert.Equal(t, []string{loss[0].ID}, result.Placed, delivery)
		}
		assert.Len(t, b.correlate(b.newEpisode()).Losses, 1)
	})
}

func TestACrashBetweenStoringANameAndLookingForItsVMsLosesNothing(t *testing.T) {
	onEachArrival(t, func(t *testing.T, b *bench, loss, arrival []fact.Fact) {
		b.apply(loss)
		tap := b.tap()
		tap.beforeFind = func(query document.Query) error {
			if query.Index == document.WaitingVMsByName {
				return errDown
			}
			return nil
		}
		_, err := b.Apply(t.Context(), arrival)
		require.ErrorIs(t, err, errDown)
		tap.beforeFind = func(document.Query) error { return nil }
		assert.Contains(t, b.apply(arrival).Wakes, b.wakeOfNode())
	})
}

func TestANodeThatArrivesJustBeforeAWaitIsStoredIsFound(t *testing.T) {
	onEachArrival(t, func(t *testing.T, b *bench, loss, arrival []fact.Fact) {
		arrived := false
		b.tap().beforeUpdate = func(refs []document.Ref) error {
			if refs[0].Collection == document.WaitingVMs && !arrived {
				arrived = true
				assert.Empty(t, b.apply(arrival).Placed)
			}
			return nil
		}
		assert.Equal(t, ingest.Result{Wakes: []ingest.Wake{b.wakeOfNode()}}, b.apply(loss))
		assert.True(t, arrived)
	})
}

func TestANodeInAnotherZoneLeavesTheVMWaiting(t *testing.T) {
	b := newBench(t)
	node := b.facts()
	b.SystemEvent("preempted", b.node.Name, b.Zone("b"), 0)
	b.apply(b.facts())
	assert.Equal(t, ingest.Result{}, b.apply(node))
	assert.Equal(t, 1, b.waiting())
}

func TestOrdinaryEntriesReadNoWaitingVMs(t *testing.T) {
	b := newBench(t)
	b.apply(b.facts())
	b.loseVMs("ci-", 3)
	tap := b.tap()
	b.web.Run(b.node, -50*s).Delete(-10*s, 0)
	b.Pulses(0, 20*s)
	b.node.Preempt(20 * s)
	for _, f := range b.facts() {
		b.apply([]fact.Fact{f})
	}
	assert.Zero(t, tap.reads)
}

func TestSweepsGiveUpOnTimeAndCountEachVMOnce(t *testing.T) {
	b := newBench(t)
	tap, first, second := b.tap(), b.sweeper(), b.sweeper()
	b.sweepFor(time.Minute, first, second)
	b.loseVMs("ci-", 250)
	b.loseVMs("gke-elsewhere-", 1)
	tap.reads = 0

	b.sweepFor(clusterWait-10*s, first, second)
	assert.Empty(t, first.skipped)
	assert.Empty(t, first.woken)
	b.sweepFor(10*s, first, second)
	assert.Equal(t, 2*251, tap.reads, "each sweep listed each VM once")
	assert.Equal(t, map[fact.Reason]int{fact.NotAClusterVM: 250}, first.skipped)
	assert.Empty(t, second.skipped)
	require.Len(t, first.woken, 1)
	assert.Contains(t, first.woken[0].Workflow, "/unknown/")
	assert.Zero(t, b.waiting())
}

func TestAWaitIsKeptUntilItsEpisodeIsWoken(t *testing.T) {
	b := newBench(t)
	b.loseVMs("gke-elsewhere-", 1)
	b.now += clusterWait
	w := b.sweeper()
	w.refusal = errDown
	require.ErrorIs(t, w.Pass(t.Context()), errDown)
	assert.Equal(t, 1, b.waiting())

	w.refusal = nil
	b.sweepFor(10*s, w)
	assert.Len(t, w.woken, 1)
	assert.Zero(t, b.waiting())
}

func TestAVMThatCannotBeStoredHoldsUpNoOther(t *testing.T) {
	b := newBench(t)
	b.loseVMs("ci-", 20)
	b.loseVMs("gke-bad-", 1)
	b.tap().beforeUpdate = func(refs []document.Ref) error {
		if slices.ContainsFunc(refs, func(ref document.Ref) bool { return strings.Contains(ref.Key, "gke-bad-") }) {
			return errDown
		}
		return nil
	}
	b.now += clusterWait
	w := b.sweeper()
	require.ErrorIs(t, w.Pass(t.Context()), errDown)
	assert.Equal(t, map[fact.Reason]int{fact.NotAClusterVM: 20}, w.skipped)
	assert.Equal(t, 1, b.waiting())
}

func TestAPrefixPlacesAWaitingVMOnceItsClusterHasAFeed(t *testing.T) {
	b := newBench(t)
	b.Take()
	b.Router.Prefixes = []route.Prefix{{Prefix: "gke-prod-", Cluster: fact.Cluster{Project: fact.Absent, Location: fact.Absent, Name: "prod"}}}
	w := b.sweeper()
	b.sweepFor(10*s, w)
	b.node.Preempt(0)
	require.True(t, b.apply(b.facts()).Unresolved)
	b.loseVMs("ci-", 1)
	b.sweepFor(time.Minute, w)

	b.Pulses(0, 0)
	b.apply(b.facts())
	b.sweepFor(10*s, w)
	assert.Equal(t, []ingest.Wake{b.wakeOfNode()}, w.woken)
	assert.Equal(t, 1, b.waiting())
}

func TestAnotherInstallationsVMIsLeftToItAtFirst(t *testing.T) {
	b := newBench(t)
	b.Router.Only = []fact.Cluster{{Project: "other", Location: "us-east1", Name: "prod"}}
	node := b.facts()
	b.node.Preempt(0)
	b.apply(b.facts())
	assert.Empty(t, b.apply(node).Placed)
	w := b.sweeper()
	b.sweepFor(clusterWait+time.Minute, w)
	assert.Equal(t, 1, b.waiting())
	b.sweepFor(clusterWait, w)
	assert.Equal(t, map[fact.Reason]int{fact.NotOurCluster: 1}, w.skipped)
}

func TestAWaitOfAnEarlierReleaseIsPlacedWhenItRunsOut(t *testing.T) {
	b := newBench(t)
	node := b.facts()
	b.node.Preempt(0)
	loss := b.facts()
	b.apply(loss)
	ref := document.Ref{Collection: document.WaitingVMs, Key: loss[0].ID}
	require.NoError(t, b.tap().Update(t.Context(), []document.Ref{ref}, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		doc := found[ref]
		doc.Fields[document.Name] = ""
		return []document.Document{doc}, nil
	}))
	b.apply(node)
	w := b.sweeper()
	b.sweepFor(clusterWait, w)
	assert.Equal(t, []ingest.Wake{b.wakeOfNode()}, w.woken)
}
