package budget_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/budget"
)

func TestVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/vectors.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var v struct {
			ID, Note string
			Budgets  []budget.Budget
			Nodes    int
			At       time.Time
			Reason   budget.Reason
			Limit    *int
			Error    bool
		}
		require.NoError(t, json.Unmarshal(line, &v))
		t.Run(v.ID, func(t *testing.T) {
			for _, at := range []time.Time{v.At, v.At.Local()} {
				got := budget.Parse(v.Budgets).At(at, v.Reason, v.Nodes)
				assert.Equal(t, v.Error, got.State == budget.Broken, v.Note)
				assert.Equal(t, v.Limit == nil, got.State == budget.Unlimited, v.Note)
				if v.Limit != nil {
					assert.Equal(t, *v.Limit, got.Nodes, v.Note)
				}
			}
		})
	}
}

// TZ is read once, when a process starts.
func TestVectorsHoldInAnyTimeZone(t *testing.T) {
	for _, zone := range []string{"Asia/Seoul", "America/Los_Angeles", "Asia/Kathmandu", "Pacific/Kiritimati"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestVectors$", "-test.v")
		cmd.Env = append(os.Environ(), "TZ="+zone)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "TZ=%s\n%s", zone, out)
		assert.Contains(t, string(out), "--- PASS: TestVectors/utc-not-local")
	}
}

func TestLimitNamesTheBudgetThatSetIt(t *testing.T) {
	at := time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)
	tenth := budget.Budget{Nodes: "10%"}
	night := budget.Budget{Nodes: "1", Schedule: "0 1 * * *", Duration: "5h"}
	weekend := budget.Budget{Nodes: "0", Schedule: "0 0 * * sat-sun", Duration: "24h"}
	for name, tc := range map[string]struct {
		budgets []budget.Budget
		want    budget.Limit
	}{
		"omitted":                 {nil, budget.Limit{State: budget.Limited, Nodes: 3, By: tenth, Default: true}},
		"defaulted by the server": {[]budget.Budget{tenth}, budget.Limit{State: budget.Limited, Nodes: 3, By: tenth, Default: true}},
		"the strictest":           {[]budget.Budget{tenth, night}, budget.Limit{State: budget.Limited, Nodes: 1, By: night}},
		"empty":                   {[]budget.Budget{}, budget.Limit{State: budget.Unlimited}},
		"broken":                  {[]budget.Budget{tenth, weekend}, budget.Limit{State: budget.Broken, By: weekend}},
	} {
		assert.Equal(t, tc.want, budget.Parse(tc.budgets).At(at, budget.Drifted, 24), name)
	}
}

func TestFaultsNameTheField(t *testing.T) {
	for want, budgets := range map[budget.Field][]budget.Budget{
		budget.FieldNodes:    {{Nodes: "101%"}, {Nodes: "-1"}, {Nodes: "ten"}},
		budget.FieldSchedule: {{Schedule: "0 1 * *", Duration: "1h"}, {Schedule: "@every 1h", Duration: "1h"}, {Schedule: " ", Duration: "1h"}},
		budget.FieldDuration: {{Schedule: "@daily"}, {Duration: "1h"}, {Schedule: "@daily", Duration: "1d"}},
	} {
		faults := budget.Parse(budgets).Faults()
		require.Len(t, faults, len(budgets))
		for i, fault := range faults {
			assert.Equal(t, i, fault.Index)
			assert.Equal(t, want, fault.Field, fault.Err)
		}
	}
}

func TestBudgetKeepsAbsentAndEmptyReasonsApartInJSON(t *testing.T) {
	data, err := json.Marshal([]budget.Budget{{Nodes: "1"}, {Nodes: "1", Reasons: []budget.Reason{}}})
	require.NoError(t, err)
	assert.JSONEq(t, `[{"nodes":"1"},{"nodes":"1","reasons":[]}]`, string(data))
}
