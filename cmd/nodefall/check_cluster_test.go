//go:build slow

package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodefall/nodefall/internal/dev/testbed"
)

// exampleCluster is a real API server that is being given the sound example.
type exampleCluster struct {
	*testbed.Cluster
	t *testing.T
}

func (c exampleCluster) create(path, format string, args ...any) {
	c.t.Helper()
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	require.NoError(c.t, err)
	// A new CRD takes a moment to be served.
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		_, err := c.Request(c.t.Context(), http.MethodPost, path, string(body))
		assert.NoError(t, err)
	}, 30*time.Second, 5*time.Millisecond)
}

func (c exampleCluster) apply(file string) {
	text, err := os.ReadFile("../../examples/sound/" + file)
	require.NoError(c.t, err)
	for doc := range strings.SplitSeq(string(text), "---\n") {
		var head struct{ Kind string }
		require.NoError(c.t, yaml.Unmarshal([]byte(doc), &head))
		c.create(map[string]string{
			"Service":                 "/api/v1/namespaces/shop/services",
			"Deployment":              "/apis/apps/v1/namespaces/shop/deployments",
			"HorizontalPodAutoscaler": "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers",
			"PodDisruptionBudget":     "/apis/policy/v1/namespaces/shop/poddisruptionbudgets",
			"NodePool":                "/apis/karpenter.sh/v1/nodepools",
		}[head.Kind], "%s", doc)
	}
}

func (c exampleCluster) node(name, zone, capacity string, initialized bool) {
	c.create("/api/v1/nodes", `{metadata: {name: %s, labels: {topology.kubernetes.io/zone: %s,
		karpenter.sh/capacity-type: %s, karpenter.sh/nodepool: default, karpenter.sh/initialized: "%t"}}}`, name, zone, capacity, initialized)
}

func (c exampleCluster) pod(capacity, node string) {
	c.create("/api/v1/namespaces/shop/pods", `{metadata: {generateName: checkout-, labels: {app: checkout, capacity: %s},
		ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: checkout-%[1]s-6d4b9c7f8, uid: x, controller: true}]},
		spec: {nodeName: %s, containers: [{name: app, image: app, env: [{name: PASSWORD, value: hunter2}]}]}}`, capacity, node)
}

func (c exampleCluster) karpenterCRD(kind string) {
	c.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", `{metadata: {name: %ss.karpenter.sh},
		spec: {group: karpenter.sh, scope: Cluster, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), kind)
}

func TestCheckAndBudgetReadALiveCluster(t *testing.T) {
	c := exampleCluster{testbed.Kubernetes(t), t}
	live := func(args ...string) outcome { return nodefall(t, append(args, "--kubeconfig", c.Kubeconfig)...) }
	assert.Contains(t, live("check").stderr, "nothing was assessed")
	assert.Contains(t, live("budget").stderr, "no Karpenter NodePool")

	c.create("/api/v1/namespaces", "{metadata: {name: shop}}")
	c.create("/api/v1/namespaces/shop/serviceaccounts", "{metadata: {name: default}}")
	c.karpenterCRD("NodePool")
	c.karpenterCRD("NodeClaim")
	c.apply("nodepool.yaml")
	c.apply("checkout.yaml")
	got := live("check", "--fail-on", "info")
	assert.Equal(t, 0, got.code, "the server's defaults must raise no alarm:\n%s", got.stdout)

	c.node("standard", "a", "on-demand", true)
	for i := range 5 {
		c.node(fmt.Sprint("spot-", i), "ab"[i%2:][:1], "spot", true)
		c.pod("spot", fmt.Sprint("spot-", i))
	}
	c.node("starting", "b", "spot", false)
	c.pod("standard", "standard")
	c.pod("standard", "standard")
	got = live("check")
	t.Log(got.stdout)
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, `Service shop/checkout +7 +5 +2 +2 \(floor 2\)`, got.stdout)
	assert.Contains(t, got.stdout, "Both ready Pods of the standard floor of Service shop/checkout are on Node standard")
	assert.Contains(t, got.stdout, ": 1 error.")
	assert.NotContains(t, got.stdout+got.stderr, "hunter2")
	assert.Contains(t, live("check", "-o", "sarif").stdout, `"uri": "cluster/shop/Deployment/checkout-standard"`)

	limit := []string{"budget", "--at", "2026-03-03T12:00:00Z", "--reason", "Drifted", "-o", "json"}
	assert.JSONEq(t, `{"pools":[{"name":"default","limit":2}]}`, live(limit...).stdout, "20% of 6")
	c.create("/apis/karpenter.sh/v1/nodeclaims", `{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: going},
		status: {nodeName: spot-0, conditions: [{type: InstanceTerminating, status: "True"}]}}`)
	assert.JSONEq(t, `{"pools":[{"name":"default","limit":1}]}`, live(limit...).stdout, "20% of 5")

	refused := nodefall(t, "check", "--kubeconfig", c.ServiceAccountKubeconfig(t, "shop", "default"))
	assert.Equal(t, 1, refused.code)
	assert.Contains(t, refused.stderr, `cannot list resource "nodes"`)
}
