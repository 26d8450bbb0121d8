//go:build slow

package tests

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/dev/pagerstandin"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/workflows"
)

// moveToNewTemporal aims the commands that are started later at an empty Temporal.
func (r *rig) moveToNewTemporal() {
	r.temporal = testbed.Temporal(r.tb)
	r.set("TEMPORAL_ADDRESS=" + r.temporal.Address)
}

func TestAWorkflowThatStartedAgainByItselfLearnsWhatWasLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.recentScene()
	r.pageEveryOutage(shopOwner)
	starter, worker := r.serve("starter"), r.serve("worker")
	i.settle(starter)
	i.fall()
	r.awaitNotifications(1)
	r.awaitAlert(r.pagerDuty, isOpen)
	worker.Kill()
	i.rise()
	r.awaitAllEntries(starter)
	starter.Kill()

	r.moveToNewTemporal()
	// This is the wake that a pulse sends. It says nothing of the recovery.
	id := follow.WorkflowID(i.ID)
	_, err := r.temporal.Client.SignalWithStartWorkflow(t.Context(), id, workflows.SignalNews, nil,
		client.StartWorkflowOptions{TaskQueue: r.name}, workflows.Dips, activities.FollowInput{Cluster: i.ID})
	require.NoError(t, err)
	r.serve("worker")
	r.awaitOneOutageToldOnce()
}

func TestALossThatNoWorkerEverSawIsPosted(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	i := r.sceneAt(time.Now().Add(-5 * time.Hour).Truncate(10 * time.Minute))
	starter := r.serve("starter")
	i.settle(starter)
	i.preempt()
	i.recover()
	i.Pulses(90*second, 4*time.Hour)
	i.send()
	r.awaitAllEntries(starter)
	starter.Kill()

	r.moveToNewTemporal()
	r.serve("worker")
	r.awaitMessage(2, episode.Settled)
}

func TestAVMThatWaitedForItsClusterGoesOnWaiting(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	i := r.scene()
	before := i.Take()
	starter := r.serve("starter")
	i.SystemEvent("preempted", "gke-"+r.name+"-spot-1", i.Zone("a"), 10*second)
	i.send()
	r.awaitAllEntries(starter)
	starter.Kill()

	r.moveToNewTemporal()
	r.serve("worker")
	r.serve("starter")
	r.publish(before)
	r.awaitMessage(2, episode.Provisional)
}

func TestANoticeOfSilenceIsEndedByAnotherTemporal(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.scene()
	starter := r.serve("starter")
	i.settle(starter)
	worker := r.serve("worker", "--silence-after", "2s")
	awaitNotice := func(text string) {
		r.eventually(func(t *assert.CollectT) {
			require.Len(t, r.messages(), 1)
			assert.Contains(t, r.messages()[0].Text, text)
		})
	}
	awaitNotice("nothing heard from the cluster")
	worker.Kill()
	i.Pulses(10*second, 80*second)
	i.send()
	r.awaitAllEntries(starter)

	r.moveToNewTemporal()
	r.serve("worker")
	awaitNotice("the feed is arriving again")
}

func TestAPostInFlightIsNotRepeatedByAnotherTemporal(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	doomed := r.serve("serve")
	r.slack.Script(post, slackstandin.StoreThenHang(doomed.Kill))
	i := r.scene()
	i.settle(doomed)
	i.preempt()
	<-doomed.Exited()

	r.moveToNewTemporal()
	r.serve("worker")
	r.awaitMessage(2, episode.Provisional)
	assert.Equal(t, 1, r.stored(post))
}

func TestAPageIsResolvedAlthoughItsIncidentEndedBeforeItsWorkflowWasLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.recentScene()
	r.pageEveryOutage(shopOwner + "quiet-period: 1s")
	i.settle(r.serve("serve"))
	i.fall()
	r.awaitNotifications(1)
	r.awaitAlert(r.pagerDuty, isOpen)
	r.pagerDuty.Break(pagerstandin.Fault{Status: http.StatusServiceUnavailable})
	i.rise()
	id := r.awaitNotifications(2)
	require.NoError(t, r.temporal.Client.TerminateWorkflow(t.Context(), id, "", "by mistake"))
	r.pagerDuty.Mend()
	r.awaitOneOutageToldOnce()
}

