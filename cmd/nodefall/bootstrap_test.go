//go:build slow

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/podquery"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

func TestBootstrapFromARealAPIServer(t *testing.T) {
	cluster := testbed.Kubernetes(t)
	request := func(method, path, body string) {
		_, err := cluster.Request(t.Context(), method, "/api/v1/"+path, body)
		require.NoError(t, err)
	}
	createPod := func(name string) {
		request(http.MethodPost, "namespaces/default/pods", `{"metadata":{"name":"`+name+`"},"spec":{"nodeName":"node-a","containers":[{"name":"c","image":"i"}]}}`)
	}
	request(http.MethodPost, "nodes", `{"metadata":{"name":"node-a"}}`)
	const pods = 520 // more than one page
	for n := range pods {
		createPod(fmt.Sprint("pod-", n))
	}
	request(http.MethodPatch, "namespaces/default/pods/pod-0/status", `{"status":{"phase":"Succeeded"}}`)
	store := "--store=sqlite:" + filepath.Join(t.TempDir(), "store.db")
	bootstrap := func(flags ...string) outcome {
		return nodefall(t, append([]string{"bootstrap", store, "--kubeconfig", cluster.Kubeconfig, "--cluster", "lab", "--pause", "0"}, flags...)...)
	}

	first := bootstrap()
	require.Equal(t, 0, first.code, first.stderr)
	assert.Contains(t, first.stdout, "519 unfinished Pods")
	assert.Contains(t, first.stdout, "is trusted from")
	assert.Contains(t, bootstrap().stdout, "Added 0 facts")
	assert.Equal(t, 0, bootstrap("--verify").code)

	var occupancy podquery.Occupancy
	require.NoError(t, json.Unmarshal([]byte(nodefall(t, "pods", store, "--node", "node-a", "--at", "now", "-o", "json").stdout), &occupancy))
	assert.Len(t, occupancy.Pods, pods-1)

	createPod("unheard-of")
	differs := bootstrap("--verify")
	assert.Equal(t, 1, differs.code)
	assert.Contains(t, differs.stdout, "default/unheard-of")
}
