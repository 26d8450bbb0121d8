//go:build slow

package deploy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWatcherRunsInTheOnePod(t *testing.T) {
	r := install(t, "one-pod-watcher", onePod, watcher, delivering, localTemporal(t))
	require.Equal(t, []string{"server"}, r.components())
	server := r.start(t, "server")
	server.awaitMetric(t, prodIsTrusted)
	assert.NotContains(t, server.Output(), "forbidden")
	assert.Contains(t, r.exec(t, "server", "doctor"), "ok       trust")
}

func TestTheWatcherRunsBesideTheWorkers(t *testing.T) {
	r := install(t, "watcher", watcher, `config: {project: watched}`, delivering, localTemporal(t))
	require.Equal(t, []string{"watcher", "worker"}, r.components())
	watching := r.start(t, "watcher")
	r.start(t, "worker").awaitMetric(t, prodIsTrusted)
	assert.NotContains(t, watching.Output(), "forbidden")
}
