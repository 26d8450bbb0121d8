package check_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/core/advice"
)

func TestTheFixForUnlimitedHoursLeavesNoFinding(t *testing.T) {
	entry := regexp.MustCompile(`\{[^}]*\}`)
	for written, want := range map[string]string{
		`{nodes: "1", ` + nightly + `}`:                                 `{nodes: "0", schedule: "0 6 * * *", duration: 19h}`,
		`{nodes: 50%, ` + nightly + `, reasons: [Drifted]}`:             `{nodes: "10%", reasons: [Underutilized, Empty]}`,
		`{nodes: 30%, schedule: "30 9 * * mon-fri", duration: 8h}`:      `schedule: "30 17 * * fri", duration: 64h`,
		`{nodes: "1", schedule: "@daily", duration: 23h59m}`:            `schedule: "59 23 * * *", duration: 0h1m`,
		`{nodes: "2", schedule: "0 20 * * sat", duration: 30h}`:         `schedule: "0 2 * * mon", duration: 138h`,
		`{nodes: "0", schedule: "0 9 * * mon-fri", duration: 8h}`:       `{nodes: "10%"}`,
		`{nodes: 50%, schedule: "0 0 1 * *", duration: 4h}`:             `{nodes: "2"}`,
		`{nodes: "3", schedule: "0 * * * *", duration: 10m}`:            `{nodes: "10%"}`,
		`{nodes: "1", reasons: [Empty]}, {nodes: "5", ` + nightly + `}`: `duration: 19h, reasons: [Underutilized, Drifted]}`,
	} {
		found := findings(input{budgets(written)}.check(t, check.Options{}), advice.BudgetUnlimited)
		require.Len(t, found, 1, written)
		assert.Contains(t, found[0].Fix, want)
		fixed := written + ", " + strings.Join(entry.FindAllString(found[0].Fix, -1), ", ")
		assert.Empty(t, input{budgets(fixed)}.check(t, check.Options{}).Findings, fixed)
	}
}
