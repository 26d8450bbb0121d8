//go:build slow

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

// watch returns once the watcher has listed the cluster.
func (r *rig) watch(kubeconfig string, flags ...string) *process {
	r.set("PUBSUB_EMULATOR_HOST=", "NODEFALL_SUBSCRIPTION=", "NODEFALL_PROJECT=")
	// A long bucket keeps a test's losses together.
	return r.serve(append([]string{"watch", "--kubeconfig", kubeconfig, "--cluster", r.name, "--settle-margin", "1s", "--bucket", "24h"}, flags...)...)
}

// lossesByNode fails if a Node was lost twice.
func lossesByNode(t require.TestingT, episodes []listing.Item) map[string]episode.Loss {
	losses := map[string]episode.Loss{}
	for _, e := range episodes {
		for _, loss := range e.Losses {
			require.NotContains(t, losses, loss.Node)
			require.Equal(t, loss.Voluntary, e.Voluntary(), loss.Node)
			losses[loss.Node] = loss
		}
	}
	return losses
}

func gist(losses map[string]episode.Loss) map[string]string {
	gists := map[string]string{}
	for node, loss := range losses {
		gists[node] = gistOf(loss)
	}
	return gists
}

func (r *rig) awaitLosses(want map[string]string) (losses map[string]episode.Loss) {
	r.tb.Helper()
	r.eventually(func(t *assert.CollectT) {
		losses = lossesByNode(t, r.episodes(t))
		require.Equal(t, want, gist(losses))
	})
	return losses
}

