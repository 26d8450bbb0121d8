package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/doctor"
	"github.com/nodefall/nodefall/internal/dev/local"
	"github.com/nodefall/nodefall/internal/dev/testbed"
)

func TestDoctorReportsAWrongConfigFileAsItsFirstCheck(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my settings.yaml")
	require.NoError(t, os.WriteFile(file, []byte("slack-chanel: C1\n"), 0o600))
	got := nodefall(t, "doctor", "--config", file, "-o", "json")
	assert.Equal(t, 1, got.code)
	var report doctor.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.Equal(t, doctor.Failed, report.Checks[0].Status)
	assert.Contains(t, report.Checks[0].Detail, "unknown key slack-chanel")
	assert.Contains(t, report.Checks[0].Fix, "'"+file+"'")

	assert.Equal(t, 2, nodefall(t, "doctor", "--config", file, "-o", "yaml").code)
}

func TestDoctorTakesEveryFlagOfServe(t *testing.T) {
	a := &app{}
	flags := a.doctorCommand().Flags()
	a.serveCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		assert.Equal(t, flag.Name != "dev", flags.Lookup(flag.Name) != nil, flag.Name)
	})
}

func TestServeAndDoctorFailAlikeOnAMissingSubscription(t *testing.T) {
	broker, err := local.StartPubSub(t.Context())
	require.NoError(t, err)
	defer broker.Close()
	dir := t.TempDir()
	t.Setenv("PUBSUB_EMULATOR_HOST", broker.Address)
	t.Setenv("TEMPORAL_ADDRESS", testbed.Temporal(t).Address)
	t.Setenv("TEMPORAL_CONFIG_FILE", filepath.Join(dir, "none.toml"))
	for _, command := range []string{"serve", "doctor"} {
		got := nodefall(t, command, "--project", "acme", "--subscription", "typo", "--shadow", "--store", "sqlite:"+filepath.Join(dir, "nodefall.db"))
		assert.Equal(t, 1, got.code, command)
		assert.Contains(t, got.stdout+got.stderr, "subscription typo: projects/acme/subscriptions/typo does not exist", command)
	}
}
