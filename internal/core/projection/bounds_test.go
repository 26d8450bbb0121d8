package projection_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

var web = fact.Owner{Kind: fact.StatefulSet, Name: "web"}

// repeatable are the events that a cluster can send without end, each by its time in seconds.
var repeatable = []func(s int) fact.Fact{
	func(s int) fact.Fact {
		return podEvent(fact.PodTerminating, s, fact.Pod{Node: "n", Owner: web, Created: at(-60), Scheduled: at(-60), Deadline: at(s + 300)})
	},
	func(s int) fact.Fact { return podEvent(fact.PodTerminating, s, fact.Pod{Deadline: at(s + 1)}) },
	func(s int) fact.Fact {
		return podEvent(fact.PodTerminating, s, fact.Pod{Deadline: at(s + 30), Presumed: true})
	},
	func(s int) fact.Fact {
		return podEvent(fact.PodTerminating, s, fact.Pod{Deadline: at(s), Presumed: true, Retired: true})
	},
	func(s int) fact.Fact { return podEvent(fact.PodDeleted, s, fact.Pod{Node: "n", Owner: web}) },
	func(s int) fact.Fact { return podEvent(fact.PodDeleted, s, fact.Pod{Unwanted: true}) },
	func(s int) fact.Fact {
		return podEvent(fact.PodStatus, s, fact.Pod{Node: "n", Finished: true, Ready: fact.NotReady})
	},
	func(s int) fact.Fact {
		return podEvent(fact.PodStatus, s, fact.Pod{Node: "n", Stop: fact.StopShutdown})
	},
	func(s int) fact.Fact {
		return podEvent(fact.PodStatus, s, fact.Pod{Node: "n", Finished: true, Stop: fact.StopRefused})
	},
	func(s int) fact.Fact {
		return podEvent(fact.PodSeen, s, fact.Pod{Node: "n", Owner: web, Finished: true, StoppedAt: at(s - 5)})
	},
	func(s int) fact.Fact { return podEvent(fact.PodSeen, s, fact.Pod{Node: "n", NodeUID: "a", Owner: web}) },
	func(s int) fact.Fact { return podEvent(fact.PodBound, s, fact.Pod{Node: "n"}) },
	func(s int) fact.Fact { return podEvent(fact.PodStatus, s, fact.Pod{Node: "n", Held: fact.CrashLoop}) },
	func(s int) fact.Fact {
		return podEvent(fact.PodStatus, s, fact.Pod{Node: "n", Ready: []fact.Readiness{fact.Ready, fact.NotReady}[s%2]})
	},
}

// anyRuns is a ready Pod to which a few things then happen again and again.
func anyRuns(t *rapid.T) []fact.Fact {
	facts := []fact.Fact{
		podEvent(fact.PodCreated, -60, fact.Pod{Node: "n", Owner: web}),
		podEvent(fact.PodStatus, -50, fact.Pod{Node: "n", Running: true, Ready: fact.Ready}),
	}
	for run := range rapid.IntRange(1, 4).Draw(t, "runs") {
		event := repeatable[rapid.IntRange(0, len(repeatable)-1).Draw(t, "event")]
		from, every := rapid.IntRange(0, 600).Draw(t, "from"), rapid.SampledFrom([]int{1, 7, 21}).Draw(t, "every")
		for i := range rapid.SampledFrom([]int{1, 12, 12, 30, 30, 30, 30, 210}).Draw(t, "times") {
			f := event(from + i*every)
			f.ID = fmt.Sprint(run, "-", i)
			facts = append(facts, f)
		}
	}
	return facts
}

func unbounded(facts []fact.Fact) projection.Pod {
	pod := projection.Pod{Cluster: cluster, Namespace: "shop", Name: "n", UID: "p"}
	for _, f := range facts {
		pod.Events = append(pod.Events, f.Event)
	}
	slices.SortFunc(pod.Events, fact.Compare)
	return pod
}

func bounded(facts []fact.Fact) (pod projection.Pod) {
	for _, f := range facts {
		pod.Add(f)
	}
	return pod
}

