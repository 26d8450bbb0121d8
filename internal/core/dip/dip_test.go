package dip_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const (
	s, minute = time.Second, time.Minute
	long      = -10 * minute
)

// world is a trusted cluster whose Node is lost at offset zero.
type world struct {
	*simulate.Cluster
	t           *testing.T
	settings    *config.Settings
	node, spare *simulate.Node
	web         *simulate.Workload
	snapshot    string
}

func newWorld(t *testing.T) *world {
	c := simulate.New("prod", time.Date(2026, 3, 3, 2, 12, 0, 0, time.UTC))
	w := &world{Cluster: c, t: t, settings: config.Defaults(), snapshot: filepath.Join(t.TempDir(), "snapshot.json")}
	w.node, w.spare = c.Node("gke-prod-spot-1", "a", 2*long), c.Node("gke-prod-spot-2", "b", 2*long)
	c.Workload(fact.DaemonSet, "kube-system", "agent").Run(w.spare, 2*long)
	require.NoError(t, os.WriteFile(w.snapshot, c.Snapshot(), 0o600))
	w.web = c.Workload(fact.Deployment, "shop", "web")
	w.node.Preempt(0)
	return w
}

func run(workload *simulate.Workload, node *simulate.Node, n int) (pods []*simulate.Pod) {
	for range n {
		pods = append(pods, workload.Run(node, long))
	}
	return pods
}

// dips plays the log as far as a time.
func (w *world) dips(until time.Duration) []dip.Dip {
	w.t.Helper()
	w.Pulses(2*long, until)
	input := replay.Input{
		Paths: []string{"-"}, Stdin: bytes.NewReader(bytes.Join(w.Take(), []byte("\n"))), Warnings: io.Discard,
		Snapshot: w.snapshot, SnapshotAt: w.Origin.Add(2*long + minute),
	}
	export, err := replay.Load(w.t.Context(), w.settings.ReplayOptions(), input)
	require.NoError(w.t, err)
	result, err := export.Result(w.t.Context())
	require.NoError(w.t, err)
	return result.Dips
}

// told sums each dip up as "SERVICE FEWEST/WANTED OUTAGE END".
func (w *world) told(until time.Duration) (lines []string) {
	for _, d := range w.dips(until) {
		end := "open"
		if !d.Open() {
			end = fmt.Sprint(cmp.Or(d.End, "rescheduled"), " at ", d.To.Sub(w.Origin))
		}
		lines = append(lines, fmt.Sprintf("%s %d/%d [%s] %s", d.Service, d.Fewest, d.Wanted, d.Outage, end))
	}
	return lines
}

func TestTheDefaultRule(t *testing.T) {
	for _, c := range []struct {
		lost, kept int
		back       time.Duration
		want       dip.Outage
	}{
		{2, 0, 3 * s, dip.Down},
		{1, 0, 120 * s, ""},
		{1, 0, 121 * s, dip.Down},
		{9, 1, 60 * s, ""},
		{9, 1, 61 * s, dip.Degraded},
		{2, 2, 300 * s, ""},
		{2, 2, 301 * s, dip.Slow},
	} {
		w := newWorld(t)
		run(w.web, w.node, c.lost)
		run(w.web, w.spare, c.kept)
		for range c.lost {
			w.web.Create(s).Bind(w.spare, 2*s).Ready(c.back)
		}
		assert.Equal(t, []string{fmt.Sprintf("web %d/%d [%s] recovered at %s", c.kept, c.lost+c.kept, c.want, c.back)}, w.told(10*minute))
	}
}

