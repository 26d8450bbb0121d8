package budgetview_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/cli/budgetview"
	"github.com/nodefall/nodefall/internal/core/budget"
)

// draw returns the week of 2 March 2026, at whose end North America's clocks go forward.
func draw(t *testing.T, zone string, total *int, budgets ...budget.Budget) (budgetview.PoolWeek, string) {
	t.Helper()
	location, err := time.LoadLocation(zone)
	require.NoError(t, err)
	pool := budgetview.Pool{NodePool: &manifest.NodePool{Budgets: budget.Parse(budgets), Reasons: budget.Reasons()}, Total: total}
	week := budgetview.WeekOf([]budgetview.Pool{pool}, time.Date(2026, 3, 4, 12, 0, 0, 0, location), budget.Reasons())
	var text strings.Builder
	require.NoError(t, week.WriteText(&text))
	t.Log(text.String())
	return week.Pools[0], text.String()
}

var night = budget.Budget{Nodes: "1", Schedule: "0 1 * * *", Duration: "5h"}

func TestANightInSeoulIsShownToCoverTheDay(t *testing.T) {
	_, text := draw(t, "Asia/Seoul", new(24), budget.Budget{Nodes: "20%"}, night, budget.Budget{Nodes: "0", Schedule: "55 23 * * *", Duration: "10m"})
	assert.Contains(t, text, `
        00 01 02 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17 18 19 20 21 22 23
    Mon  5  5  5  5  5  5  5  5  0* 0* 1  1  1  1  1  5  5  5  5  5  5  5  5  5
`)
	assert.Contains(t, text, `
      covers 10:00 to 15:00 every day
      if you meant 01:00 to 06:00 every day in Asia/Seoul, write "0 16 * * *"
`)
}

func TestAClockChangeMovesTheWindow(t *testing.T) {
	pool, text := draw(t, "America/New_York", nil, night)
	saturday, sunday := pool.Grids[0].Days[5], pool.Grids[0].Days[6]
	assert.Equal(t, "2026-03-08", sunday.Date)
	assert.Empty(t, sunday.Hours[2].Limit, "the hour does not exist")
	assert.Equal(t, "1", saturday.Hours[20].Limit)
	assert.Equal(t, "unlimited", sunday.Hours[20].Limit)
	assert.Contains(t, text, `write "0 6 * * *"`)
	assert.Contains(t, text, `change to UTC-04:00, write "0 5 * * *"`)
}

func TestEachReasonGetsItsOwnWeekWithoutAPoolSize(t *testing.T) {
	_, text := draw(t, "UTC", nil,
		budget.Budget{Nodes: "20%"}, budget.Budget{Nodes: "5", Reasons: []budget.Reason{budget.Empty}},
		budget.Budget{Nodes: "0", Schedule: "0 0 * * sat", Duration: "48h", Reasons: []budget.Reason{budget.Drifted}},
		budget.Budget{Nodes: "0", Schedule: "0 0 24 12 *", Duration: "72h"})
	assert.Contains(t, text, "Underutilized: 20% at every hour")
	assert.Contains(t, text, "Empty: min(5, 20%) at every hour")
	assert.Contains(t, text, "Sun   0   0")
	assert.Contains(t, text, "covers Sat 00:00 to Mon 00:00")
	assert.Contains(t, text, "covers 24 Dec 2026 00:00 to 27 Dec 2026 00:00")
	assert.Contains(t, text, "Pass --nodes")
	assert.NotContains(t, text, "if you meant")
}

func TestABrokenScheduleZeroesTheWeek(t *testing.T) {
	_, text := draw(t, "Asia/Seoul", nil, night, budget.Budget{Schedule: "0 0 * * sat-sun", Duration: "24h"})
	assert.Contains(t, text, "Underutilized, Empty, Drifted: 0 at every hour")
	assert.Contains(t, text, "cannot be parsed")
}