func TestWatchTellsEachCause(t *testing.T) {
	t.Parallel()
	r, k := newRig(t, parts{}), newEKS(t)
	k.installKarpenter()
	k.pool("default", `{}`)
	k.pool("strict", `{"budgets":[{"nodes":"5"},{"nodes":"1","schedule":"@daily","duration":"24h","reasons":["Drifted"]}]}`)
	for i := range 24 {
		k.launch(fmt.Sprint("n", i), "default", "720h")
	}
	for _, name := range []string{"drifted", "empty", "cancelled", "spot", "sick", "repaired", "by-hand"} {
		k.launch(name, "strict", "720h")
	}
	k.launch("expired", "strict", "1s")
	for _, name := range []string{"scaled", "upgraded", "drained", "uncordoned", "cordoned", "vanished", "shut-down"} {
		k.join(name)
	}
	k.run("finished", "job", "n0")
	p := r.watch(k.readOnly())

	k.podStatus("finished", `"phase":"Succeeded"`)
	for _, node := range []string{"n0", "n1", "n2"} {
		k.choose(node, "Underutilized")
	}
	for _, node := range []string{"n0", "n1", "n2"} {
		k.startDrain(node)
	}
	k.run("late", "late", "n1")
	for _, node := range []string{"n0", "n1", "n2"} {
		k.finishDrain(node)
	}
	k.choose("drifted", "Drifted")
	k.call(http.MethodPatch, poolsPath+"/strict", `{"spec":{"disruption":{"budgets":[]}}}`)
	k.drain("drifted")
	k.choose("empty", "Empty")
	k.drain("empty")
	k.choose("cancelled", "Underutilized")
	k.spare("cancelled")
	k.drain("expired")
	k.drain("spot")
	k.announce("spot", "SpotInterrupted") // Events are sent in the background, and can come last.
	k.announce("sick", "InstanceUnhealthy")
	k.drain("sick")
	k.patchNode("repaired", "/status", `{"status":{"conditions":[{"type":"Ready","status":"Unknown","lastTransitionTime":%q}]}}`, stamp(time.Now().Add(-31*time.Minute)))
	k.patchClaim("repaired", "", `{"metadata":{"annotations":{"karpenter.sh/nodeclaim-termination-timestamp":%q}}}`, stamp(time.Now()))
	k.drain("repaired")
	k.user().deleteNode("by-hand")
	k.deleteClaim("by-hand")
	k.finishDrain("by-hand")

	k.taint("scaled", "ToBeDeletedByClusterAutoscaler")
	k.patchNode("upgraded", "", `{"metadata":{"annotations":{"gke-current-operation":"UPGRADE_NODES %s"}}}`, simulate.Secret)
	k.run("stays", "stays", "uncordoned")
	for _, node := range []string{"upgraded", "drained", "uncordoned", "cordoned"} {
		k.user().cordon(node, true)
	}
	for _, node := range []string{"scaled", "upgraded", "drained"} {
		k.user().evict(node + "-pod")
		k.user().deleteNode(node)
	}
	k.user().evict("uncordoned-pod")
	k.user().cordon("uncordoned", false)
	k.remove("cordoned-pod") // A rollout, which is no drain.
	k.deleteNode("vanished")
	k.podStatus("shut-down-pod", `"phase":"Failed","reason":"Terminated"`)
	k.deleteNode("shut-down")

	want := map[string]string{
		"n0": "consolidation n0-pod", "n1": "consolidation late n1-pod", "n2": "consolidation n2-pod",
		"drifted": "drift drifted-pod", "empty": "empty empty-pod", "expired": "expiry forced inferred expired-pod",
		"spot": "spot-preemption forced spot-pod", "sick": "unhealthy forced sick-pod", "repaired": "unhealthy forced inferred repaired-pod",
		"by-hand": "manual inferred by-hand-pod", "scaled": "scale-down scaled-pod", "upgraded": "upgrade upgraded-pod",
		"drained": "manual inferred drained-pod", "uncordoned": "manual abandoned inferred uncordoned-pod",
		"vanished": "unknown forced vanished-pod", "shut-down": "spot-preemption forced inferred shut-down-pod",
	}
	checkBudgets := func(losses map[string]episode.Loss) {
		for _, node := range []string{"n0", "n1", "n2"} {
			assert.Equal(t, &fact.Budget{PoolNodes: 24, Disrupting: 3, Limit: new(3), Nodes: "10%", Default: true}, losses[node].Drain.Budget)
			assert.True(t, losses[node].Drain.Decided.Before(losses[node].At) && losses[node].At.Before(losses[node].Gone))
		}
		drifted := losses["drifted"].Drain.Budget
		assert.Equal(t, &fact.Budget{PoolNodes: 8, Disrupting: drifted.Disrupting, Limit: new(1), Nodes: "1", Schedule: "@daily"}, drifted)
		assert.Nil(t, losses["empty"].Drain.Budget.Limit)
		assert.Nil(t, losses["spot"].Drain.Budget)
	}
	checkBudgets(r.awaitLosses(want))
	r.eventually(func(t *assert.CollectT) {
		for _, e := range r.episodes(t) {
			require.Equal(t, episode.Settled, e.Impact())
		}
		var channel string
		for _, m := range r.messages() {
			channel += m.Plain()
		}
		require.Contains(t, channel, "3 of 24 Nodes at once; the default 10% budget allowed 3")
		require.Contains(t, channel, "Disruption budgets do not apply")
	})
	for _, suffix := range []string{"", "-wal"} {
		stored, err := os.ReadFile(r.database() + suffix)
		require.NoError(t, err)
		assert.False(t, bytes.Contains(stored, []byte(simulate.Secret)))
	}
	assert.NotContains(t, p.logged(), simulate.Secret)

	// The audit log of the same calls tells the same, in any order. It knows who called, and takes only a kubelet's word for a shutdown.
	log, err := os.ReadFile(k.auditLog)
	require.NoError(t, err)
	lines := slices.Collect(bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]))
	replay := func() (result struct{ Episodes []listing.Item }) {
		path := r.write("audit.jsonl", bytes.Join(lines, nil))
		require.NoError(t, json.Unmarshal(r.run(t, "replay", path, "--cluster", "eks", "-o", "json"), &result))
		return result
	}
	inOrder := replay()
	want["by-hand"], want["shut-down"] = "manual by-hand-pod", "unknown forced shut-down-pod"
	assert.Equal(t, want, gist(lossesByNode(t, inOrder.Episodes)))
	checkBudgets(lossesByNode(t, inOrder.Episodes))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	assert.Equal(t, inOrder.Episodes, replay().Episodes)
}

