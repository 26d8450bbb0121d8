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
	"github.com/nodefall/nodefall/internal/core/dip"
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
		"lang: ko":                                          "unknown key lang",
		"services: [{match: [payments]}]":                   "services[0].match holds <the value on line 1>",
		"services: [{match: ['a/[b']}]":                     "services[0].match holds <the value on line 1>",
		"services: [{match: ['shop/{cart,web}']}]":          "services[0].match",
		"services: [{match: ['shop/.*']}]":                  "services[0].match",
		"services: [{match: [Shop/Cart]}]":                  "in lower case",
		"services:\n- match: a/b\n  channel: #alerts":       "has no value for channel",
		"services: [{min-ready: 2}]":                        "services[0] has no match",
		"services: [{match: [a/b], min-ready: 0}]":          "services[0].min-ready",
		"services: [{match: [a/b], min-ready: 0.5}]":        "services[0].min-ready",
		"services: [{match: [a/b], min-ready: 120%}]":       "services[0].min-ready",
		"services: [{match: [a/b], for: 30}]":               "services[0].for",
		"services: [{match: [a/b], minReady: 2}]":           "services[0].minready",
		"services: [{match: [a/b], channel: '#pay'}]":       "services[0].channel",
		"services: [{match: [a/b], group: '@pay'}]":         "services[0].group",
		"services: [{match: [a/b], ignore: true, for: 1m}]": "services[0] has ignore beside",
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

func TestAServicesRuleIsReadAsPeopleTypeIt(t *testing.T) {
	s, err := load(t, "services:\n- {match: payments/*, min-ready: 2, for: 0, channel: C0PAY}\n- {match: ['*/*'], min-ready: 50 %, for: 1 min}\n")
	require.NoError(t, err)
	assert.Equal(t, []dip.Rule{
		{Match: []string{"payments/*"}, MinReady: &dip.Minimum{Value: 2}, For: new(time.Duration(0)), Channel: "C0PAY"},
		{Match: []string{"*/*"}, MinReady: &dip.Minimum{Value: 50, Percent: true}, For: new(time.Minute)},
	}, s.Rules().Services)
	assert.Contains(t, s.Channels(), "C0PAY")
}

func TestYesAndNoAreBooleans(t *testing.T) {
	s, err := load(t, "shadow: yes\npost-harmless: off\n")
	require.NoError(t, err)
	assert.True(t, s.Shadow)
	assert.False(t, s.PostHarmless)
}

func TestAStoreThatIsRefusedIsNotQuoted(t *testing.T) {
	for _, address := range []string{"mysql://nodefall:hunter2@db/nodefall", "postgres://nodefall:a/hunter2@db/nodefall", "host=db password=hunter2", "{password: hunter2}", "[hunter2]"} {
		_, err := load(t, "store: "+address)
		require.ErrorContains(t, err, "store")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
