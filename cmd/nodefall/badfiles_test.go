package main

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/service"
)

// bomb is a gzip of a start and a gibibyte of one character.
func bomb(start, filler string) string {
	return zipped(start) + strings.Repeat(zipped(strings.Repeat(filler, 1<<20)), 1<<10)
}

func TestAHugeValueIsRefusedBeforeItIsRead(t *testing.T) {
	bootstrap := []string{"bootstrap", "-", "--cluster", "prod", "--store", "sqlite:" + t.TempDir() + "/a.db"}
	restore := []string{"copy", "--from", "-", "--to", "sqlite:" + t.TempDir() + "/b.db"}
	// Gob writes a length as its negated size, and then its bytes.
	hugeEntry := string(binary.BigEndian.AppendUint32([]byte{0xfc}, 1<<29))
	for name, test := range map[string]struct {
		input, limit string
		args         []string
	}{
		"an item":          {bomb(`{"items":[{"kind":"`, "a"), "4 MiB", bootstrap},
		"a field":          {bomb(`{"kind":"`, "a"), "4 MiB", bootstrap},
		"a key":            {bomb(`{"`, "a"), "4 MiB", bootstrap},
		"a number":         {bomb(`1`, "1"), "4 MiB", bootstrap},
		"spaces":           {bomb(`{"items":[]}`, " "), "4 MiB", bootstrap},
		"replay's":         {bomb(`{"kind":"`, "a"), "4 MiB", []string{"replay", outageLogs, "--snapshot", "-"}},
		"a backup's entry": {bomb("nodefall backup 1\n"+hugeEntry, "a"), "64 MiB", restore},
	} {
		input := strings.NewReader(test.input)
		var stderr strings.Builder
		assert.Equal(t, 1, run(t.Context(), test.args, input, io.Discard, &stderr), name)
		assert.Contains(t, stderr.String(), "larger than "+test.limit, name)
		assert.Greater(t, input.Len(), len(test.input)/2, name)
	}
}

func TestAHugeFileIsRefusedWithTheLimit(t *testing.T) {
	huge := saved(t, "huge.yaml", "")
	require.NoError(t, os.Truncate(huge, 1<<32))
	for command, limit := range map[string]string{
		"check": "64 MiB", "budget": "64 MiB", "version --config": "1 MiB", "check --kubeconfig": "16 MiB", "check --context a --kubeconfig": "16 MiB",
	} {
		got := nodefall(t, append(strings.Fields(command), huge)...)
		assert.NotZero(t, got.code, command)
		assert.Contains(t, got.stderr, "larger than "+limit, command)
	}
}

func TestNoErrorQuotesAValueOfAFile(t *testing.T) {
	const (
		manifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: "
		cluster  = "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters:\n- name: a\n  cluster: "
		pod      = `{"items": [{"kind": "Pod", "metadata": `
	)
	manifests := map[string]string{
		manifest + "*Qx7":                        "starts with *",
		manifest + "@Qx7":                        "cannot start any token",
		manifest + `"Qx7`:                        "end of stream",
		`{"kind": "Secret", "data": {"a": Qx7}}`: "not valid JSON",
		"apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a, labels: Qx7}": "should be a mapping",
	}
	for command, files := range map[string]map[string]string{
		"check":  manifests,
		"budget": manifests,
		"version --config": {
			"Qx7":                                  "keys with values",
			"project: *Qx7":                        "starts with *",
			"project: !!int Qx7":                   "tag",
			"project: &Qx7 [*Qx7]":                 "starts with *",
			"project: {[Qx7]: 1}":                  "not valid YAML",
			"\nbucket: ' Qx7'":                     "<the value on line 2>",
			"bucket: {a: Qx7}":                     "one duration",
			"log-level: Qx7":                       "log-level",
			"shadow: Qx7":                          "shadow",
			"timezone: Qx7":                        "timezone",
			"cluster: Qx7/a":                       "PROJECT/LOCATION/NAME",
			"slack-responders: Qx7, Qx8":           "slack-responders",
			"receivers: [{webhook: {secret Qx7}}]": "webhook.secret (put a colon",
			"receivers: [{webhook: Qx7}]":          "receivers[0].webhook",
		},
		"check --kubeconfig": {
			"Qx7":         "not a kubeconfig",
			"kind: Qx7":   "not a kubeconfig",
			"users: *Qx7": "starts with *",
			"users: Qx7":  "users has the wrong type",
			"users: [{name: a, user: {token: !!int Qx7}}]":                                "tag",
			"users: [{name: a, user: {client-key-data: Qx7!}}]":                           "base64",
			"users: [{name: a, user: {token: Qx7}}, {name: a}]":                           "the same name",
			cluster + "{server: 'http://u:Qx7@127.0.0.1:x'}":                              "[hidden]@127.0.0.1:x",
			cluster + "{server: 'http://127.0.0.1:x', proxy-url: 'no://u:Qx7@127.0.0.1'}": "proxy-url",
		},
		"bootstrap --cluster prod --store sqlite:" + t.TempDir() + "/a.db": {
			`"Qx7"`:                                 "not a Kubernetes list",
			pod + `Qx7}]}`:                          "not valid JSON",
			pod + `"Qx7"}]}`:                        "wrong type",
			pod + `{"creationTimestamp": "Qx7"}}]}`: "creationTimestamp",
		},
	} {
		for content, want := range files {
			got := nodefall(t, append(strings.Fields(command), saved(t, "file.yaml", content))...)
			assert.NotZero(t, got.code, content)
			assert.Contains(t, got.stderr, want, content)
			assert.NotRegexp(t, `(?i)qx[78]|'Q'`, got.stdout+got.stderr, content)
		}
	}
}

func TestABadAliasIsFoundByItsLine(t *testing.T) {
	const aliases = "# not *Qx7\na: &Qx77 '*Qx7'\nb: *Qx77\nc: [x, *Qx7]\n"
	manifest := saved(t, "file.yaml", "apiVersion: v1\n---\napiVersion: v1\n"+aliases)
	assert.Contains(t, nodefall(t, "check", manifest).stderr, "file.yaml:7: not valid YAML")
	assert.Contains(t, nodefall(t, "version", "--config", saved(t, "file.yaml", aliases)).stderr, "line 4: not valid YAML")
}

func TestAMistakeInTemporalsFileQuotesNoKey(t *testing.T) {
	t.Setenv("TEMPORAL_CONFIG_FILE", saved(t, "temporal.toml", "[profile.default]\napi_key = Qxseven\n"))
	_, err := service.TemporalOptions(config.Defaults())
	require.ErrorContains(t, err, "line 2: not valid TOML")
	assert.NotContains(t, err.Error(), "Qx")
}