func TestWatchShowsWhatHoldsADrainThroughARestart(t *testing.T) {
	t.Parallel()
	r, k := newRig(t, parts{}), newEKS(t)
	k.installKarpenter()
	k.pool("default", `{}`)
	k.launch("stuck", "default", "720h")
	k.launch("meanwhile", "default", "720h")
	k.join("missed")
	k.join("marker")
	k.run("pinned", "pinned", "stuck")
	k.call(http.MethodPatch, podsPath+"/pinned", `{"metadata":{"annotations":{"karpenter.sh/do-not-disrupt":"true"}}}`)
	k.protect("stuck")
	kubeconfig := k.readOnly()
	p := r.watch(kubeconfig, "--post-routine-drains")

	k.choose("stuck", "Drifted")
	k.startDrain("stuck")
	require.Equal(t, http.StatusTooManyRequests, k.tryEviction("stuck-pod"))
	r.eventually(func(t *assert.CollectT) {
		require.Len(t, r.messages(), 1)
		require.Contains(t, r.messages()[0].Plain(), "The drain of stuck is waiting: default/pinned is held by do-not-disrupt")
	})
	before := r.awaitLosses(map[string]string{"stuck": "drift draining pinned stuck-pod"})["stuck"]
	assert.Equal(t, []fact.Hold{
		{Kind: fact.HoldDoNotDisrupt, Namespace: "default", Pod: "pinned"},
		{Kind: fact.HoldDisruptionBudget, Namespace: "default", Pod: "stuck-pod", Name: "keep-one"},
	}, before.Drain.HeldBy)

	p.Kill()
	k.remove("missed-pod")
	k.deleteNode("missed")
	k.choose("meanwhile", "Empty")
	k.startDrain("meanwhile")
	p = r.watch(kubeconfig)
	k.call(http.MethodDelete, budgetsPath+"/keep-one", "")
	k.finishDrain("stuck")
	k.finishDrain("meanwhile")
	want := map[string]string{"stuck": "drift pinned stuck-pod", "meanwhile": "empty meanwhile-pod", "missed": "unknown forced missed-pod"}
	losses := r.awaitLosses(want)
	assert.Equal(t, episode.Unknown, losses["missed"].Impact)
	assert.Equal(t, before.At, losses["stuck"].At)
	assert.Equal(t, before.Drain.Budget, losses["stuck"].Drain.Budget)

	p.Kill()
	r.watch(kubeconfig)
	k.deleteNode("marker")
	want["marker"] = "unknown forced marker-pod"
	assert.NotEqual(t, episode.Unknown, r.awaitLosses(want)["marker"].Impact, "each list restores trust")
}

func TestWatchFollowsPendingPodsThroughARestart(t *testing.T) {
	t.Parallel()
	r, k := newRig(t, parts{}), newEKS(t)
	const noRoom = `"conditions":[{"type":"PodScheduled","status":"False","message":"1 Insufficient cpu. ` + simulate.Secret + `"}]`
	create := func(name string) {
		k.call(http.MethodPost, podsPath, `{"metadata":{"name":%q},"spec":{"containers":[{"name":"c","image":"i"}]}}`, name)
		k.podStatus(name, noRoom)
	}
	await := func(name, words string) {
		r.eventually(func(t *assert.CollectT) {
			answer := string(r.run(t, "pods", "default/"+name))
			require.Contains(t, answer, words)
			require.NotContains(t, answer, simulate.Secret)
		})
	}
	create("listed")
	kubeconfig := k.readOnly()
	p := r.watch(kubeconfig)
	create("watched")
	await("listed", "The scheduler cannot place it: no room.")
	await("watched", "The scheduler cannot place it: no room.")

	p.Kill()
	k.remove("listed")
	r.watch(kubeconfig)
	await("listed", "It existed from")
	await("watched", "has no Node")
	k.remove("watched")
	await("watched", "It existed from")
}

