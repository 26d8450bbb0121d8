package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadPrometheus(t *testing.T, keys string) (*Settings, error) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte("prometheus: {"+keys+"}"), 0o600))
	t.Setenv("NODEFALL_CONFIG", path)
	return Load(pflag.NewFlagSet("none", pflag.ContinueOnError))
}

func TestWrongPrometheusSettingsNameTheCause(t *testing.T) {
	const address, signals = "url: 'http://p', ", "signals: [{name: a, query: up}]"
	for keys, want := range map[string]string{
		signals:                                  "prometheus has no url",
		address:                                  "has 0 signals",
		"url: 'p:9090', " + signals:              "prometheus.url is not an http or https URL",
		"url: 'http://me:hunter2@p', " + signals: "holds a user name or password",
		address + "timeout: 0s, " + signals:      "prometheus.timeout is",
		address + "late-samples: 2h, " + signals: "prometheus.late-samples is 2h",
		address + "token: x, " + signals:         "unknown key prometheus.token",

		address + "google-credentials: true, " + signals:                    "must be https",
		address + "signals: [{query: up}]":                                  "signals[0].name",
		address + "signals: [{name: a}]":                                    "signals[0].query is empty",
		address + "signals: [{name: a, query: up, unit: percent}]":          `unit is <the value on line 1>: use ratio`,
		address + "signals: [{name: a, query: up, worse: less}]":            "use higher or lower",
		address + "signals: [{name: a, query: up}, {name: a, query: down}]": "as an earlier one is",
	} {
		_, err := loadPrometheus(t, keys)
		require.ErrorContains(t, err, want, keys)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// No token is asked for here, since that would look for Google's credentials.
func TestOnlyGooglesHostOrTheSettingGetsGooglesCredentials(t *testing.T) {
	assert.Nil(t, Defaults().Meter(nil))
	for keys, want := range map[string]bool{
		"url: 'https://monitoring.googleapis.com/v1'":        true,
		"url: 'https://p.example', google-credentials: yes":  true,
		"url: 'https://monitoring.googleapis.com.p.example'": false,
		"url: 'https://p.example/monitoring.googleapis.com'": false,
	} {
		settings, err := loadPrometheus(t, keys+", signals: [{name: a, query: up}]")
		require.NoError(t, err)
		assert.Equal(t, want, settings.Meter(nil).Client.Token != nil, keys)
	}
}