// dipsOf is what the loss of the Pod's Node at a time did to its service.
func dipsOf(pod projection.Pod, lostAt int) []dip.Dip {
	lost := event(fact.NodeLost, lostAt, "")
	lost.Loss = &fact.Loss{ID: lost.ID, At: lost.At, Cause: fact.SpotPreemption}
	node := projection.Node{Cluster: cluster, Name: "n"}
	node.Add(event(fact.NodeCreated, -100, "a"), time.Minute)
	node.Add(lost, time.Minute)
	return dip.Find(dip.Evidence{
		Family: dip.FamilyOf("shop", web), Pods: placement.Reduce([]projection.Pod{pod}),
		Nodes: map[string]placement.Node{"n": placement.ReduceNode(node, time.Minute)},
		Feed:  &projection.Feed{Cluster: cluster, Newest: at(10000), Trusted: []time.Time{at(-100)}, Readiness: true},
	}, dip.Rules{LookBack: time.Minute, SettleMargin: time.Minute, OverdueAfter: 5 * time.Minute})
}

func reportsOfObstacles(pod projection.Pod) int {
	return len(slices.DeleteFunc(slices.Clone(pod.Events), func(e fact.Event) bool { return e.Pod.Held == "" }))
}

// withoutObstacles leaves out what the bound on their reports may change. To be unsure for that would silence an outage.
func withoutObstacles(dips []dip.Dip) []dip.Dip {
	for i := range dips {
		dips[i].Stuck, dips[i].StuckNow = nil, nil
	}
	return dips
}

func TestABoundedRecordGivesTheSameAnswersOrSaysThatItIsUnsure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts, lostAt := anyRuns(t), rapid.IntRange(0, 900).Draw(t, "lost at")
		arrived := slices.Clone(facts)
		switch rapid.IntRange(0, 2).Draw(t, "order") {
		case 0:
			arrived = rapid.Permutation(facts).Draw(t, "shuffled")
		case 1:
			slices.Reverse(arrived)
		}
		redelivered := rapid.SliceOfN(rapid.SampledFrom(facts), 0, 5).Draw(t, "again")
		whole, kept := unbounded(facts), bounded(append(arrived, redelivered...))
		require.LessOrEqual(t, len(kept.Events), 260)
		require.Equal(t, whole.Life(), kept.Life())

		want, got := dipsOf(whole, lostAt), dipsOf(kept, lostAt)
		if reportsOfObstacles(kept) < reportsOfObstacles(whole) {
			want, got = withoutObstacles(want), withoutObstacles(got)
		}
		if !slices.ContainsFunc(got, func(d dip.Dip) bool { return d.Doubt == dip.TooManyFlaps }) {
			require.Equal(t, want, got)
		}
	})
}

func TestAStartJustBeforeForgottenCrashesIsNoSureRecovery(t *testing.T) {
	facts := []fact.Fact{podEvent(fact.PodCreated, -60, fact.Pod{Node: "n", Owner: web}), podEvent(fact.PodStatus, -50, fact.Pod{Ready: fact.Ready})}
	facts = append(facts, podEvent(fact.PodStatus, 1, fact.Pod{Held: fact.CrashLoop}))
	for i := range 210 {
		facts = append(facts, podEvent(fact.PodStatus, 7*(i+1), fact.Pod{Ready: []fact.Readiness{fact.Ready, fact.NotReady}[i%2]}))
	}
	assert.Equal(t, dip.TooManyFlaps, dipsOf(bounded(facts), 0)[0].Doubt)
}

func TestAnIdleRepeatChangesNoLife(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := anyRuns(t)
		pod, i := unbounded(facts), rapid.IntRange(0, len(facts)-1).Draw(t, "event")
		if pod.RepeatOf(facts[i].Event).IsIdle() {
			without := unbounded(slices.Delete(facts, i, i+1))
			require.Equal(t, pod.Life(), without.Life())
		}
	})
}

