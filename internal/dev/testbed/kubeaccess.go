package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Request calls the API as the administrator and returns the answer's body. The
// request body is JSON, and for PATCH a strategic merge patch. Any status but
// 2xx is an error.
func (c *Cluster) Request(ctx context.Context, method, path, body string) ([]byte, error) {
	client, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Config.Host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// ServiceAccountKubeconfig returns the path of a kubeconfig file that acts as an
// existing ServiceAccount, with only the rights that RBAC gives it.
func (c *Cluster) ServiceAccountKubeconfig(tb testing.TB, namespace, name string) string {
	tb.Helper()
	answer, err := c.Request(tb.Context(), http.MethodPost, "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+name+"/token", "{}")
	Require(tb, err)
	var granted struct{ Status struct{ Token string } }
	Require(tb, json.Unmarshal(answer, &granted))
	path := filepath.Join(tb.TempDir(), "kubeconfig")
	Require(tb, c.writeKubeconfig(path, granted.Status.Token))
	return path
}

func (c *Cluster) writeKubeconfig(path, token string) error {
	const name = "testbed"
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
