package totals_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest/totals"
	"github.com/nodefall/nodefall/internal/store/document"
)

var firstDay = between(0, day)

// withOneDay has a feed that began at midnight, and a Node that ran from 01:00 to 11:00 and took 40 s to start.
func withOneDay(t *testing.T) (s *scene, pod string) {
	s = newScene(t)
	return s, s.playOneDay()
}

func (s *scene) playOneDay() (pod string) {
	s.reach(0)
	s.create("short", "a", hour)
	pod = s.serve("short", hour+40*second)
	s.delete("short", 11*hour)
	s.reach(11 * hour)
	s.reach(day + hour)
	return pod
}

func oneDay() fleet.Usage {
	return fleet.Usage{Hours: map[fleet.Group]float64{spot: 10}, Starts: map[int]int{40: 1}}
}

func oneUntimedDay() fleet.Usage {
	return fleet.Usage{Hours: map[fleet.Group]float64{spot: 10}, Starts: map[int]int{}, Untimed: 1}
}

func missing(length time.Duration) fleet.Usage {
	usage := fleet.NewUsage()
	usage.Missing = length
	return usage
}

func TestTotalsOutliveTheNodeRecords(t *testing.T) {
	s, _ := withOneDay(t)
	s.update()
	s.reach(60 * day)
	s.update()
	nodes, err := s.store.NodesSince(t.Context(), s.cluster, origin)
	require.NoError(t, err)
	require.Empty(t, nodes)
	assert.Equal(t, oneDay(), s.usage(between(-5*day, day)))
	assert.Equal(t, 29*day, s.usage(between(0, 60*day)).Missing, "no worker ran while those days' records were there")

	s.reach(92 * day)
	assert.Equal(t, missing(day), s.usage(firstDay))
}

func TestWithoutAWorkerTheRecordsAnswerWhileTheyLast(t *testing.T) {
	s, _ := withOneDay(t)
	assert.Equal(t, oneDay(), s.usage(firstDay))
	s.reach(3*day + 2*hour)
	assert.Equal(t, oneUntimedDay(), s.usage(firstDay), "its Pod is still there, but an earlier one might not be")

	s.reach(30*day + 6*hour)
	s.update()
	want := missing(6 * hour)
	want.Hours[spot] = 5
	assert.Equal(t, want, s.usage(firstDay))
	s.reach(32 * day)
	assert.Equal(t, missing(day), s.usage(firstDay), "a day whose records had begun to expire got no total")
}

func TestOldLogsAreMeasuredByWhenTheyWereStored(t *testing.T) {
	s := newScene(t)
	s.now = 200 * day
	s.create("old", "a", hour)
	s.serve("old", hour+40*second)
	s.delete("old", 11*hour)
	s.flush()
	assert.Equal(t, oneDay(), s.usage(between(0, s.now)))
}

func TestOlderDaysAreFilledInWithoutStartTimes(t *testing.T) {
	s, _ := withOneDay(t)
	s.reach(20 * day)
	assert.Equal(t, 1, s.update()[document.Nodes], "twenty days take one walk")
	s.reach(45 * day)
	assert.Equal(t, oneUntimedDay(), s.usage(between(0, 45*day)))
}

func TestADayIsWorkedOutOnceMoreForLateFacts(t *testing.T) {
	s, _ := withOneDay(t)
	s.update()
	s.create("late", "a", 22*hour)
	s.delete("late", 23*hour)
	s.reach(day + 2*hour)
	transactions := s.db.transactions
	assert.Equal(t, map[document.Collection]int{document.Feeds: 1, document.DailyTotals: 1}, s.update(), "nothing is due")
	assert.Equal(t, transactions, s.db.transactions)

	s.reach(2*day + hour)
	s.update()
	assert.InDelta(t, 11, s.usage(firstDay).Hours[spot], 1e-9)
	s.reach(3*day + hour)
	assert.Zero(t, s.update()[document.Nodes], "the first day is final, and no Node ran after it")
}

func TestASecondPassKeepsTheStartTimesWhosePodsHaveExpired(t *testing.T) {
	s, _ := withOneDay(t)
	s.update()
	s.reach(10 * day)
	require.Positive(t, s.update()[document.Nodes])
	assert.Equal(t, oneDay(), s.usage(firstDay))
}

func TestTheLastDayOfASilentFeedIsKeptAndLaterCompleted(t *testing.T) {
	s := newScene(t)
	s.create("long", "a", 0)
	s.reach(6 * hour)
	s.now = day + hour
	assert.Zero(t, s.update()[document.Nodes], "the feed may only be behind")
	s.now = 2 * day
	s.update()
	s.db.reads = map[document.Collection]int{}
	assert.InDelta(t, 6, s.usage(between(0, 2*day)).Hours[spot], 1e-9)
	assert.Zero(t, s.db.reads[document.Nodes])

	s.reach(2*day + hour)
	assert.InDelta(t, 49, s.usage(between(0, 3*day)).Hours[spot], 1e-9, "the feed has caught up")
	s.update()
	s.reach(40 * day)
	usage := s.usage(firstDay)
	assert.InDelta(t, 24, usage.Hours[spot], 1e-9)
	assert.Zero(t, usage.Missing)
}

