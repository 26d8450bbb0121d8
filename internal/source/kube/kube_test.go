package kube_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodefall/nodefall/internal/source/kube"
)

var pods = schema.GroupVersionResource{Version: "v1", Resource: "pods"}

func connect(t *testing.T) *kube.Client {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/pods", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("continue") == "" {
			fmt.Fprint(w, `{"metadata":{"continue":"more"},"items":[{"n":1},{"n":2}]}`)
			return
		}
		fmt.Fprint(w, `{"metadata":{},"items":[{"n":3}]}`)
	})
	mux.HandleFunc("GET /apis/apps/v1/deployments", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403,"message":"User \"viewer\" cannot list"}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: %q}}]
`, server.URL), 0o600))
	client, err := kube.Connect(path)
	require.NoError(t, err)
	return client
}

func TestListFollowsPages(t *testing.T) {
	var items []string
	require.NoError(t, connect(t).List(t.Context(), pods, func(item []byte) error {
		items = append(items, string(item))
		return nil
	}))
	assert.Equal(t, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}, items)
}

func TestListErrors(t *testing.T) {
	client := connect(t)
	stop := errors.New("stop")
	list := func(gvr schema.GroupVersionResource) error {
		return client.List(t.Context(), gvr, func([]byte) error { return stop })
	}
	require.ErrorIs(t, list(pods), stop)
	require.ErrorIs(t, list(schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodepools"}), kube.ErrNotServed)
	require.EqualError(t, list(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}),
		`list deployments.apps: User "viewer" cannot list`)
}

func TestConnectNamesAMissingFile(t *testing.T) {
	_, err := kube.Connect(filepath.Join(t.TempDir(), "absent"))
	require.ErrorContains(t, err, "absent")
}
