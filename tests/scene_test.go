package tests

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

// scene is a cluster with two Pods of a three-Pod service on the Node that will be lost.
type scene struct {
	*simulate.Cluster
	rig         *rig
	lost, spare *simulate.Node
	web         *simulate.Workload
}

// scene makes a cluster whose origin is a bucket's start, far enough back for the bucket to be over.
func (r *rig) scene() *scene {
	return r.sceneAt(time.Now().Add(-time.Hour).Truncate(10 * time.Minute))
}

// recentScene makes a trusted cluster whose feed is not behind, and whose namespaces have owners.
func (r *rig) recentScene() *scene {
	i := r.sceneAt(time.Now().Add(-90 * second).Truncate(second))
	r.run(r.tb, "bootstrap", r.write("snapshot.json", i.Snapshot()), "--cluster", i.ID.String(), "--snapshot-at", i.Origin.Format(time.RFC3339))
	r.set("NODEFALL_CONFIG=" + r.write("config.yaml", []byte("mentions: [{namespaces: [shop], group: S0SHOP}, {namespaces: [pay], group: S0PAY}]")))
	return i
}

// ruleOutIncidents leaves Slack to the episode, for tests that script or count its calls.
// A scene's entries arrive in any order, and some orders look like an outage for a moment.
func (r *rig) ruleOutIncidents() {
	r.set("NODEFALL_CONFIG=" + r.write("config.yaml", []byte(`services: [{match: ["shop/web"], ignore: true}]`)))
}

func (r *rig) sceneAt(origin time.Time) *scene {
	c := simulate.New(r.name, origin)
	i := &scene{Cluster: c, rig: r, web: c.Workload(fact.Deployment, "shop", "web")}
	i.lost, i.spare = c.Node("gke-"+r.name+"-spot-1", "a", -100*second), c.Node("gke-"+r.name+"-spot-2", "b", -100*second)
	i.web.Run(i.lost, -90*second)
	i.web.Run(i.lost, -90*second)
	i.web.Run(i.spare, -90*second)
	c.Pulses(-100*second, 0)
	return i
}

func (i *scene) send() { i.rig.publish(i.Take()) }

// preempt sends all so far, and the loss.
func (i *scene) preempt() {
	i.lost.Preempt(10 * second)
	i.send()
}

// recover sends the replacements, and pulses past the settle margin.
func (i *scene) recover() {
	i.web.Run(i.spare, 20*second)
	i.web.Run(i.spare, 20*second)
	i.Pulses(10*second, 80*second)
	i.send()
}

// lateBinding sends one more Pod that was on the Node.
func (i *scene) lateBinding() {
	i.Workload("Job", "batch", "late-"+fact.NewID(time.Now().String())[:6]).Create(-5*second).Bind(i.lost, -4*second)
	i.send()
}

// awaitNotifications waits until the only incident has sent so many, and its message is up to date.
func (r *rig) awaitNotifications(n int) (id string) {
	r.tb.Helper()
	r.eventually(func(t *assert.CollectT) {
		stored := r.incidents(t)
		require.Len(t, stored.Notifications, n)
		require.Len(t, stored.Incidents, 1)
		r.requireChannelShowsIncidents(t, stored)
		id = stored.Incidents[0].ID
	})
	return id
}

func (r *rig) awaitClosed(workflowID string) {
	r.tb.Helper()
	r.eventually(func(t *assert.CollectT) {
		description, err := r.temporal.Client.DescribeWorkflow(r.tb.Context(), workflowID, "")
		require.NoError(t, err)
		assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED, description.Status)
	})
}