func TestWatchOutlastsTheAPIServerAndTemporal(t *testing.T) {
	t.Parallel()
	k := newEKS(t)
	address := strings.TrimPrefix(k.Config.Host, "https://")
	apiServer, temporal := newLink(t, address), newLink(t, sharedTemporal.Get(t).Address)
	r := newRig(t, parts{temporalAddress: temporal.address})
	kubeconfig, err := os.ReadFile(k.Kubeconfig)
	require.NoError(t, err)
	k.join("unseen")
	k.join("queued")
	p := r.watch(r.write("kubeconfig", bytes.ReplaceAll(kubeconfig, []byte(address), []byte(apiServer.address))))

	apiServer.setDown(true)
	r.awaitStatus(p, "/readyz", http.StatusServiceUnavailable)
	k.deleteNode("unseen")
	apiServer.setDown(false)
	want := map[string]string{"unseen": "unknown forced unseen-pod"}
	assert.NotEqual(t, episode.Unknown, r.awaitLosses(want)["unseen"].Impact, "the watch resumed")
	r.awaitStatus(p, "/readyz", http.StatusOK)

	temporal.setDown(true)
	k.deleteNode("queued")
	require.Eventually(t, func() bool { return strings.Contains(p.logged(), "facts are waiting") }, patience, tick)
	temporal.setDown(false)
	want["queued"] = "unknown forced queued-pod"
	assert.NotEqual(t, episode.Unknown, r.awaitLosses(want)["queued"].Impact)

	k.installKarpenter()
	k.pool("default", `{}`)
	k.launch("new", "default", "720h")
	k.choose("new", "Underutilized")
	k.startDrain("new")
	want["new"] = "consolidation draining new-pod"
	r.awaitLosses(want)
}

func TestEachWayToRunTheWatcher(t *testing.T) {
	t.Parallel()
	k := newEKS(t)
	for node, args := range map[string][]string{
		"shadow": {"watch", "--slack-channel="}, "serve": {"serve"}, "dev": {"serve", "--dev", "--watch"}, "alone": {"watch", "--worker=false"},
	} {
		r := newRig(t, parts{})
		r.set("NODEFALL_SUBSCRIPTION=", "NODEFALL_PROJECT=", "PATH="+filepath.Dir(testbed.TemporalCLI(t)))
		switch node {
		case "shadow":
			r.set("SLACK_BOT_TOKEN=")
		case "alone":
			r.serve("worker")
		}
		k.join(node)
		p := r.serve(append(args, "--kubeconfig", k.Kubeconfig, "--cluster", r.name)...)
		k.deleteNode(node)
		r.awaitLosses(map[string]string{node: "unknown forced " + node + "-pod"})
		assert.Equal(t, node == "shadow", strings.Contains(p.logged(), "nothing is sent"), node)
		require.NoError(t, p.cmd.Process.Signal(os.Interrupt))
		require.Eventually(t, func() bool { return p.cmd.Process.Signal(syscall.Signal(0)) != nil }, patience, tick)
	}
}

func TestWatchRefusesToStart(t *testing.T) {
	t.Parallel()
	r, k := newRig(t, parts{}), newEKS(t)
	refusal := func(kubeconfig, cluster string) string {
		output, err := r.command("watch", "--kubeconfig", kubeconfig, "--cluster", cluster).CombinedOutput()
		var exit *exec.ExitError
		require.ErrorAs(t, err, &exit)
		assert.Equal(t, 1, exit.ExitCode())
		return string(output)
	}
	k.call(http.MethodPost, "/api/v1/namespaces/default/serviceaccounts", `{"metadata":{"name":"nobody"}}`)
	assert.Contains(t, refusal(k.ServiceAccountKubeconfig(t, "default", "nobody"), "eks"), "needs get, list and watch on nodes and pods")

	logged := simulate.New("prod", time.Now())
	logged.Pulses(-time.Minute, 0)
	entries := logged.Take()
	r.publish(entries)
	r.awaitEntries(r.serve("starter"), len(entries))
	assert.Contains(t, refusal(k.Kubeconfig, "prod"), "gets the cluster from its log feed")
}
