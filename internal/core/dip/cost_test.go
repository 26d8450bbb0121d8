package dip_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

var always = projection.Interval{To: projection.Forever}

func TestTheTimeGoesToTheReplacementThatHasGotTheLeastFar(t *testing.T) {
	w := newWorld(t)
	run(w.web, w.node, 2)
	w.web.Create(2*s).Bind(w.spare, 3*s).NotReady(5 * s).Ready(20 * s)
	w.web.Create(2*s).Bind(w.spare, 50*s).NotReady(58 * s).Ready(70 * s)
	d := w.dips(5 * minute)[0]

	want := dip.Phases{dip.NoReplacement: 2 * s, dip.WaitingForNode: 48 * s, dip.Starting: 8 * s, dip.BecomingReady: 12 * s}
	assert.Equal(t, dip.Cost{SecondsAtZero: 20, SecondsShort: 70, Phases: want}, d.CostWithin(always, &projection.Feed{}))

	part := projection.Interval{From: w.Origin.Add(15 * s), To: w.Origin.Add(55 * s)}
	assert.Equal(t, dip.Cost{SecondsAtZero: 5, SecondsShort: 40, Phases: dip.Phases{dip.WaitingForNode: 35 * s, dip.Starting: 5 * s}}, d.CostWithin(part, &projection.Feed{}))

	d.Replacements[1].Running = time.Time{} // as an earlier release stored it
	assert.Equal(t, 20*s, d.CostWithin(always, &projection.Feed{}).Phases[dip.UnknownPhase])
}

func TestTheMainObstacleHeldTheDipUpForHalfOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		bound, running, ready time.Duration
		want                  fact.Obstacle
	}{
		"a long wait for room": {200 * s, 210 * s, 220 * s, fact.Unschedulable},
		"a long pull":          {20 * s, 210 * s, 220 * s, fact.ImagePull},
		"a little of each":     {40 * s, 60 * s, 110 * s, ""},
	} {
		w := newWorld(t)
		run(w.web, w.node, 1)
		pod := w.web.Create(s).Unschedulable(2*s, "0/3 nodes are available: 3 Insufficient cpu.").Bind(w.spare, c.bound)
		pod.Waiting(c.bound+s, "ImagePullBackOff").NotReady(c.running).Ready(c.ready)
		dips := w.dips(5 * minute)
		require.Len(t, dips, 1, name)
		got, _ := dips[0].MainObstacle(&projection.Feed{})
		assert.Equal(t, c.want, got, name)
	}
}