func TestTerminatedWorkflowsAreStartedAgainAndCompletedOnesAreNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.recentScene()
	r.pageEveryOutage(shopOwner + "quiet-period: 1s")
	p := r.serve("serve")
	i.settle(p)
	i.fall()
	incident := r.awaitNotifications(1)
	ids := []string{incident, follow.WorkflowID(i.ID), r.awaitMessage(2, episode.Settled).ID}
	for _, id := range ids {
		require.NoError(t, r.temporal.Client.TerminateWorkflow(t.Context(), id, "", "by mistake"))
	}
	for _, id := range ids {
		r.eventually(func(t *assert.CollectT) {
			description, err := r.temporal.Client.DescribeWorkflow(r.tb.Context(), id, "")
			require.NoError(t, err)
			assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, description.Status)
		})
	}
	i.rise()
	r.awaitOneOutageToldOnce()
	r.awaitClosed(incident)

	// The episode is lost once more, to show when the next worker has made its first pass.
	p.Kill()
	require.NoError(t, r.temporal.Client.TerminateWorkflow(t.Context(), ids[2], "", "by mistake"))
	p = r.serve("worker")
	r.eventually(func(t *assert.CollectT) { assert.Positive(t, p.metric(t, rebuilt, "Episode")) })
	assert.Zero(t, p.metric(t, rebuilt, "Incident")+p.metric(t, rebuilt, "Dips"))
}

func TestAMoveThatIsGivenUpLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.recentScene()
	r.pageEveryOutage(shopOwner)
	first := r.temporal
	starter, worker := r.serve("starter"), r.serve("worker")
	i.settle(starter)
	i.fall()
	r.awaitNotifications(1)
	r.awaitAlert(r.pagerDuty, isOpen)
	r.awaitMessage(2, episode.Settled)
	require.NoError(t, worker.Stop(patience))
	require.NoError(t, starter.Stop(patience))

	r.moveToNewTemporal()
	starter = r.serve("starter")
	before := r.published.Load()
	i.rise()
	r.awaitEntries(starter, int(r.published.Load()-before))
	starter.Kill()

	r.set("TEMPORAL_ADDRESS=" + first.Address)
	r.serve("worker")
	r.awaitOneOutageToldOnce()
}

func TestAFinishedEpisodeThatTemporalHasForgottenIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	r.ruleOutIncidents()
	i := r.sceneAt(time.Now().Add(-48 * time.Hour).Truncate(10 * time.Minute))
	other := i.Node("gke-"+r.name+"-spot-3", "c", -100*second)
	starter := r.serve("starter", "--grace", "1s")
	i.settle(starter)
	shadow := r.serve("worker", "--shadow", "--grace", "1s")
	i.preempt()
	i.recover()
	old := r.awaitEpisode(func(t *assert.CollectT, e listing.Item) { assert.False(t, e.Outstanding()) }).ID
	r.awaitClosed(old)
	shadow.Kill()
	r.forget(old)

	// An episode that really is lost shows when the next worker has made its first pass.
	other.Preempt(100 * second)
	i.send()
	r.awaitAllEntries(starter)
	r.forget(strings.Replace(old, i.Zone("a"), i.Zone("c"), 1))
	live := r.serve("worker")
	r.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, r.messages()) })
	assert.InDelta(t, 1, live.metric(t, rebuilt), 0)
	assert.NotContains(t, live.logged(), old)
}

// forget does to a workflow what the namespace's retention would.
func (r *rig) forget(id string) {
	request := &workflowservice.DeleteWorkflowExecutionRequest{Namespace: client.DefaultNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: id}}
	_, err := r.temporal.Client.WorkflowService().DeleteWorkflowExecution(r.tb.Context(), request)
	require.NoError(r.tb, err)
	r.eventually(func(t *assert.CollectT) {
		_, err := r.temporal.Client.DescribeWorkflow(r.tb.Context(), id, "")
		assert.ErrorContains(t, err, "not found")
	})
}

func TestAServiceEndsIfItsTemporalCannotBeStartedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	dir := r.ownTemporal()
	p := r.serve("worker")
	require.NoError(t, os.Rename(dir, dir+"-moved"))
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	require.Error(t, p.Wait())
	assert.Contains(t, p.logged(), "cannot be started again")
}

func TestTwoInstallationsOnOneStoreLeaveEachOthersWorkflowsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.recentScene()
	r.pageEveryOutage(shopOwner)
	ours := r.serve("serve")
	i.settle(ours)
	r.moveToNewTemporal()
	theirs := r.serve("worker")
	r.eventually(func(t *assert.CollectT) {
		assert.Contains(t, ours.logged(), "workers of two Temporal namespaces")
		assert.Contains(t, theirs.logged(), "workers of two Temporal namespaces")
	})
	i.fall()
	r.awaitNotifications(1)

	// A pass reads the checkpoint first. So after two more reads, a whole one has seen the incident.
	reads := theirs.metric(t, "nodefall_store_reads_total", "checkpoints")
	r.eventually(func(t *assert.CollectT) {
		assert.GreaterOrEqual(t, theirs.metric(t, "nodefall_store_reads_total", "checkpoints"), reads+2)
	})
	assert.Zero(t, theirs.metric(t, rebuilt))
	i.rise()
	r.awaitOneOutageToldOnce()
}
