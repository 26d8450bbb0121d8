package fleet_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

var (
	origin     = time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)
	cluster    = fact.Cluster{Project: "acme", Location: "europe-west1", Name: "prod"}
	spotLabels = fact.Node{Zone: "a", Pool: "apps", MachineType: "e2", Spot: true}
	spot       = fleet.Group{Zone: "a", Pool: "apps", MachineType: "e2", Capacity: fleet.Spot}
	web        = fact.Owner{Kind: fact.Deployment, Name: "web"}
	agent      = fact.Owner{Kind: fact.DaemonSet, Name: "agent"}
)

func between(from, to time.Duration) projection.Interval {
	return projection.Interval{From: origin.Add(from), To: origin.Add(to)}
}

// scene is a feed that ran for the ten hours from origin. Its facts are about one Node name at a time.
type scene struct {
	*projection.Memory
	t     *testing.T
	name  string
	facts int
}

func newScene(t *testing.T) *scene {
	s := &scene{Memory: projection.NewMemory(10*minute, 24*hour), t: t, name: "node"}
	s.add(fact.FromLog, "", 0, fact.Event{Kind: fact.Pulse})
	s.add(fact.FromLog, "", 10*hour, fact.Event{Kind: fact.Pulse})
	return s
}

func (s *scene) add(source fact.Source, name string, at time.Duration, e fact.Event) {
	s.facts++
	e.ID, e.At = strconv.Itoa(s.facts), origin.Add(at)
	if e.Loss != nil {
		e.Loss.ID, e.Loss.At = e.ID, e.At
	}
	require.Equal(s.t, projection.Added, s.Add(fact.Fact{Source: source, Cluster: cluster, Name: name, Event: e}))
}

func (s *scene) create(uid string, at time.Duration) {
	s.add(fact.FromLog, s.name, at, fact.Event{Kind: fact.NodeCreated, UID: uid, Node: &spotLabels})
}

func (s *scene) list(created time.Duration, labels fact.Node) {
	s.add(fact.FromSnapshot, s.name, created, fact.Event{Kind: fact.NodeSeen, UID: "1", Node: &labels})
}

func (s *scene) delete(uid string, at time.Duration) {
	s.add(fact.FromLog, s.name, at, fact.Event{Kind: fact.NodeDeleted, UID: uid})
}

func (s *scene) preempt(at time.Duration) {
	s.add(fact.FromCompute, s.name, at, fact.Event{Kind: fact.NodeLost, Loss: &fact.Loss{Cause: fact.SpotPreemption, Zone: "b", Pool: "batch"}})
}

func (s *scene) observe(at time.Duration, loss fact.Loss) {
	s.add(fact.FromLog, s.name, at, fact.Event{Kind: fact.NodeLost, UID: "1", Loss: &loss})
}

// pod binds a Pod to the Node, and has it turn ready at each of some times.
func (s *scene) pod(owner fact.Owner, bound time.Duration, ready ...time.Duration) {
	uid := fmt.Sprint("pod-", s.facts)
	s.add(fact.FromLog, uid, bound, fact.Event{Kind: fact.PodCreated, UID: uid, Pod: &fact.Pod{Node: s.name, Owner: owner}})
	for _, at := range ready {
		s.add(fact.FromLog, uid, at, fact.Event{Kind: fact.PodStatus, UID: uid, Pod: &fact.Pod{Ready: fact.Ready}})
	}
}

func (s *scene) feed() *projection.Feed {
	feed, err := s.Feed(s.t.Context(), cluster)
	require.NoError(s.t, err)
	return &feed
}

func (s *scene) measureFrom(view projection.View, feed *projection.Feed, window projection.Interval) fleet.Usage {
	usage, err := fleet.Measure(s.t.Context(), view, feed, window)
	require.NoError(s.t, err)
	return usage
}

func (s *scene) measure() fleet.Usage {
	return s.measureFrom(s, s.feed(), between(-100*hour, 100*hour))
}

func allHours(usage fleet.Usage) (sum float64) {
	for _, hours := range usage.Hours {
		sum += hours
	}
	return sum
}

