package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

func TestForcedAndVoluntaryLossesStayApartEvenInOneEpisode(t *testing.T) {
	h := newHistory(t)
	calledOff := drained(h.loss(57 * time.Minute))
	calledOff.Drain.Abandoned = monday
	e := h.save([]episode.Loss{drained(h.loss(59*time.Minute, "web", "web")), h.loss(58*time.Minute, "cart"), calledOff}, verdict("web", 0, 20), verdict("cart", 1, 90))
	h.deliver(e, 4*time.Second, "")

	r := h.report("")
	assert.Equal(t, 1, r.AbandonedDrains)
	assert.Equal(t, Counts{{"spot-preemption", 1}}, r.Forced.ByCause)
	assert.Equal(t, Counts{{"consolidation", 1}}, r.Voluntary.ByCause)
	assert.Equal(t, []int{1, 2}, []int{r.Forced.UserPods, r.Voluntary.UserPods})
	assert.Equal(t, []*float64{new(90.0), new(20.0)}, []*float64{r.Forced.Recovery.Worst, r.Voluntary.Recovery.Worst})
	assert.Equal(t, []*float64{nil, new(4.0)}, []*float64{r.Forced.FirstPost.Median, r.Voluntary.FirstPost.Median})
	require.Len(t, r.Voluntary.Workloads, 1)
	assert.Equal(t, []string{e.ShortID}, r.Voluntary.Workloads[0].AtZero)
}

func TestOnlyAServiceThatCameBackHasARecoveryTime(t *testing.T) {
	h := newHistory(t)
	unready := verdict("bound", 1, -1)
	unready.State, unready.BoundOnly = workload.Rescheduled, true
	h.save([]episode.Loss{h.loss(time.Hour, "back", "down", "spare", "bound", "unassessed")},
		verdict("back", 1, 30), verdict("down", 0, -1), verdict("spare", 2, 0), unready)

	r := h.report("")
	got := r.Forced.Recovery
	assert.Equal(t, []int{1, 1, 1, 2}, []int{got.Count, got.NotBack, got.NeverShort, got.Unmeasured})
	assert.Equal(t, new(30.0), got.Worst)
}

func TestAStretchOfForgottenReadinessIsNoRecoveryTime(t *testing.T) {
	h := newHistory(t)
	forgotten := verdict("web", 0, 10*day)
	forgotten.Complete, forgotten.Doubt = false, dip.TooManyFlaps
	h.save([]episode.Loss{h.loss(2*time.Hour, "web")}, forgotten)
	h.save([]episode.Loss{h.loss(time.Hour, "web")}, verdict("web", 0, 20))
	untimed := down("web", 100*time.Hour, 3*day)
	untimed.Complete, untimed.Doubt = false, dip.TooManyFlaps
	h.saveDips(untimed, down("web", time.Hour, 20))

	r := h.report("")
	assert.Equal(t, Harm{Dips: 2, Outages: 2, SecondsAtZero: 20, SecondsShort: 20}, r.Services[0].Harm)
	assert.Equal(t, new(20.0), r.Totals.Recovery.Worst)
	assert.Contains(t, text(t, r), "counted without their time")
	assert.Equal(t, new(20), r.Forced.Workloads[0].WorstRecovery)
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	for count, want := range map[int][2]float64{1: {1, 1}, 2: {1, 2}, 5: {3, 5}, 20: {10, 19}, 21: {11, 20}, 100: {50, 95}} {
		var s Spread
		for i := count; i > 0; i-- {
			s.note(float64(i))
		}
		s.rank()
		assert.Equal(t, want, [2]float64{*s.Median, *s.P95}, count)
	}
}

func TestUnknownIsNotZero(t *testing.T) {
	h := newHistory(t)
	assert.Contains(t, text(t, h.report("")), "\nNo outage.\n")

	blind := h.loss(2 * time.Hour)
	blind.Impact, blind.CoverageGap, blind.Pool = episode.Unknown, projection.NotBootstrapped, ""
	h.save([]episode.Loss{blind})
	got := text(t, h.report(""))
	assert.Contains(t, got, "No outage was seen.\n  Counts may be short")
	assert.Contains(t, got, "Pods hit: unknown.")
	assert.Regexp(t, `not known +1`, got)
	assert.Contains(t, got, "The live log feed does not show drains.")
}

