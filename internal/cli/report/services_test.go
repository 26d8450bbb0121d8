package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/reading"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const week = 7 * 24 * time.Hour

func in(namespace string, d dip.Dip) dip.Dip {
	d.Namespace = namespace
	return d
}

func namesOf(r *Report) (names []string) {
	for _, s := range r.Services {
		names = append(names, r.Label(s.ServiceName))
	}
	return names
}

func TestOutagesRankFirstAndThenThePriorityNamespaces(t *testing.T) {
	h := newHistory(t)
	h.options.PriorityNamespaces = []string{"pay*"}
	h.saveDips(
		dipOf("harmless", time.Hour, 900), in("payments", dipOf("harmless", time.Hour, 8)),
		alone(down("tool", 2*time.Hour, 3000)), down("short", time.Hour, 20), down("long", time.Hour, 200), in("payments", alone(down("api", time.Hour, 8))),
	)
	assert.Equal(t, []string{"payments/api", "shop/long", "shop/short", "shop/tool", "payments/harmless", "shop/harmless"}, namesOf(h.report("")))
}

func TestTheFiltersPickServicesByAnyOfTheirNames(t *testing.T) {
	h := newHistory(t)
	h.options.Rules.Services = []dip.Rule{{Match: []string{"dev/*"}, Ignore: true}}
	twins := down("web", time.Hour, 20)
	twins.Workloads = []dip.Workload{{Kind: fact.Deployment, Name: "web-spot"}, {Kind: fact.Deployment, Name: "web-standard"}}
	h.saveDips(twins, in("payments", down("web", time.Hour, 40)), in("dev", dipOf("web", time.Hour, 20)), in("kube-system", dipOf("metrics", time.Hour, 20)))

	for _, c := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{}, []string{"payments/web", "shop/web"}},
		{Filter{Namespaces: []string{"s*"}}, []string{"shop/web"}},
		{Filter{Namespaces: []string{"dev"}}, []string{"dev/web"}},
		{Filter{Services: []string{"web-spot"}}, []string{"shop/web"}},
		{Filter{Services: []string{"payments/*", "metrics"}}, []string{"payments/web", "kube-system/metrics"}},
		{Filter{Namespaces: []string{"shop"}, Services: []string{"payments/web"}}, nil},
	} {
		h.options.Filter = c.filter
		assert.Equal(t, c.want, namesOf(h.report("")), c.filter)
	}
	assert.NotContains(t, text(t, h.report("")), "No outage", "a mistyped name is no good news")
}

func TestAnOutageAcrossAWindowsEdgeGivesEachSideItsOwnTime(t *testing.T) {
	h := newHistory(t)
	h.saveDips(down("web", week+time.Minute, 100))

	r := h.report("")
	assert.Equal(t, []int{40, 60}, []int{r.Services[0].SecondsAtZero, r.Services[0].Before.SecondsAtZero})
	assert.Equal(t, Phases{Starting: 15, BecomingReady: 25}, r.Services[0].Phases)
	assert.Contains(t, text(t, r), "40 s at zero, within this window")

	h.options.Until = "2026-03-01"
	earlier := h.report("")
	assert.Equal(t, []time.Time{monday.Add(-2 * week), monday.Add(-week)}, []time.Time{earlier.From, earlier.To})
	assert.Equal(t, 60, earlier.Totals.SecondsAtZero)
	assert.True(t, earlier.Services[0].StillOut)
	assert.Zero(t, earlier.Totals.Recovery.Count)
}

func TestAServiceThatHasBeenDownSinceBeforeTheWindowIsDownForAllOfIt(t *testing.T) {
	h := newHistory(t)
	h.pulses(30*24*time.Hour, 10*time.Hour, 9*time.Hour, 0)
	h.saveDips(unended(down("web", 2*week, 0)))

	r := h.report("1d")
	assert.Equal(t, 23*hour, r.Services[0].SecondsAtZero, "nothing is known of the gap")
	assert.Equal(t, Phases{WaitingForNode: 23 * hour}, r.Services[0].Phases)
	assert.Contains(t, text(t, r), "Not seen to come back by the window's end: shop/web.")
}

func TestACureShows(t *testing.T) {
	h := newHistory(t)
	h.saveDips(down("web", week+time.Hour, 100))
	got := text(t, h.report(""))
	assert.Contains(t, got, "No outage.\n  The window before: 1 outage in 1 service, 1 min 40 s at zero.")
	assert.Regexp(t, `shop/web +0 \(was 1\) +0 s \(was 1 min 40 s\)`, got)

	h.options.Filter.Services = []string{"web"}
	assert.Contains(t, text(t, h.report("")), "\nNo outage.\n")
}