func TestAServicesOwnRule(t *testing.T) {
	thirty := new(timetext.Duration(30 * s))
	for name, c := range map[string]struct {
		rules      []config.Service
		namespace  string
		lost, kept int
		want       dip.Outage
	}{
		"a count":                   {[]config.Service{{Match: []string{"shop/web"}, MinReady: "4", For: thirty}}, "shop", 1, 3, dip.Degraded},
		"a count above wanted":      {[]config.Service{{Match: []string{"shop/web"}, MinReady: "9", For: thirty}}, "shop", 1, 3, dip.Degraded},
		"a share that is kept":      {[]config.Service{{Match: []string{"shop/*"}, MinReady: "75%", For: thirty}}, "shop", 1, 3, ""},
		"a share that is not":       {[]config.Service{{Match: []string{"shop/*"}, MinReady: "76%", For: thirty}}, "shop", 1, 3, dip.Degraded},
		"a shorter time":            {[]config.Service{{Match: []string{"shop/*"}, For: thirty}}, "shop", 1, 0, dip.Down},
		"a longer time":             {[]config.Service{{Match: []string{"shop/*"}, For: new(timetext.Duration(minute))}}, "shop", 2, 0, ""},
		"the first match":           {[]config.Service{{Match: []string{"s*/web"}, Ignore: true}, {Match: []string{"*/*"}}}, "shop", 2, 0, ""},
		"a system service":          {[]config.Service{{Match: []string{"*/*"}}}, "kube-system", 2, 0, ""},
		"a system service by name":  {[]config.Service{{Match: []string{"*/*"}}, {Match: []string{"kube-system/web"}}}, "kube-system", 2, 0, dip.Down},
		"another namespace's rules": {[]config.Service{{Match: []string{"dev-*/*"}, Ignore: true}}, "shop", 2, 0, dip.Down},
	} {
		w := newWorld(t)
		w.settings.Services, w.web.Namespace = c.rules, c.namespace
		run(w.web, w.node, c.lost)
		run(w.web, w.spare, c.kept)
		for range c.lost {
			w.web.Run(w.spare, 43*s)
		}
		assert.Equal(t, c.want, w.dips(10 * minute)[0].Outage, name)
	}
}

func TestWhatIsWanted(t *testing.T) {
	for name, c := range map[string]struct {
		play  func(*world)
		until time.Duration
		want  string
	}{
		"a scale-down ends the dip when it happened": {scaleDownFrom4To2, 10 * minute, "web 2/4 [] recovered at 20s"},
		"but only once no create has followed":       {scaleDownFrom4To2, 70 * s, "web 2/4 [] open"},
		"deleting a stuck replacement is no all-clear": {func(w *world) {
			run(w.web, w.node, 1)
			w.web.Create(s).Bind(w.spare, s).Delete(200*s, 0)
			w.web.Create(201 * s)
		}, 10 * minute, "web 0/1 [down] open"},
		"nor if the next create is refused": {func(w *world) {
			run(w.web, w.node, 1)
			w.web.Create(s).Delete(200*s, 0)
			w.web.Refuse(201 * s)
		}, 10 * minute, "web 0/1 [down] open"},
		"Pod GC's delete of a hit Pod leaves it wanted": {func(w *world) {
			run(w.web, w.node, 1)[0].Delete(40*s, 0)
		}, 10 * minute, "web 0/1 [down] open"},
		"its owner's does not": {func(w *world) {
			run(w.web, w.node, 1)[0].ScaleDown(10 * s)
		}, 10 * minute, "web 0/1 [] removed at 10s"},
		"a service that was short only has to be as it was": {func(w *world) {
			run(w.web, w.node, 1)
			run(w.web, w.spare, 2)
			w.web.Create(long).Bind(w.spare, long).Waiting(long+s, "CrashLoopBackOff")
			w.web.Run(w.spare, 8*s)
		}, 10 * minute, "web 2/4 [] recovered at 10s"},
		"a surge Pod stands in for the old one": {func(w *world) {
			old := run(w.web, w.node, 1)[0]
			w.web.RollOut()
			w.web.Create(-20*s).Bind(w.spare, -20*s).Ready(30 * s)
			old.ScaleDown(31 * s)
		}, 10 * minute, "web 0/1 [] recovered at 30s"},
		"a StatefulSet's Pod is replaced only once it has gone": {func(w *world) {
			db := w.Workload(fact.StatefulSet, "shop", "db")
			hit := run(db, w.node, 1)[0].Delete(40*s, 0)
			stuck := db.Recreate(hit, 41*s).Bind(w.spare, 42*s).Delete(100*s, 5*minute).Delete(350*s, 0)
			db.Recreate(stuck, 351*s).Bind(w.spare, 352*s).Ready(400 * s)
		}, 10 * minute, "db 0/1 [down] recovered at 6m40s"},
		"a restart in place": {func(w *world) {
			run(w.web, w.node, 1)[0].Ready(50 * s)
		}, 10 * minute, "web 0/1 [] recovered at 50s"},
	} {
		w := newWorld(t)
		c.play(w)
		assert.Equal(t, []string{c.want}, w.told(c.until), name)
	}
}

func scaleDownFrom4To2(w *world) {
	run(w.web, w.node, 2)
	run(w.web, w.spare, 2)
	w.web.Create(s).ScaleDown(20 * s)
	w.web.Create(s).ScaleDown(20 * s)
}