func TestDoubtfulCountsStillShowWhatWasSeenAndHowToMakeItExact(t *testing.T) {
	h := newHistory(t)
	doubtful := down("web", time.Hour, 20, advice.SharedNode)
	doubtful.Complete, doubtful.Doubt = false, projection.NotBootstrapped
	h.saveDips(doubtful)

	got := text(t, h.report(""))
	assert.Contains(t, got, "1 outage seen in 1 service, 20 s at zero.")
	assert.Contains(t, got, "both replicas shared a Node in its one outage seen, 20 s at zero, going by the Pods that are known.")
	assert.Regexp(t, `shop/web +1\? \(was 0\) +20 s\?`, got)
	assert.Contains(t, got, "Run nodefall bootstrap")
}

func TestEpisodesFromBeforeThereWereDipsAreNoQuietWeek(t *testing.T) {
	h := newHistory(t)
	older := verdict("web", 0, 20)
	older.ServiceName = ""
	h.save([]episode.Loss{h.loss(time.Hour, "web")}, older)

	r := h.report("")
	assert.False(t, r.Totals.Complete)
	assert.Contains(t, text(t, r), "an earlier release stored, and not counted here: shop/web.")
}

func TestTimeToFirstPostCountsOnlyWhatWasPosted(t *testing.T) {
	h := newHistory(t)
	h.deliver(h.save([]episode.Loss{h.loss(time.Hour)}), 2500*time.Millisecond, "")
	h.deliver(h.save([]episode.Loss{h.loss(2 * time.Hour)}), 0, outbox.Shadow)
	h.save([]episode.Loss{h.loss(3 * time.Hour)})
	post := h.report("").Forced.FirstPost
	assert.Equal(t, []int{1, 1, 1}, []int{post.Count, post.Withheld, post.Unposted})
	assert.Equal(t, new(2.5), post.Worst)
}

func TestTheWindowCutsByEachLoss(t *testing.T) {
	h := newHistory(t)
	h.save([]episode.Loss{h.loss(8 * 24 * time.Hour)})
	h.save([]episode.Loss{h.loss(59*time.Minute, "early"), h.loss(51*time.Minute, "late")})
	h.save([]episode.Loss{h.loss(-time.Minute)})
	for since, losses := range map[timetext.Bound]int{"": 3, "2w": 4, "55m": 2, "55 minutes ago": 2, "2026-03-09 08:05 +09:00": 2, "1900-01-01": 4} {
		r := h.report(since)
		assert.Equal(t, losses, r.Forced.Losses, since)
		assert.Less(t, len(html(t, r)), 25_000, since)
	}
	assert.Contains(t, h.report("100d").Caveats[0], "kept for 90d")
	assert.Empty(t, h.report("").Caveats)

	h.options.Since = "2999-01-01"
	_, err := FromStore(t.Context(), h.store, h.options)
	require.ErrorContains(t, err, "not before the end")
}

func TestAClusterThatTheStoreLacksIsNoQuietWeek(t *testing.T) {
	h := newHistory(t)
	h.options.Cluster = "pord"
	_, err := FromStore(t.Context(), h.store, h.options)
	assert.ErrorIs(t, err, projection.ErrWhichCluster)
}

func TestOnlyClustersLeavesOutTheOthersLossesAndOutages(t *testing.T) {
	h := newHistory(t)
	h.save([]episode.Loss{h.loss(time.Hour)})
	h.saveDips(down("web", time.Hour, 20))
	h.options.Router.Only = []fact.Cluster{{Project: prod.Project, Location: prod.Location, Name: "staging"}}
	r := h.report("")
	assert.Zero(t, r.Forced.Losses+r.Totals.Outages)
	assert.False(t, r.Totals.Complete)
}

func TestTimeWithoutAFeedIsAGap(t *testing.T) {
	h := newHistory(t)
	h.pulses(20*time.Hour, 10*time.Hour, 9*time.Hour, 2*time.Hour)
	h.save([]episode.Loss{h.loss(3 * time.Hour)})
	gap := func(kind GapKind, from, to time.Duration) Gap {
		return Gap{prod, kind, projection.Interval{From: monday.Add(-from * time.Hour), To: monday.Add(-to * time.Hour)}}
	}
	r := h.report("1d")
	assert.Equal(t, []Gap{gap(NotYetFed, 24, 20), gap(Hole, 10, 9), gap(Silent, 2, 0)}, r.Gaps)
	assert.Contains(t, text(t, r), "A feed was missing for 7 h of this window")
	assert.Contains(t, text(t, r), "Nodes lost, at least: 1 forced")
	assert.Equal(t, []Gap{gap(Silent, 1, 0)}, h.report("1h").Gaps)
}
