package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
)

func load(t *testing.T, file string, args ...string) (*config.Settings, error) {
	path := filepath.Join(t.TempDir(), "nodefall.conf")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	config.Declare(flags, config.GlobalFlags, config.StoreFlags)
	require.NoError(t, flags.Parse(append(args, "--config", path)))
	return config.Load(flags)
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Setenv("NODEFALL_PROJECT", "variable")
	t.Setenv("NODEFALL_SUBSCRIPTION", "pods, vms")
	t.Setenv("NODEFALL_POD_RETENTION", "5d")
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-secret\n")
	s, err := load(t, "project: file\npod-retention: 4d\nlanguage: ko\nsubscription: file\nonly-clusters: [prod]\n", "--project", "flag")
	require.NoError(t, err)
	assert.Equal(t, "flag", s.Project)
	assert.Equal(t, []string{"pods", "vms"}, s.Subscriptions)
	assert.Equal(t, 120*time.Hour, s.PodRetention.Get())
	assert.Equal(t, "ko", s.Language)
	assert.Equal(t, []fact.Cluster{{Project: "-", Location: "-", Name: "prod"}}, s.OnlyClusters)
	assert.Equal(t, config.Secret("xoxb-secret"), s.SlackToken)
	assert.NotContains(t, fmt.Sprintf("%+v", s), "xoxb")
}

func TestTheClusterChoosesTheChannel(t *testing.T) {
	file, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"slack-channel: C0ALL\r\nclusters:\r\n  - {name: acme/europe-west1/prod, channel: C0EUROPE}\r\n  - {name: prod, channel: C0PROD}\r\n")
	require.NoError(t, err)
	s, err := load(t, file)
	require.NoError(t, err)
	for cluster, want := range map[fact.Cluster]string{
		{Project: "acme", Location: "europe-west1", Name: "prod"}: "C0EUROPE",
		{Project: "acme", Location: "us-east1", Name: "prod"}:     "C0PROD",
		{Project: "acme", Location: "us-east1", Name: "dev"}:      "C0ALL",
	} {
		assert.Equal(t, want, s.Channel(cluster))
	}
}

func TestAMistakeInTheFileIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		"lang: ko":                             "unknown key lang",
		"lang:":                                "unknown key lang",
		"slack_channel: C1":                    "unknown key slack_channel",
		"clusters: [{name: prod, chanel: C1}]": "clusters[0].chanel",
		"links: {runbok: 'https://x'}":         "links.runbok",
		"language: ko\nlanguage: en":           "line 2",
		"language: ko\n---\nshadow: true":      "more than one YAML document",
		"language: [":                          "line 1",
		"language: fr":                         "use en or ko",
		"look-back: 60":                        "look-back",
		"shadow: perhaps":                      "shadow",
		"bucket: 7m":                           "divide a day",
		"pod-retention: 12h":                   "retention must grow",
		"node-retention: 100d":                 "retention must grow",
		"store: postgres":                      "sqlite:PATH",
		"mentions: [{namespaces: [a], group: '@team'}]":  "user group's ID",
		"links: {runbook: 'javascript:alert(1)'}":        "links.runbook",
		"links: {dashboard: 'https://x/{{.Cluster}}'}":   "the fields are",
		"clusters: [{name: a/b, vm-prefixes: [gke-a-]}]": "PROJECT/LOCATION/NAME",
	} {
		_, err := load(t, file)
		assert.ErrorContains(t, err, want, file)
	}
}

func TestYesAndNoAreBooleans(t *testing.T) {
	s, err := load(t, "shadow: yes\npost-harmless: off\n")
	require.NoError(t, err)
	assert.True(t, s.Shadow)
	assert.False(t, s.PostHarmless)
}

func TestAStoreThatIsRefusedIsNotQuoted(t *testing.T) {
	for _, address := range []string{"postgres://nodefall:hunter2@db/nodefall", "host=db password=hunter2", "{password: hunter2}", "[hunter2]"} {
		_, err := load(t, "store: "+address)
		require.ErrorContains(t, err, "store")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