func TestOtherClustersGetNoTotals(t *testing.T) {
	s, _ := withOneDay(t)
	require.NoError(t, totals.Update(t.Context(), s.store, func(fact.Cluster) bool { return false }))
	s.reach(40 * day)
	assert.Equal(t, missing(day), s.usage(firstDay))
}

func TestADamagedTotalCountsAsMissing(t *testing.T) {
	const covers = `"cluster": "a/b/c", "covers": {"from": "2026-03-03T00:00:00Z", "to": "2026-03-04T00:00:00Z"}`
	for _, body := range []string{`{"groups":`, `{}`, `{` + covers + `, "starts": [{"hour": 24}]}`} {
		s, _ := withOneDay(t)
		s.update()
		s.damage(document.DailyTotals, "2026-03-03", body)
		assert.Equal(t, oneDay(), s.usage(firstDay), "from the records")
		s.update()
		s.reach(40 * day)
		assert.Equal(t, oneDay(), s.usage(firstDay), "from a new total")
		s.damage(document.DailyTotals, "2026-03-03", body)
		assert.Equal(t, missing(day), s.usage(firstDay))
	}
}

func TestDamagedRecordsAreNotTakenForWholeOnes(t *testing.T) {
	s, pod := withOneDay(t)
	s.serve("short", 2*hour)
	s.flush()
	s.damage(document.Pods, pod, "{")
	assert.Equal(t, oneUntimedDay(), s.usage(firstDay), "the second Pod was not the first")

	s.damage(document.Nodes, "short", "{")
	s.update()
	want := fleet.NewUsage()
	want.Unreadable = 1
	assert.Equal(t, want, s.usage(firstDay))
}

func TestAGoodTotalSurvivesLaterDamage(t *testing.T) {
	for name, harm := range map[string]func(*scene){
		"to a Node": func(s *scene) { s.damage(document.Nodes, "short", "{") },
		"to the feed": func(s *scene) {
			require.NoError(t, s.store.UpdateFeed(t.Context(), s.cluster, func(f *projection.Feed) { f.Oldest = origin.Add(9 * hour) }))
		},
	} {
		s, _ := withOneDay(t)
		s.update()
		harm(s)
		s.reach(2*day + 2*hour)
		s.update()
		assert.Equal(t, oneDay(), s.usage(firstDay), name)
	}
}

func TestANodeThatChangesDuringTheWalkIsCountedOnce(t *testing.T) {
	const nodes = 2*document.PageSize + 50
	s := newScene(t)
	for i := range nodes {
		s.create(fmt.Sprintf("node-%03d", i), "a", 0)
	}
	s.reach(day + hour)
	s.db.afterPage = func() {
		s.db.afterPage = nil
		for i := 0; i < nodes; i += 10 {
			s.delete(fmt.Sprintf("node-%03d", i), day+hour)
		}
		s.flush()
	}
	s.update()
	assert.InDelta(t, 24*nodes, s.usage(firstDay).Hours[spot], 1e-9)
}

func TestTotalsAndRecordsAgreeWithMeasure(t *testing.T) {
	s := newScene(t)
	rapid.Check(t, func(t *rapid.T) {
		s.t = t
		s.beginCluster(fmt.Sprint("cluster-", s.facts))
		moment := func(label string, from, to time.Duration) time.Duration {
			return from + time.Duration(rapid.IntRange(0, int((to-from)/time.Minute)).Draw(t, label))*time.Minute
		}
		end := moment("end", 2*day, 2*day+20*hour)
		nodes := rapid.IntRange(1, 8).Draw(t, "nodes")
		for i := range nodes {
			name := fmt.Sprint("node-", i)
			created := moment("created", 0, end-hour)
			s.create(name, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "zone"), created)
			if rapid.Bool().Draw(t, "serves") {
				s.serve(name, moment("ready", created, created+9*time.Minute))
			}
			if rapid.Bool().Draw(t, "ends") {
				s.delete(name, moment("deleted", created+10*time.Minute, end))
			}
		}
		s.reach(end)
		s.update()
		feed, err := s.memory.Feed(s.ctx, s.cluster)
		require.NoError(t, err)

		for range 4 {
			from := moment("from", -day, end)
			to := moment("to", from, end+day)
			// In each of the two hours that a window may cut, a Node's share is off by at most half an hour.
			tolerance := float64(nodes)
			isInWholeHours := rapid.Bool().Draw(t, "in whole hours")
			if isInWholeHours {
				from, to, tolerance = from.Truncate(hour), to.Truncate(hour), 1e-9
			}
			want, err := fleet.Measure(s.ctx, s.memory, &feed, between(from, to))
			require.NoError(t, err)
			got := s.usage(between(from, to))
			for _, group := range []fleet.Group{spot, {Zone: "b", Capacity: fleet.Spot}} {
				require.InDelta(t, want.Hours[group], got.Hours[group], tolerance)
			}
			require.Zero(t, got.Missing)
			if isInWholeHours {
				require.Equal(t, want.Starts, got.Starts)
				require.Equal(t, want.Untimed, got.Untimed)
			}
		}
	})
}
