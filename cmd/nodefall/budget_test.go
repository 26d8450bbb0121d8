package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func nodePoolWith(budgets string) string {
	return `{"apiVersion":"karpenter.sh/v1","kind":"NodePool","metadata":{"name":"default"},"spec":{"disruption":{"budgets":` + budgets + `}}}`
}

func TestBudgetGivesEveryVectorsLimit(t *testing.T) {
	vectors, err := os.ReadFile("../../internal/core/budget/testdata/vectors.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(vectors) {
		var v struct {
			ID, At, Reason        string
			Budgets, Nodes, Limit json.RawMessage
		}
		require.NoError(t, json.Unmarshal(line, &v))
		got := nodefallWithInput(t, nodePoolWith(string(v.Budgets)),
			"budget", "-", "--nodes", string(v.Nodes), "--at", v.At, "--reason", v.Reason, "--timezone", "Asia/Kathmandu", "-o", "json")
		require.Equal(t, 0, got.code, v.ID, got.stderr)
		assert.JSONEq(t, fmt.Sprintf(`{"pools":[{"name":"default","limit":%s}]}`, v.Limit), got.stdout, v.ID)
	}
}

func TestBudgetAsksForNodesOnlyWhenAPercentageCouldDecide(t *testing.T) {
	at := func(clock string) outcome {
		return nodefall(t, "budget", "../../examples/sound", "--timezone", "Asia/Seoul", "--at", "2026-03-03 "+clock, "--reason", "drifted")
	}
	assert.Regexp(t, `default +Drifted +1 +nodes "1", schedule "0 16 \* \* \*" for 5h`, at("02:00").stdout)
	assert.Equal(t, 2, at("12:00").code)
	assert.Contains(t, at("12:00").stderr, "depends on 20% of its Nodes: say how many it has with --nodes")
}

func TestBudgetDrawsTheWeekAndWarnsOfDroppedFields(t *testing.T) {
	got := nodefall(t, "budget", "../../examples/broken/nodepool.yaml", "--timezone", "Asia/Seoul")
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stdout, "covers 10:00 to 15:00 every day")
	assert.Contains(t, got.stdout, `write "0 16 * * *"`)
	assert.Contains(t, got.stderr, "nodepool.yaml:20: NodePool default: Kubernetes drops spec.disruption.expireAfter")
}

func TestBudgetRefusesWhatItCannotEvaluate(t *testing.T) {
	for stdin, want := range map[string]string{
		"": "no Karpenter NodePool",
		nodePoolWith(`[{"schedule":"@daily","duration":"1d"}]`): `duration "1d"`,
		nodePoolWith(`{"nodes":"1"}`):                           "should be a list",
	} {
		got := nodefallWithInput(t, stdin, "budget", "-")
		assert.Equal(t, 1, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
	for _, flag := range []string{"--nodes=-1", "--at=soon", "--reason=Expired", "--timezone=Seoul", "--output=sarif"} {
		assert.Equal(t, 2, nodefall(t, "budget", "../../examples/sound", flag).code, flag)
	}
}