func TestAHitOnAPodThatWasLongUnreadyOpensNoDip(t *testing.T) {
	for unreadyAt, want := range map[time.Duration][]string{-31 * s: nil, -30 * s: {"web 0/1 [down] open"}} {
		w := newWorld(t)
		run(w.web, w.node, 1)[0].NotReady(unreadyAt)
		assert.Equal(t, want, w.told(10*minute))
	}
}

func TestWhichWorkloadsAreServices(t *testing.T) {
	w := newWorld(t)
	for _, kind := range []fact.OwnerKind{fact.Rollout, fact.ReplicaSet, "StrimziPodSet", "Job", fact.DaemonSet, "Workflow", fact.BarePod} {
		run(w.Workload(kind, "shop", string(kind)), w.node, 1)
	}
	runner := w.Workload("BuildAgent", "shop", "ci")
	runner.RunsToCompletion = true
	run(runner, w.node, 1)
	assert.Equal(t, []string{"ReplicaSet 0/1 [] open", "Rollout 0/1 [] open", "StrimziPodSet 0/1 [] open"}, w.told(minute))
}

func TestWhichDeploymentsAreTwins(t *testing.T) {
	apart := []string{"web-spot 0/2 [down] open"}
	for name, c := range map[string]struct {
		change func(floor *simulate.Workload)
		onSpot bool
		want   []string
	}{
		"the same labels":   {change: func(*simulate.Workload) {}, want: []string{"web 2/4 [] open"}},
		"another app":       {change: func(w *simulate.Workload) { w.App = "other" }, want: apart},
		"another instance":  {change: func(w *simulate.Workload) { w.Instance = "staging" }, want: apart},
		"another component": {change: func(w *simulate.Workload) { w.Component = "worker" }, want: apart},
		"both on Spot":      {change: func(*simulate.Workload) {}, onSpot: true, want: apart},
	} {
		w := newWorld(t)
		burst, floor := w.Workload(fact.Deployment, "shop", "web-spot"), w.Workload(fact.Deployment, "shop", "web-floor")
		burst.App, floor.App, burst.Instance, floor.Instance = "web", "web", "live", "live"
		c.change(floor)
		run(burst, w.node, 2)
		if c.onSpot {
			run(floor, w.spare, 2)
		} else {
			run(floor, w.Node("gke-prod-standard-1", "c", long), 2)
		}
		assert.Equal(t, c.want, w.told(2*minute), name)
	}
}

func (w *world) twins() (burst, floor *simulate.Workload, standard *simulate.Node) {
	burst, floor = w.Workload(fact.Deployment, "shop", "web-spot"), w.Workload(fact.Deployment, "shop", "web-floor")
	burst.App, floor.App = "web", "web"
	return burst, floor, w.Node("gke-prod-standard-1", "c", long)
}

func TestWhereAPodIsBoundAfterTheHitMakesNoTwins(t *testing.T) {
	w := newWorld(t)
	burst, floor, standard := w.twins()
	run(burst, w.node, 2)
	floor.Create(long).Bind(standard, 7*minute)
	assert.Equal(t, []string{"web-spot 0/2 [down] open"}, w.told(10*minute))
}

func TestASpotTwinThatFellBackOnStandardNodesIsStillOne(t *testing.T) {
	w := newWorld(t)
	burst, floor, standard := w.twins()
	run(burst, w.node, 1)
	run(burst, standard, 2)
	run(floor, standard, 2)
	assert.Equal(t, []string{"web 4/5 [] open"}, w.told(minute))
}

func TestIgnoringOneTwinDoesNotSilenceTheService(t *testing.T) {
	for pattern, want := range map[string]dip.Outage{"*/*-spot": dip.Slow, "shop/web": "", "shop/web-*": ""} {
		w := newWorld(t)
		w.settings.Services = []config.Service{{Match: []string{pattern}, Ignore: true}}
		burst, floor, standard := w.twins()
		run(burst, w.node, 1)
		run(floor, standard, 1)
		assert.Equal(t, want, w.dips(10 * minute)[0].Outage, pattern)
	}
}

