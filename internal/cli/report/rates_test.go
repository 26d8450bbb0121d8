package report

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// preempt stores episodes in the last week, each with so many losses of such Nodes.
func (h *history) preempt(labels fact.Node, episodes, each int) {
	for range episodes {
		age := time.Duration(1+h.serial) * 10 * time.Minute
		var losses []episode.Loss
		for range each {
			l := h.loss(age)
			l.Zone, l.Pool, l.MachineType = labels.Zone, labels.Pool, labels.MachineType
			losses = append(losses, l)
		}
		h.save(losses)
	}
}

func rateOf(t *testing.T, tally Tally, name string) Rate {
	i := slices.IndexFunc(tally.Rates, func(r Rate) bool { return r.Name == name })
	require.GreaterOrEqual(t, i, 0, name)
	return tally.Rates[i]
}

func TestARateIsLossesOverNodeHoursAndMarkedWhenTooFew(t *testing.T) {
	h := newHistory(t)
	small := spotIn("a")
	small.MachineType = "small"
	h.nodes(9, spotIn("a"))
	h.nodes(1, small)
	h.nodes(10, fact.Node{Zone: "asia-northeast3-b", Pool: "standard", MachineType: "large"})
	h.preempt(spotIn("a"), 27, 1)
	h.preempt(small, 3, 1)

	r := h.report("")
	for name, tooFew := range map[string]bool{"e2-standard-4": false, "small": true, "spot-preemption": false} {
		assert.InDelta(t, 1000*3/168.0, *rateOf(t, r.Forced, name).Per1000, 0.001, name)
		assert.Equal(t, tooFew, rateOf(t, r.Forced, name).TooFew, name)
	}
	assert.Equal(t, LossRate{NodeHours: 1680, Per1000: new(0.0)}, rateOf(t, r.Forced, "large").LossRate, "so many hours without a loss are telling")
	assert.Equal(t, new(0.0), rateOf(t, r.Forced, "spot-preemption").Before.Per1000)
	assert.Empty(t, r.Hotspots, "it is no news that standard Nodes are lost less often")
}

func TestABadZoneIsBlamedAndNotThePoolThatLivesThere(t *testing.T) {
	h := newHistory(t)
	batch := spotIn("c")
	batch.Pool = "batch"
	for labels, episodes := range map[fact.Node]int{spotIn("a"): 8, spotIn("b"): 10, spotIn("c"): 40, batch: 40} {
		h.nodes(10, labels)
		h.preempt(labels, episodes, 1)
	}
	hotspots := h.report("").Hotspots
	require.Len(t, hotspots, 1)
	assert.Equal(t, "asia-northeast3-c", hotspots[0].Name)
	assert.InDelta(t, 80.0/18, hotspots[0].Per1000/hotspots[0].OthersPer1000, 0.001)
}

func TestOneStormMakesNoBadZone(t *testing.T) {
	h := newHistory(t)
	for _, zone := range []string{"a", "b", "c"} {
		h.nodes(20, spotIn(zone))
		h.preempt(spotIn(zone), 5, 1)
	}
	h.preempt(spotIn("c"), 1, 20)
	assert.Empty(t, h.report("").Hotspots)
}

func TestNodeHoursThatHaveExpiredGiveNoRates(t *testing.T) {
	h := newHistory(t)
	h.pulses(80*24*time.Hour, 0)
	h.nodes(10, spotIn("a"))
	h.preempt(spotIn("a"), 1, 1)

	r := h.report("60d")
	assert.Nil(t, rateOf(t, r.Forced, "spot").Per1000)
	assert.Contains(t, text(t, r), "no longer stored, so there are no rates")
}

func TestSavingsComeOnlyFromThePricesThatAreSet(t *testing.T) {
	h := newHistory(t)
	other := spotIn("a")
	other.MachineType = "c3-standard-8"
	for _, labels := range []fact.Node{spotIn("a"), spotIn("b"), other, {MachineType: "e2-standard-4"}} {
		h.nodes(1, labels)
	}
	assert.Nil(t, h.report("").Totals.Saved)

	h.options.Prices = Prices{Currency: "EUR", MachineTypes: []Price{
		{Name: "e2-standard-4", Zone: "*-b", Spot: 1, Standard: 11}, {Name: "e2-standard-4", Spot: 1, Standard: 2},
	}}
	got := text(t, h.report(""))
	assert.Contains(t, got, "Spot ran 504 Node-hours, 75% of those seen. It saved at least 1,848 EUR")
	assert.Contains(t, got, "168 Spot Node-hours have no price in the settings: c3-standard-8.")

	require.NoError(t, h.store.UpdateFeed(t.Context(), prod, func(f *projection.Feed) { f.Trusted = nil }))
	assert.Contains(t, text(t, h.report("")), "Spot ran maybe 504 Node-hours, 75% of those seen. It saved maybe 1,848 EUR")
}

func TestAGapChangesNoRateAndLeavesLaterHoursInDoubt(t *testing.T) {
	h := newHistory(t)
	h.pulses(30*24*time.Hour, 168*time.Hour, 68*time.Hour, 0)
	h.nodes(10, spotIn("a"))
	h.preempt(spotIn("a"), 17, 1)
	noticed := h.loss(100 * time.Hour)
	h.save([]episode.Loss{noticed})

	r := h.report("")
	assert.Equal(t, LossRate{Losses: 18, Unwatched: 1, NodeHours: 680, Per1000: new(25.0)}, rateOf(t, r.Forced, "spot").LossRate)
	assert.Contains(t, text(t, r), "The rates leave out 1 loss")
	assert.Equal(t, []string{"18", "1", "680.000", "25.000"}, r.rateRecords()[1][3:7], "losses, unwatched, hours and rate")

	after := h.report("1d")
	assert.False(t, after.Totals.NodeHoursComplete, "a Node that went in the gap is counted on")
	assert.Contains(t, text(t, after), "nodefall bootstrap")
}

func TestASecondHotspotIsSetAgainstTheRemainingNodes(t *testing.T) {
	h := newHistory(t)
	for zone, episodes := range map[string]int{"a": 150, "b": 40, "c": 5} {
		h.nodes(10, spotIn(zone))
		h.preempt(spotIn(zone), episodes, 1)
	}
	assert.Contains(t, text(t, h.report("")), "Among the remaining Nodes, zone asia-northeast3-b lost Spot Nodes 8 times as often")
}
