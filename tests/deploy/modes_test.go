//go:build slow

package deploy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/simulate"
)

const (
	oneEntryApplied = `nodefall_entries_total\{outcome="applied",reason=""\} 1`
	prodIsTrusted   = `nodefall_cluster_trusted\{cluster=".*prod"\} 1`
)

// pulse is one log entry of the cluster acme/asia-northeast3/prod.
func pulse() []byte {
	cluster := simulate.New("prod", time.Now())
	cluster.Pulses(0, 0)
	return cluster.Take()[0]
}

func TestKubernetesAcceptsTheDefaultsAndTheMonitoring(t *testing.T) {
	declareMonitoringKinds(t)
	assert.Equal(t, []string{"starter", "worker"}, install(t, "defaults").components())
	const placed = `{nodeSelector: {pool: ops}, tolerations: [{key: ops, operator: Exists}], podLabels: {team: sre}, podAnnotations: {owner: sre},
		image: {pullSecrets: [registry]}, extraEnv: [{name: GOMAXPROCS, value: "2"}], keepOffSpot: false}`
	assert.Equal(t, []string{"watcher", "worker"}, install(t, "monitored", watcher, monitored, placed).components())
}

func TestTheLogFeedRunsOnFirestore(t *testing.T) {
	feed, feedValues := logFeed(t)
	r := install(t, "firestore", gkeCluster, feedValues, delivering, localTemporal(t))
	require.Equal(t, []string{"bootstrap", "starter", "worker"}, r.components())
	assert.NotContains(t, r.container(t, "starter").env, "SLACK_BOT_TOKEN")

	starter, worker := r.start(t, "starter"), r.start(t, "worker")
	assert.Contains(t, worker.Output(), `"shadow":false`)
	require.NoError(t, feed.Publish(t.Context(), pulse()))
	starter.awaitMetric(t, oneEntryApplied)

	job := r.container(t, "bootstrap").command(t)
	job.Args = append(job.Args, "--pause=0s")
	assert.Contains(t, output(t, job), "is trusted from")
	worker.awaitMetric(t, prodIsTrusted)
	assert.Contains(t, r.exec(t, "worker", "doctor", "--post"), "ok       post")
}

func TestOnePodIsBootstrappedFromInside(t *testing.T) {
	feed, feedValues := logFeed(t)
	r := install(t, "one-pod", onePod, gkeCluster, feedValues, localTemporal(t))
	require.Equal(t, []string{"server"}, r.components())
	clear(r.secrets) // Shadow mode needs no token.

	server := r.start(t, "server")
	require.NoError(t, feed.Publish(t.Context(), pulse()))
	server.awaitMetric(t, oneEntryApplied)
	r.exec(t, "server", "bootstrap", "--cluster", "acme/asia-northeast3/prod", "--pause=0s")
	server.awaitMetric(t, prodIsTrusted)
	assert.FileExists(t, r.disk+"/var/lib/nodefall/nodefall.db")
}

func TestTemporalIsReachedWithMutualTLS(t *testing.T) {
	gate := startTLSGate(t, temporal.Get(t).Address)
	_, feedValues := logFeed(t)
	r := install(t, "tls", feedValues, fmt.Sprintf(
		`temporal: {address: %q, apiKeySecret: {name: key}, tls: {clientSecret: client, caSecret: ca, serverName: %s}}`, gate.address, gateName))
	r.secrets["key"] = map[string]string{"api-key": "made-up"}
	r.secrets["client"] = map[string]string{"tls.crt": gate.certificate, "tls.key": gate.key}
	r.secrets["ca"] = map[string]string{"ca.crt": gate.certificate}
	assert.Equal(t, "made-up", r.container(t, "worker").env["TEMPORAL_API_KEY"])
	r.start(t, "worker")
}
