package check

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/budget"
)

func (c *checker) budgetUnlimited(pool *manifest.NodePool, review budget.Review) {
	// Removing empty Nodes all at once evicts nobody.
	severity := Info
	var times []string
	reasonsAt := map[string][]budget.Reason{}
	for _, gap := range review.Unlimited {
		if gap.Reason != budget.Empty {
			severity = Warning
		}
		when := describeGap(gap)
		if reasonsAt[when] == nil {
			times = append(times, when)
		}
		reasonsAt[when] = append(reasonsAt[when], gap.Reason)
	}
	clauses := make([]string, len(times))
	for i, when := range times {
		clauses[i] = list(reasonsAt[when], "or") + " " + when
	}
	message := fmt.Sprintf("No budget limits %s. Karpenter does not fall back to 10%%, so it may take all such Nodes at once.", strings.Join(clauses, ", or "))
	c.findWithFix(advice.BudgetUnlimited, severity, at(&pool.Meta, budgetsField), message, describeFix(closingBudgets(pool, review)))
}

func describeGap(gap budget.Gap) string {
	if gap.Weekly >= budget.Week {
		return "at any hour"
	}
	length := fmt.Sprintf("%.4g hours", gap.Weekly.Hours())
	if gap.Weekly < 2*time.Hour {
		length = count(int(math.Ceil(gap.Weekly.Minutes())), "minute")
	}
	return fmt.Sprintf("for %s a week (one gap starts %s UTC)", length, gap.Start.Format("Monday 15:04"))
}

func describeFix(added []budget.Budget) string {
	if len(added) == 0 {
		return "Add budgets for these reasons, with schedules that cover the other hours; `nodefall budget` draws the week."
	}
	entries := make([]string, len(added))
	for i, b := range added {
		fields := []string{"nodes: " + strconv.Quote(b.Nodes)}
		if b.Schedule != "" {
			fields = append(fields, "schedule: "+strconv.Quote(b.Schedule), "duration: "+b.Duration)
		}
		if b.Reasons != nil {
			fields = append(fields, "reasons: "+strings.ReplaceAll(fmt.Sprint(b.Reasons), " ", ", "))
		}
		entries[i] = "{" + strings.Join(fields, ", ") + "}"
	}
	fix := "Add to the budgets: " + list(entries, "and") + "."
	if slices.ContainsFunc(added, func(b budget.Budget) bool { return b.Nodes == closed }) {
		fix += ` That closes the other hours; raise the "0" to let some Nodes go in them.`
	}
	return fix
}
