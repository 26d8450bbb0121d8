package episode_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

func TestAServiceGoesFromWaitingToReadyOnEvidenceAlone(t *testing.T) {
	w := newWorld(t)
	api := w.deployment("api")
	api.Run(w.node, long).ShutDown(-4 * s)
	api.Run(w.node, long)
	w.node.Preempt(0)
	want := workload.Service{
		ServiceName: "api", Outage: dip.Down, Wanted: 2, Before: 2, State: workload.Waiting, WantedNow: 2, Doubt: projection.NotBootstrapped,
		SharedNode: w.node.Name, Rules: []advice.Name{advice.SharedNode, advice.AllOnSpot},
	}
	assert.Equal(t, want, *w.worst().Service)

	first := api.Create(s).Bind(w.spare, 2*s)
	refused := api.Create(s).Bind(w.node, 2*s)
	assert.Equal(t, want, *w.worst().Service, "a Pod bound to the dead Node is no replacement")

	refused.Refuse(2500 * time.Millisecond)
	second := api.Create(3*s).Bind(w.spare, 4*s)
	first.Ready(20 * s)
	w.Pulses(0, 6*time.Minute)
	want.State, want.CountNow, want.Overdue, want.Stuck = workload.Rescheduled, 1, true, []fact.Obstacle{fact.StaysNotReady}
	assert.Equal(t, want, *w.worst().Service)

	second.Ready(30 * s)
	want.State, want.CountNow, want.Overdue, want.RecoverySeconds = workload.Ready, 0, false, new(34)
	want.WantedNow, want.Stuck = 0, nil
	assert.Equal(t, want, *w.worst().Service, "recovery counts from the first shutdown")
}

func TestAServiceHitTwiceWasNotDownInBetween(t *testing.T) {
	w := newWorld(t)
	pod := w.deployment("api").Run(w.node, long)
	w.node.Preempt(0)
	pod.NotReady(20 * s).Ready(25 * s)
	w.node.Preempt(200 * s)
	pod.Ready(240 * s)
	row := w.worst()
	assert.Equal(t, []int{1, 1, 0, 40}, []int{row.Lost, row.Before, row.Fewest, *row.RecoverySeconds})
	assert.Contains(t, row.Rules, advice.SingleReplica)
}

func TestAServiceScaledDownBetweenHitsStillRecovers(t *testing.T) {
	w := newWorld(t)
	web, later := w.deployment("web"), w.Node("gke-prod-spot-3", "a", long)
	web.Run(w.node, long)
	web.Run(later, long+s)
	web.Run(w.spare, long).Delete(100*s, 0)
	w.node.Preempt(0)
	web.Run(w.spare, 5*s)
	later.Preempt(200 * s)
	web.Run(w.spare, 210*s)
	row := w.worst()
	assert.Equal(t, []int{2, 1, 12}, []int{row.Before, row.Fewest, *row.RecoverySeconds})
}

func TestReplicasAreCountedAcrossZones(t *testing.T) {
	w := newWorld(t)
	api := w.deployment("api")
	api.Run(w.node, long)
	api.Run(w.spare, long)
	w.node.Preempt(0)
	w.spare.Preempt(5 * s)
	for _, e := range w.episodes() {
		assert.Equal(t, []int{1, 2, 0}, []int{e.Workloads[0].Lost, e.Workloads[0].Before, e.Workloads[0].Fewest})
		assert.True(t, e.Severe())
	}
}

func TestAStandardTwinIsCounted(t *testing.T) {
	for spotName, floorName := range map[string]string{"web-spot": "web-floor", "web": "web-floor", "web-burst": "web"} {
		w := newWorld(t)
		spot, floor, standard := w.deployment(spotName), w.deployment(floorName), w.Node("gke-prod-standard-1", "a", long)
		spot.App, floor.App = "web", "web"
		spot.Run(w.node, long)
		for range 3 {
			floor.Run(standard, long+s)
		}
		floor.Run(standard, long+s).NotReady(10 * s)
		floor.Run(w.spare, long)
		w.node.Preempt(0)
		assert.Equal(t, &dip.Standard{Before: 4, Fewest: 3}, w.worst().Standard, spotName)
		assert.Empty(t, w.worst().Rules)
	}
}

func TestWorstComesFirstAndOnlyAnOutageIsSevere(t *testing.T) {
	w := newWorld(t)
	lose := func(kind fact.OwnerKind, namespace, name string, lost, kept int) {
		owner := w.Workload(kind, namespace, name)
		for i := range lost + kept {
			if i < lost {
				owner.Run(w.node, long)
			} else {
				owner.Run(w.spare, long)
			}
		}
	}
	lose(fact.Deployment, "kube-system", "dns", 2, 0)
	lose(fact.DaemonSet, "shop", "agent", 1, 0)
	lose("Job", "batch", "export", 5, 0)
	lose(fact.BarePod, "default", "debug", 1, 0)
	lose(fact.Deployment, "shop", "large", 3, 9)
	lose(fact.StatefulSet, "shop", "half", 1, 1)
	w.node.Preempt(0)
	assert.False(t, w.episodes()[0].Severe())

	lose(fact.Deployment, "shop", "emptied", 2, 0)
	var order []string
	for _, row := range w.episodes()[0].Workloads {
		order = append(order, row.Name)
	}
	assert.Equal(t, []string{"emptied", "half", "large", "export", "debug", "dns", "agent"}, order)
	assert.True(t, w.episodes()[0].Severe())
}

func TestOnlyTheWorstServicesOfAHugeEpisodeGetAVerdict(t *testing.T) {
	w := newWorld(t)
	second := w.Node("gke-prod-spot-3", "a", 2*long)
	for n := range episode.MaxVerdicts {
		service := w.deployment(fmt.Sprint("a-", n))
		service.Run(w.node, long)
		service.Run(w.spare, long)
	}
	emptied := w.deployment("z-emptied")
	emptied.Run(second, long)
	emptied.Run(second, long)
	w.node.Preempt(0)
	second.Preempt(0)
	rows := w.episodes()[0].Workloads
	assert.Equal(t, "z-emptied", rows[0].Name)
	assert.NotNil(t, rows[episode.MaxVerdicts-1].Service)
	assert.Nil(t, rows[episode.MaxVerdicts].Service)
	assert.Equal(t, 1, rows[episode.MaxVerdicts].Lost)
}

func TestWithoutReadinessBoundPodsAreCountedAndNothingIsCalledReady(t *testing.T) {
	w := newWorld(t)
	api := w.deployment("api")
	api.Create(long).Bind(w.node, long)
	w.node.Preempt(0)
	api.Create(s).Bind(w.spare, 2*s)
	row := w.worst()
	assert.Equal(t, []int{1, 0}, []int{row.Before, row.Fewest})
	assert.Equal(t, workload.Rescheduled, row.State)
	assert.Nil(t, row.RecoverySeconds)
	assert.False(t, row.Outstanding())
}