func TestWhatHeldTheReplacements(t *testing.T) {
	const noRoom = "0/3 nodes are available: 3 Insufficient cpu."
	for name, c := range map[string]struct {
		play      func(*world, *simulate.Pod)
		ever, now []fact.Obstacle
	}{
		"a quick start": {func(w *world, _ *simulate.Pod) {
			w.web.Create(s).Unschedulable(s, noRoom).Bind(w.spare, 2*s).Ready(40 * s)
		}, []fact.Obstacle{}, nil},
		"a slow one": {func(w *world, _ *simulate.Pod) {
			w.web.Create(s).Bind(w.spare, 2*s).Ready(100 * s)
		}, []fact.Obstacle{fact.StaysNotReady}, nil},
		"no room, and then no image": {func(w *world, _ *simulate.Pod) {
			w.web.Create(s).Unschedulable(s, noRoom).Bind(w.spare, 90*s).Waiting(95*s, "ErrImagePull")
		}, []fact.Obstacle{fact.Unschedulable, fact.ImagePull}, []fact.Obstacle{fact.ImagePull}},
		"a crash loop that is running just now": {func(w *world, _ *simulate.Pod) {
			w.web.Create(s).Bind(w.spare, s).Waiting(9*s, "CrashLoopBackOff").NotReady(30 * s)
		}, []fact.Obstacle{fact.CrashLoop}, []fact.Obstacle{fact.CrashLoop}},
		"a missing Secret that came": {func(w *world, _ *simulate.Pod) {
			w.web.Create(s).Bind(w.spare, s).Waiting(9*s, "CreateContainerConfigError").NotReady(30 * s)
		}, []fact.Obstacle{fact.BadConfig, fact.StaysNotReady}, []fact.Obstacle{fact.StaysNotReady}},
		"a quota": {func(w *world, hit *simulate.Pod) {
			hit.ShutDown(0)
			w.web.Refuse(s)
		}, []fact.Obstacle{fact.CreateRefused}, []fact.Obstacle{fact.CreateRefused}},
		"the old Pod": {func(*world, *simulate.Pod) {}, []fact.Obstacle{fact.OldPodTerminating}, []fact.Obstacle{fact.OldPodTerminating}},
	} {
		w := newWorld(t)
		c.play(w, run(w.web, w.node, 1)[0])
		d := w.dips(5 * minute)[0]
		assert.Equal(t, c.ever, d.Stuck, name)
		assert.Equal(t, c.now, d.StuckNow, name)
	}
}

func TestADipKeepsItsReplacementsCourse(t *testing.T) {
	w := newWorld(t)
	run(w.web, w.node, 1)
	pod := w.web.Create(s).Unschedulable(2*s, "0/3 nodes are available: 3 node(s) had volume node affinity conflict.").Bind(w.spare, 50*s).NotReady(58 * s).Ready(70 * s)
	d, at := w.dips(5 * minute)[0], w.Origin.Add
	assert.Equal(t, []dip.Replacement{{
		Name: pod.Name, Node: w.spare.Name, Created: at(s), Scheduled: at(50 * s), Running: at(58 * s), Ready: at(70 * s),
		Held: []dip.Hold{{Obstacle: fact.Unschedulable, At: at(2 * s)}},
	}}, d.Replacements)
	assert.Equal(t, []fact.SchedulingCause{fact.VolumeZone}, d.SchedulingCauses)
	assert.Equal(t, []dip.Count{{At: at(0), Wanted: 1}, {At: at(70 * s), Ready: 1, Wanted: 1}}, d.Counts)
}

func TestALongRunOfLossesThatAreEachMadeGoodIsNotSlow(t *testing.T) {
	w := newWorld(t)
	run(w.web, w.spare, 10)
	for n := range time.Duration(10) {
		node := w.Node(fmt.Sprint("gke-prod-spot-1", int(n)), "a", long)
		run(w.web, node, 1)
		node.Preempt(n * minute)
		w.web.Create(n*minute+s).Bind(w.spare, n*minute+s).Ready(n*minute + 90*s)
	}
	assert.Equal(t, []string{"web 18/20 [] recovered at 10m30s"}, w.told(20*minute))
}

func TestTheBoundsOnADipsCourseChangeNoFigure(t *testing.T) {
	w := newWorld(t)
	run(w.web, w.node, 400)
	for n := range time.Duration(400) {
		w.web.Create(s).Bind(w.spare, s).Ready(10*s + n*100*time.Millisecond)
	}
	d := w.dips(5 * minute)[0]
	assert.Equal(t, []int{400, 0, 10, 400, 400}, []int{d.Wanted, d.Fewest, d.SecondsAtZero, len(d.Hits) + d.HitsOmitted, len(d.Replacements) + d.ReplacementsOmitted})
	assert.Less(t, len(d.Counts), 300)
	assert.Equal(t, 400, d.Counts[len(d.Counts)-1].Ready)
}