func TestARecordStopsChangingOnceItsPodIsOver(t *testing.T) {
	for _, kind := range []int{0, 4, 6, 7, 9} {
		var pod projection.Pod
		written := 0
		for s := 0; s < 24*3600; s += 20 {
			if pod.Add(repeatable[kind](s)) == projection.Added {
				written++
			}
		}
		assert.LessOrEqual(t, written, 20, kind)
	}
}

func TestRefusalsAreKeptEveryFewSeconds(t *testing.T) {
	var facts []fact.Fact
	for s := range 600 {
		facts = append(facts, fact.Refusal(podEvent(fact.PodRefused, s, fact.Pod{}), web))
	}
	forwards := bounded(facts)
	slices.Reverse(facts)
	assert.Equal(t, forwards, bounded(facts))
	require.Len(t, forwards.Events, 120)
	for i, e := range forwards.Events[1:] {
		assert.Less(t, e.At.Sub(forwards.Events[i].At), 10*time.Second)
	}
	assert.Equal(t, at(599), forwards.Life().Ended)
}

func lossOf(id, seconds int) fact.Fact {
	f := event(fact.NodeLost, seconds, "a")
	f.Loss = &fact.Loss{ID: fmt.Sprint(id), At: at(60 * id), NotReady: true, Back: at(seconds)}
	return f
}

func TestAFullNodeRecordDropsOldDescriptionsAndThenOldLosses(t *testing.T) {
	node := projection.Node{Cluster: cluster, Name: "n"}
	node.Add(event(fact.NodeCreated, -100, "a"), time.Minute)
	for s := range 6000 {
		node.Add(lossOf(s/60, s), time.Minute)
	}
	losses := node.Losses()
	require.Greater(t, bulk.Of(node), bulk.Record)
	assert.Zero(t, node.Compact())
	assert.LessOrEqual(t, bulk.Of(node), bulk.Record)
	assert.Equal(t, losses, node.Losses())

	for id := 100; id < 4000; id++ {
		node.Add(lossOf(id, 60*id), time.Minute)
	}
	dropped := node.Compact()
	assert.LessOrEqual(t, bulk.Of(node), bulk.Record)
	assert.Equal(t, dropped.Add(time.Minute), node.Losses()[0].At)
	assert.Len(t, node.Episodes, len(node.Losses()))
	assert.Equal(t, at(-100), node.Generations()[0].Created, "the Node that is there stays known")
}

func TestSpansFindWhatAScanDoes(t *testing.T) {
	anyInterval := rapid.Custom(func(t *rapid.T) projection.Interval {
		from := rapid.IntRange(0, 30).Draw(t, "from")
		return projection.Interval{From: at(from), To: at(from + rapid.IntRange(0, 10).Draw(t, "length"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		intervals, in := rapid.SliceOf(anyInterval).Draw(t, "intervals"), anyInterval.Draw(t, "in")
		var want []int
		for i, other := range intervals {
			if !other.To.Before(in.From) && !other.From.After(in.To) {
				want = append(want, i)
			}
		}
		require.Equal(t, want, projection.NewSpans(intervals).Touching(in))
	})
}

func TestAStoredDipOutlastsTheLossThatAFullNodeRecordDropped(t *testing.T) {
	pod := unbounded([]fact.Fact{
		podEvent(fact.PodCreated, -60, fact.Pod{Node: "n", Owner: web}),
		podEvent(fact.PodStatus, -50, fact.Pod{Ready: fact.Ready}), podEvent(fact.PodDeleted, 30, fact.Pod{}),
	})
	stored := dipsOf(pod, 0)
	require.Len(t, stored, 1)

	node := projection.Node{Cluster: cluster, Name: "n"}
	for id := 100; id < 200; id++ {
		node.Add(lossOf(id, 60*id), time.Minute)
	}
	found := dip.Find(dip.Evidence{
		Pods: placement.Reduce([]projection.Pod{pod}), Nodes: map[string]placement.Node{"n": placement.ReduceNode(node, time.Minute)},
		Feed: &projection.Feed{Cluster: cluster, Newest: at(20000)}, Stored: stored,
	}, dip.Rules{})
	require.Len(t, found, 1)
	assert.Equal(t, stored[0].Hits, found[0].Hits)
}
