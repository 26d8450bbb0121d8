package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckPassesTheSoundExample(t *testing.T) {
	got := nodefall(t, "check", "../../examples/sound", "--fail-on", "info", "-o", "json", "--timezone", "Asia/Seoul")
	assert.Equal(t, 0, got.code, got.stderr)
	assert.JSONEq(t, `{
		"findings": [], "notes": [],
		"schedules": [{"nodePool": "default", "timezone": "Asia/Seoul",
			"budgets": [{"nodes": "1", "utc": "16:00 to 21:00 every day", "local": "01:00 to 06:00 every day"}]}],
		"survival": [{
			"kind": "Service", "namespace": "shop", "name": "checkout", "basis": "constraints",
			"pods": 6, "afterNode": 4, "afterZone": 3, "afterSpot": 2, "floor": 2,
			"workloads": [
				{"kind": "Deployment", "name": "checkout-spot", "pods": 4, "spot": "required", "why": "selects karpenter.sh/capacity-type=spot"},
				{"kind": "Deployment", "name": "checkout-standard", "pods": 2, "spot": "never", "why": "selects karpenter.sh/capacity-type=on-demand"}]}],
		"summary": {"workloads": 2, "nodePools": 1, "silenced": 0, "unreadable": 0}}`, got.stdout)
}

func TestCheckFailsTheBrokenExample(t *testing.T) {
	got := nodefall(t, "check", "../../examples/broken")
	assert.Equal(t, 1, got.code)
	assert.Empty(t, got.stderr)
	assert.Regexp(t, `(?s)^Pods left.*Service shop/checkout +5 +1 +0 +1 \(floor 2\)\n.*ERROR  image-skew  Deployment shop/checkout-spot  \S+checkout.yaml:69\n`, got.stdout)
	assert.Contains(t, got.stdout, "Checked 2 workloads and 1 NodePool: 5 errors, 6 warnings.")
	assert.Equal(t, 0, nodefall(t, "check", "../../examples/broken", "--fail-on", "none").code)
}

func TestCheckGivesASchedulesHoursOnBothClocks(t *testing.T) {
	got := nodefall(t, "check", "../../examples/broken", "--timezone", "Asia/Seoul")
	assert.Contains(t, got.stdout,
		"\nSchedule of NodePool default: nodes \"1\" covers 01:00 to 06:00 every day in UTC, which is 10:00 to 15:00 every day in Asia/Seoul.\n")
	assert.NotContains(t, nodefallWithInput(t, nodePoolWith("null"), "check", "-").stdout, "Schedule")
}

func TestCheckKnowsWhenTheClocksChange(t *testing.T) {
	for name, want := range map[string]string{"Europe/London": "2027-03-28", "Australia/Lord_Howe": "2027-04-04", "Asia/Kolkata": ""} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		assert.Equal(t, want, nextClockChange(time.Date(2026, time.December, 30, 12, 0, 0, 0, zone)), name)
	}
	assert.Contains(t, nodefall(t, "check", "../../examples/broken", "--timezone", "Europe/London").stdout, "The local hours move when the clocks change on 20")
}

func TestCheckTakesItsSettingsFromTheConfigFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nodefall.yaml")
	require.NoError(t, os.WriteFile(path, []byte("floor: [shop/checkout=3]\nkubeconfig: unused\n"), 0o600))
	got := nodefall(t, "check", "../../examples/sound", "--config", path)
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, "below the declared floor of 3")
}

func TestCheckWritesSARIF(t *testing.T) {
	t.Chdir("../..")
	var log struct {
		Version string
		Runs    []struct{ Results []json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(nodefall(t, "check", "examples/broken", "-o", "sarif").stdout), &log))
	assert.Equal(t, "2.1.0", log.Version)
	require.Len(t, log.Runs[0].Results, 11)
	first := string(log.Runs[0].Results[0])
	for _, want := range []string{`"ruleId": "misplaced-field"`, `"level": "error"`, `"uri": "examples/broken/nodepool.yaml"`, `"startLine": 20`} {
		assert.Contains(t, first, want)
	}
}

func TestCheckNeverCallsUnassessedInputClean(t *testing.T) {
	for stdin, want := range map[string]string{
		"":                                "holds no Kubernetes objects",
		"apiVersion: v1\nkind: ConfigMap": "Nothing was assessed",
		"name: {{ .Release.Name }}-web":   "unrendered Helm template",
		nodePoolWith("null") + "\n---\n[": "Not read",
	} {
		got := nodefallWithInput(t, stdin, "check", "-", "--fail-on", "none")
		assert.Equal(t, 1, got.code, want)
		assert.Contains(t, got.stdout, want)
		assert.NotEmpty(t, got.stderr, want)
	}
}

func TestCheckRefusesAWrongCall(t *testing.T) {
	assert.Equal(t, 2, nodefall(t, "check").code)
	for _, flag := range []string{"--kubeconfig=k", "--fail-on=fatal", "--floor=web", "--spot-label=spot", "--output=yaml"} {
		assert.Equal(t, 2, nodefall(t, "check", "../../examples/sound", flag).code, flag)
	}
	assert.Equal(t, 1, nodefall(t, "check", "missing.yaml").code)
}