func TestADeadFeedIsNoCure(t *testing.T) {
	h := newHistory(t)
	h.pulses(30*24*time.Hour, week-time.Hour)
	h.saveDips(down("web", week+time.Hour, 100))
	r := h.report("")
	assert.False(t, r.Services[0].Complete)
	assert.Regexp(t, `shop/web +0\? \(was 1\)`, text(t, r))
}

func TestAStatefulSetIsNotToldToAddADeployment(t *testing.T) {
	h := newHistory(t)
	d := down("db", time.Hour, 20, advice.AllOnSpot)
	d.Workloads[0].Kind = fact.StatefulSet
	h.saveDips(d)
	assert.Contains(t, h.report("").Changes[0].Fix, "spread over the capacity type")
}

func TestAWindowBeforeThatWasNotWatchedIsNoQuietOne(t *testing.T) {
	h := newHistory(t)
	h.pulses(8*24*time.Hour, 0)
	assert.Nil(t, h.report("").Before)

	h.pulses(12*24*time.Hour, 0)
	r := h.report("")
	assert.False(t, r.Before.Complete)
	assert.Contains(t, text(t, r), "The window before, of which 71% was watched: no outage was seen.")
	assert.Contains(t, text(t, r), "0 forced (was at least 0)")

	h.pulses(400*24*time.Hour, 0)
	for since, isKept := range map[timetext.Bound]bool{"45d": true, "70d": false} {
		assert.Equal(t, isKept, h.report(since).Before != nil, since)
	}
}

func TestEachOutageCountsTowardsItsCheapestCureAndWhatDrewItOut(t *testing.T) {
	h := newHistory(t)
	drain := down("drained", time.Hour, 8, advice.AllOnSpot)
	drain.Causes = []fact.Cause{fact.Consolidation}
	h.saveDips(
		down("api", time.Hour, 120, advice.SharedNode, advice.AllOnSpot), down("api", 2*time.Hour, 120, advice.SharedNode), down("api", 3*time.Hour, 120, advice.SharedNode),
		down("api", 4*time.Hour, 40, advice.AllOnSpot), unended(alone(down("tool", time.Minute, 0))), drain, down("standard", time.Hour, 4),
	)
	r := h.report("")
	var got []string
	for _, change := range r.Changes {
		got = append(got, fmt.Sprint(change.Kind, " ", change.SecondsAtZero))
	}
	assert.Equal(t, []string{"shared-node 360", "single-replica 60", "unschedulable 60", "all-on-spot 40", "drained-together 8", "lost-together 4"}, got)
	assert.Contains(t, text(t, r), "shop/api: both replicas shared a Node in 3 of 4 outages, 6 min at zero.\n  "+advice.SharedNode.Fix())
	assert.Equal(t, 6, r.Totals.SpotOutages)
}

func TestEveryObstacleHasAChange(t *testing.T) {
	for _, obstacle := range fact.Obstacles {
		assert.NotEmpty(t, changeWords[ChangeKind(obstacle)].fix, obstacle)
	}
}

func TestTheChangeForTheFirstServiceIsNeverCrowdedOut(t *testing.T) {
	h := newHistory(t)
	pulling := unended(alone(down("other-tool", time.Hour, 0)))
	pulling.Stuck[0], pulling.Replacements[0].Held[0].Obstacle = fact.ImagePull, fact.ImagePull
	h.saveDips(unended(alone(down("tool", time.Hour, 0))), pulling, down("api", time.Hour, 20, advice.SharedNode))

	r := h.report("")
	require.Len(t, r.Changes, 4)
	assert.Equal(t, SharedNode, r.FirstChanges()[2].Kind)
}

func TestStoredSignalsShowWithoutAPrometheus(t *testing.T) {
	h := newHistory(t)
	dips := []dip.Dip{down("api", time.Hour, 200), down("api", 2*time.Hour, 20)}
	h.saveDips(dips...)
	errors := func(state dip.SignalState, worst float64) reading.Record {
		return reading.Record{Signals: dip.Signals{{Name: "errors", Unit: dip.Ratio, State: state, Usual: new(0.001), Worst: &worst}}}
	}
	readings := map[string]reading.Record{dips[0].Tracking.ID: errors(dip.Unchanged, 0.001), dips[1].Tracking.ID: errors(dip.Changed, 0.08)}
	require.NoError(t, h.store.SaveReadings(t.Context(), store.Guard{}, readings))

	r := h.report("")
	assert.Equal(t, new(0.08), r.Services[0].Signals[0].Worst)
	assert.Regexp(t, `2 dips: .*errors 0.1% → 8%`, text(t, r))
}
