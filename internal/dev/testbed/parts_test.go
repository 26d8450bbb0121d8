//go:build slow

package testbed_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodefall/nodefall/internal/dev/local"
	"github.com/nodefall/nodefall/internal/dev/program"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

func TestFirestoreEmulatorKeepsADocument(t *testing.T) {
	t.Setenv("FIRESTORE_EMULATOR_HOST", testbed.FirestoreEmulator(t))
	client, err := firestore.NewClient(t.Context(), "testbed")
	require.NoError(t, err)
	defer client.Close()
	_, err = client.Doc("nodes/a").Set(t.Context(), map[string]string{"zone": "b"})
	require.NoError(t, err)
	stored, err := client.Doc("nodes/a").Get(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "b", stored.Data()["zone"])
}

func TestPubSubEmulatorTakesAMessage(t *testing.T) {
	feed, err := local.ConnectPubSub(t.Context(), testbed.PubSubEmulator(t))
	require.NoError(t, err)
	defer feed.Close()
	require.NoError(t, feed.Publish(t.Context(), []byte("{}")))
}

func TestKubernetesTakesPodsAuditsThemAndEnforcesRBAC(t *testing.T) {
	const pods = "/api/v1/namespaces/default/pods"
	auditLog := filepath.Join(t.TempDir(), "audit.jsonl")
	cluster := testbed.Kubernetes(t, testbed.AuditLog(auditLog))
	create := func(path, body string) {
		_, err := cluster.Request(t.Context(), http.MethodPost, path, body)
		require.NoError(t, err)
	}
	listPodsWith := func(kubeconfig string) error {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		require.NoError(t, err)
		_, err = (&testbed.Cluster{Config: config}).Request(t.Context(), http.MethodGet, pods, "")
		return err
	}

	create(pods, `{"metadata": {"name": "api"}, "spec": {"containers": [{"name": "app", "image": "audited-image"}]}}`)
	require.NoError(t, listPodsWith(cluster.Kubeconfig))
	assert.Eventually(t, func() bool {
		log, _ := os.ReadFile(auditLog)
		return strings.Contains(string(log), "audited-image")
	}, time.Minute, 10*time.Millisecond)

	create("/api/v1/namespaces/default/serviceaccounts", `{"metadata": {"name": "nobody"}}`)
	require.ErrorContains(t, listPodsWith(cluster.ServiceAccountKubeconfig(t, "default", "nobody")), "system:serviceaccount:default:nobody")
}

func TestPinnedProgramsRun(t *testing.T) {
	t.Setenv("CHECKPOINT_DISABLE", "1")
	for says, p := range map[string]program.Program{"4.2.0": program.Helm, "1.15.5": program.Terraform, "Docker Compose": program.DockerCompose} {
		output, err := exec.Command(testbed.Program(t, p), "version").Output()
		require.NoError(t, err)
		assert.Contains(t, string(output), says)
	}
	assert.DirExists(t, program.TerraformPlugins(testbed.Program(t, program.Terraform)))
}
