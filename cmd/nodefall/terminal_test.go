package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/replay"
)

// turning holds what turns text around, or breaks its line, and is no control character.
const turning = "\u202e\u2066\u200f\u2028\u2029"

func TestNoCommandLetsANameActOnTheTerminal(t *testing.T) {
	logs := saved(t, "logs.json", strings.NewReplacer("payments", "pay"+turning, "spot-1", "spot"+turning).Replace(twoPreemptions()))
	manifest := saved(t, "web"+turning+".yaml", `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web`+turning+`\u001b[2J"},
		"spec": {"selector": {}, "template": {"spec": {"containers": [{"name": "a", "image": "a"}]}}}}`)
	for _, args := range [][]string{
		{"replay", logs},
		{"replay", logs, "-o", "json"},
		{"episodes", logs},
		{"episodes", logs, "-o", "json"},
		{"report", logs},
		{"report", logs, "-o", "markdown"},
		{"report", logs, "-o", "html"},
		{"report", logs, "-o", "csv"},
		{"why", "api", logs},
		{"check", manifest},
		{"check", manifest, "-o", "sarif"},
		{"replay", "missing" + turning + "\x1b[2J"},
		{"version", "--" + turning},
	} {
		got := nodefall(t, args...)
		assert.Regexp(t, `�|\\u202e`, got.stdout+got.stderr, "%q shows the name", args)
		assert.False(t, strings.ContainsAny(got.stdout+got.stderr, turning+"\x1b"), "%q", args)
	}

	var result replay.Result
	require.NoError(t, json.Unmarshal([]byte(nodefall(t, "replay", logs, "-o", "json").stdout), &result))
	assert.Equal(t, "pay"+turning, result.Episodes[0].Pods()[0].Namespace, "JSON keeps the name")
}
