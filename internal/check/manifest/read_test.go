package manifest_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/nodefall/nodefall/internal/check/manifest"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, version: "2"}
    spec:
      containers:
        - name: app
          image: web:1
          env: [{name: PASSWORD, value: hunter2}]
`

func read(tb testing.TB, text string) *manifest.Set {
	tb.Helper()
	set, err := manifest.Read([]string{"-"}, strings.NewReader(text), "")
	require.NoError(tb, err)
	return set
}

func edit(old, replacement string) string { return strings.Replace(deployment, old, replacement, 1) }

func TestEveryFormGivesTheSameWorkload(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(deployment))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(deployment)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":                    deployment,
		"CRLF and a mark":          "\uFEFF" + strings.ReplaceAll("---\n"+deployment, "\n", "\r\n"),
		"UTF-16":                   utf16,
		"marked files, joined":     "\uFEFFapiVersion: v1\nkind: Secret\n\uFEFF---\n\uFEFF" + deployment,
		"helm template":            "Pulled: registry/chart:1\n---\n# Source: empty.yaml\n--- # comment\n" + deployment + "...\n---\n",
		"a directive":              "# generated\n%YAML 1.2\n---\n" + deployment,
		"an end marker before it":  "a: 1\n...\n" + deployment,
		"JSON":                     string(asJSON),
		"JSON values in a row":     `{"apiVersion":"v1","kind":"Secret","note":"\ud83d\ude00"}` + "\n" + string(asJSON),
		"a JSON array":             "[\n\t" + string(asJSON) + "\n]",
		"a List":                   `{"apiVersion":"v1","items":[` + string(asJSON) + `],"kind":"List"}`,
		"a typed list":             `{"apiVersion":"apps/v1","kind":"DeploymentList","items":[` + strings.Replace(string(asJSON), `"apiVersion":"apps/v1","kind":"Deployment",`, "", 1) + `]}`,
		"anchors and merges":       "x: &labels {app: web, version: 1}\n" + edit(`{app: web, version: "2"}`, "{<<: *labels, version: 2}"),
		"a repeated key":           edit("replicas: 3", "replicas: 1\n  replicas: 3.0"),
		"unknown kinds and fields": "apiVersion: serving.knative.dev/v1\nkind: Service\nspec: {selector: 1}\n---\n" + edit("replicas: 3", "replicas: 3\n  Replicas: 9"),
		"another tool's templates": edit("hunter2", `"{{ .Data.password }}"`),
	} {
		set := read(t, text)
		require.Empty(t, set.Notes, name)
		require.Len(t, set.Workloads, 1, name)
		w := set.Workloads[0]
		assert.Equal(t, "Deployment default/web 3 app=web,version=2", fmt.Sprint(w.Ref, " ", w.Replicas, " ", w.Template.Labels), name)
	}
}

func TestFieldsKeepTheirLines(t *testing.T) {
	w := read(t, "# one\n---\n"+deployment).Workloads[0]
	assert.Equal(t, "<stdin>:3", w.Position.String())
	assert.Equal(t, 17, w.At("spec.template.spec.containers.0.image").Line)
	assert.Equal(t, 14, w.At("spec.template.spec.affinity").Line, "an absent field points at its parent")

	service := read(t, "{\n\"apiVersion\": \"v1\",\n\"kind\": \"Service\",\n\"spec\": {\n\"selector\": {\"a\": \"b\"}}}").Services[0]
	assert.Equal(t, 5, service.At("spec.selector").Line)
}

func TestBadInputIsNamedAndLosesNothingElse(t *testing.T) {
	bomb := "apiVersion: v1\nkind: Service\na0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		edit("replicas: 3", "replicas: hunter2"):     "<stdin>:23: Deployment web: spec.replicas should be a whole number",
		edit("  replicas", "\treplicas"):             "spaces, not tabs",
		edit("kind: Deployment", "kind: deployment"): `no kind "deployment" in "apps/v1"`,
		edit("apps/v1", "v1"):                        `no kind "Deployment" in "v1"`,
		deployment + deployment:                      "a --- line is missing",
		edit("apiVersion: apps/v1\n", ""):            "has no apiVersion",
		`{"apiVersion": "v1",` + "\n" + `"kind":`:    "<stdin>:19: not valid JSON",
		bomb: "expand too far",
		"&self {apiVersion: v1, kind: Service, <<: *self}":          "expand too far",
		"&self {apiVersion: v1, kind: List, items: [*self, *self]}": "expand too far",
	} {
		set := read(t, edit("name: web", "name: good")+"---\n"+text)
		require.Len(t, set.Workloads, 1, want)
		require.Equal(t, 1, set.Unreadable(), want)
		assert.Contains(t, set.Notes[0].String(), want)
		assert.NotContains(t, set.Notes[0].String(), "hunter2")
	}
}

func TestTemplatesAndPatchesAreNamedAsSuch(t *testing.T) {
	for want, texts := range map[string][]string{
		"unrendered Helm template": {
			edit("replicas: 3", "replicas: {{ .Values.replicas }}"),
			edit("replicas: 3", `replicas: "{{ .Values.replicas }}"`),
			edit("name: web", `name: "{{ .Release.Name }}"`),
			edit("image: web:1", `image: "{{ .Values.image }}"`),
			"{{- if .Values.enabled }}\n---\n" + deployment + "---\n{{- end }}\n",
		},
		"Kustomize": {
			"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 1}",
			"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{name: app, image: x}]}}}",
			"apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec: {minReplicas: 1}",
			"- {op: replace, path: /spec/replicas, value: 1}",
			deployment + "$patch: delete\n",
		},
	} {
		for _, text := range texts {
			set := read(t, text)
			assert.Empty(t, set.Workloads, text)
			require.Len(t, set.Notes, 1, text)
			assert.Contains(t, set.Notes[0].Message, want)
		}
	}
}

func TestAFolderIsSearchedForManifests(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"base/web.YML":            deployment,
		"prod/kustomization.yaml": "patches: [{path: ./more.yaml}]",
		"prod/more.yaml":          edit("replicas: 3", "replicas: 9"),
		"tsconfig.json":           "{ // not JSON, and not ours\n}",
		".git/old.yaml":           edit("name: web", "name: old"),
		"README.md":               deployment,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	set, err := manifest.Read([]string{dir, filepath.Join(dir, "base/web.YML")}, nil, "")
	require.NoError(t, err)
	require.Len(t, set.Workloads, 1)
	assert.Equal(t, 3, set.Workloads[0].Replicas)
	require.Len(t, set.Notes, 2)
	assert.Contains(t, set.Notes[0].String(), "kustomization.yaml: a Kustomization")
	assert.Contains(t, set.Notes[1].String(), "more.yaml: a Kustomize patch")
}

func TestTheLastOfTwoDefinitionsIsUsed(t *testing.T) {
	set := read(t, deployment+"---\n"+edit("replicas: 3", "replicas: 9"))
	require.Len(t, set.Workloads, 1)
	assert.Equal(t, 9, set.Workloads[0].Replicas)
	assert.Contains(t, set.Notes[0].Message, "defined again at <stdin>:18")
}

func TestObjectsWithNoNamespaceJoinTheOnlyOne(t *testing.T) {
	in := func(namespace string) string {
		return "---\n" + edit("name: web", "name: api\n  namespace: "+namespace)
	}
	assert.Equal(t, "shop", read(t, deployment+in("shop")).Workloads[0].Namespace)
	assert.Equal(t, "default", read(t, deployment+in("shop")+in("bank")).Workloads[0].Namespace)

	set, err := manifest.Read([]string{"-"}, strings.NewReader(deployment+in("shop")), "chosen")
	require.NoError(t, err)
	assert.Equal(t, "chosen", set.Workloads[0].Namespace)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := manifest.Read([]string{"-"}, io.MultiReader(strings.NewReader(deployment), endless{}), "")
	require.ErrorContains(t, err, "larger than 64 MiB")
}

func TestAWorkloadNeedsANameOrAGenerateName(t *testing.T) {
	set := read(t, edit("  name: web", "  labels: {a: b}"))
	assert.Empty(t, set.Workloads)
	require.Equal(t, 1, set.Unreadable())
	assert.Equal(t, "<stdin>:1: Deployment: it has no metadata.name or generateName, so Kubernetes refuses it", set.Notes[0].String())

	generated := edit("name: web", "generateName: web-")
	set = read(t, generated+"---\n"+generated)
	assert.Len(t, set.Workloads, 2, "each gets a name of its own")
	assert.Empty(t, set.Notes)
}

func TestNoValueOfTheEnvironmentIsKept(t *testing.T) {
	container := read(t, deployment).Workloads[0].Template.Containers[0]
	assert.Contains(t, fmt.Sprint(container), "PASSWORD")
	assert.NotContains(t, fmt.Sprint(container), "hunter2")
}

func TestAPreStopScriptIsSureToSleep(t *testing.T) {
	for script, want := range map[string]float64{
		"sleep 30":                       30,
		"/bin/sleep 1m && nginx -s quit": 60,
		"sleep 5; kill -TERM 1 2>&1; exec sleep '2.5s'": 7.5,
		"# wait; sleep 99\ndrain || exit 1\nsleep 10":   10,
		"drain || sleep 60":                             0,
		"sleep 60 &":                                    0,
		"sleep 2; sleep 60 && kill 1 &":                 2,
		"drain || \\\n sleep 60":                        0,
		"PID=$(pidof app); sleep 60":                    60,
		"sleep $DELAY":                                  0,
		"timeout 5 sleep 60":                            0,
		`echo "a; sleep 60"`:                            0,
		"sleep 3; while busy; do\nsleep 60\ndone":       3,
	} {
		hook := fmt.Sprintf("image: web:1\n          lifecycle: {preStop: {exec: {command: [/bin/bash, -ec, %q]}}}", script)
		container := read(t, edit("image: web:1", hook)).Workloads[0].Template.Containers[0]
		assert.InDelta(t, want, container.Lifecycle.PreStopSeconds, 0, script)
	}
}