func TestHowLongANodeRan(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*scene)
		ran  time.Duration
	}{
		"until its delete":         {func(s *scene) { s.delete("1", 3*hour) }, 2 * hour},
		"until the feed's end":     {func(*scene) {}, 9 * hour},
		"until its name is reused": {func(s *scene) { s.create("2", 4*hour); s.delete("2", 5*hour) }, 4 * hour},
		"preempted and deleted":    {func(s *scene) { s.preempt(2 * hour); s.delete("1", 2*hour+6*minute) }, 66 * minute},
		"preempted and left":       {func(s *scene) { s.pod(web, hour, hour+minute); s.preempt(2 * hour) }, hour},
		"preempted, and its name reused": {func(s *scene) {
			s.preempt(2 * hour)
			s.create("2", 8*hour)
			s.pod(web, 8*hour, 8*hour+minute)
		}, 3 * hour},
		"ready during its shutdown": {func(s *scene) { s.pod(web, hour, 2*hour+10*second); s.preempt(2 * hour) }, hour},
		"back with a ready Pod":     {func(s *scene) { s.pod(agent, hour, 2*hour+2*minute); s.preempt(2 * hour) }, 9 * hour},
		"back with a new Pod":       {func(s *scene) { s.preempt(2 * hour); s.pod(web, 3*hour) }, 9 * hour},
		"dead with a new DaemonSet": {func(s *scene) { s.preempt(2 * hour); s.pod(agent, 3*hour) }, hour},
		"preempted twice":           {func(s *scene) { s.preempt(2 * hour); s.preempt(5 * hour) }, 4 * hour},
		"deleted late, with no Pod": {func(s *scene) { s.preempt(2 * hour); s.delete("1", 6*hour) }, 5 * hour},
		"deleted late, with its Pods down": {func(s *scene) {
			s.pod(web, hour, hour+minute)
			s.preempt(2 * hour)
			s.delete("1", 6*hour)
		}, hour},
		"seen down, and deleted late": {func(s *scene) { s.observe(2*hour, fact.Loss{NotReady: true}); s.delete("1", 6*hour) }, hour},
		"seen down, and back":         {func(s *scene) { s.observe(2*hour, fact.Loss{NotReady: true, Back: origin.Add(3 * hour)}) }, 9 * hour},
		"in a drain that goes on":     {func(s *scene) { s.observe(5*hour, fact.Loss{Drain: &fact.Drain{}}) }, 9 * hour},
		"stopped in a drain":          {func(s *scene) { s.observe(2*hour, fact.Loss{Drain: &fact.Drain{Stopped: origin.Add(4 * hour)}}) }, 3 * hour},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.create("1", hour)
			c.play(s)
			assert.InDeltaMapValues(t, map[fleet.Group]float64{spot: c.ran.Hours()}, s.measure().Hours, 1e-9)
		})
	}
}

func TestNodesThatTheFeedDidNotSeeBeingCreated(t *testing.T) {
	type hours = map[fleet.Group]float64
	unknown := fleet.Group{Capacity: fleet.UnknownCapacity}
	for name, c := range map[string]struct {
		play func(*scene)
		want hours
	}{
		"listed":                {func(s *scene) { s.list(-50*hour, fact.Node{Zone: "c"}) }, hours{{Zone: "c", Capacity: fleet.Standard}: 10}},
		"listed after the logs": {func(s *scene) { s.list(11*hour, spotLabels) }, hours{}},
		"serverless":            {func(s *scene) { s.list(0, fact.Node{Serverless: true}) }, hours{}},
		"only bound to":         {func(s *scene) { s.pod(web, hour, 2*hour) }, hours{}},
		"only lost":             {func(s *scene) { s.preempt(hour) }, hours{}},
		"only deleted":          {func(s *scene) { s.delete("1", 3*hour) }, hours{unknown: 3}},
		"deleted after a list":  {func(s *scene) { s.Trust(cluster, origin.Add(2*hour)); s.delete("1", 3*hour) }, hours{unknown: 1}},
		"preempted and deleted": {func(s *scene) { s.preempt(3*hour - minute); s.delete("1", 3*hour) }, hours{{Zone: "b", Pool: "batch", Capacity: fleet.Spot}: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.play(s)
			assert.Equal(t, fleet.Usage{Hours: c.want, Starts: map[int]int{}}, s.measure())
		})
	}
}

func TestOnlyTheWatchedPartOfTheWindowCounts(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*projection.Feed)
		hours  float64
	}{
		"with a gap":         {func(f *projection.Feed) { f.DeclaredGaps = []projection.Interval{between(hour, 3*hour)} }, 6},
		"rolled back":        {func(f *projection.Feed) { f.Rollback = &projection.Rollback{To: origin.Add(2 * hour)} }, 6},
		"without its oldest": {func(f *projection.Feed) { f.Oldest = time.Time{} }, 8},
		"that never ran":     {func(f *projection.Feed) { *f = projection.Feed{Cluster: cluster} }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.list(-50*hour, spotLabels)
			feed := s.feed()
			c.change(feed)
			assert.InDelta(t, c.hours, allHours(s.measureFrom(s, feed, between(-5*hour, 8*hour))), 1e-9)
		})
	}
}

func TestANodeThatMayHaveBeenCreatedInAGapIsNotDatedBackPastIt(t *testing.T) {
	s := newScene(t)
	s.Trust(cluster, origin)
	s.delete("1", 6*hour)
	feed := s.feed()
	feed.DeclaredGaps = []projection.Interval{between(3*hour, 4*hour)}
	assert.InDelta(t, 2, allHours(s.measureFrom(s, feed, between(0, 10*hour))), 1e-9)
}

func TestAListVouchesForNodesUpToTheNextGap(t *testing.T) {
	feed := &projection.Feed{DeclaredGaps: []projection.Interval{between(3*hour, 4*hour)}}
	assert.False(t, fleet.KnowsAllNodes(feed, between(0, hour)), "with no list")

	feed.Trusted = []time.Time{origin.Add(7 * hour)}
	assert.False(t, fleet.KnowsAllNodes(feed, between(0, hour)), "with a gap before the first list")

	feed.Trust(origin.Add(2 * hour))
	for window, want := range map[projection.Interval]bool{
		between(0, hour): true, between(2*hour, 3*hour): true, between(2*hour, 5*hour): false, between(5*hour, 8*hour): false, between(8*hour, 9*hour): true,
	} {
		assert.Equal(t, want, fleet.KnowsAllNodes(feed, window), window)
	}
}

func TestAStartEndsWithTheFirstReadyPodThatServes(t *testing.T) {
	s := newScene(t)
	s.create("1", hour)
	s.pod(agent, hour, hour+5*second)
	s.pod(fact.Owner{Kind: fact.BarePod, Mirror: true}, hour, hour+6*second)
	s.pod(web, hour+10*second, hour+70*second)
	s.pod(web, hour+20*second, hour+40500*time.Millisecond, 2*hour+25*second)
	s.create("2", 2*hour) // The Pod that was left bound starts again.
	s.create("3", 3*hour)
	s.pod(agent, 3*hour, 3*hour+5*second)

	usage := s.measure()
	assert.Equal(t, map[int]int{40: 1, 25: 1}, usage.Starts)
	assert.Equal(t, 1, usage.Untimed)

	usage = s.measureFrom(s, s.feed(), between(hour+second, 2*hour+second))
	assert.Equal(t, map[int]int{25: 1}, usage.Starts, "a start belongs to the window of its creation")
	assert.Zero(t, usage.Untimed)
}

func TestAStartThatMayHaveBeenMissedIsNotTimed(t *testing.T) {
	for name, change := range map[string]func(*projection.Feed){
		"no readiness":        func(f *projection.Feed) { f.Readiness = false },
		"readiness came late": func(f *projection.Feed) { f.ReadinessSince = origin.Add(2 * hour) },
		"a gap":               func(f *projection.Feed) { f.DeclaredGaps = []projection.Interval{between(hour+minute, 2*hour)} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.create("1", hour)
			s.pod(web, hour, 2*hour)
			feed := s.feed()
			feed.ReadinessSince = origin
			require.Equal(t, map[int]int{3600: 1}, s.measureFrom(s, feed, between(0, 10*hour)).Starts)
			change(feed)
			usage := s.measureFrom(s, feed, between(0, 10*hour))
			assert.Empty(t, usage.Starts)
			assert.Equal(t, 1, usage.Untimed)
		})
	}
}

// podCounter notes how many Pods a view returns.
type podCounter struct {
	projection.View
	all, mostAtOnce int
}

func (c *podCounter) Pods(ctx context.Context, query projection.PodQuery) ([]projection.Pod, error) {
	pods, err := c.View.Pods(ctx, query)
	c.all += len(pods)
	c.mostAtOnce = max(c.mostAtOnce, len(pods))
	return pods, err
}

func TestEachPodIsReadOnceAndFewAtATime(t *testing.T) {
	for _, c := range []struct{ names, reuses, mostAtOnce int }{{1, 2000, 2000}, {2000, 1, 30}, {50, 40, 40}} {
		s := newScene(t)
		for name := range c.names {
			s.name = fmt.Sprint("node-", name)
			for i := range c.reuses {
				created, uid := time.Duration(i)*15*second, strconv.Itoa(i)
				s.create(uid, created)
				s.pod(web, created, created+3*second)
				s.delete(uid, created+9*second)
			}
		}
		counter := &podCounter{View: s}
		usage := s.measureFrom(counter, s.feed(), between(0, 10*hour))
		assert.Equal(t, map[int]int{3: 2000}, usage.Starts)
		assert.InDelta(t, 5, allHours(usage), 1e-6)
		assert.Equal(t, 2000, counter.all)
		assert.Equal(t, c.mostAtOnce, counter.mostAtOnce)
	}
}
