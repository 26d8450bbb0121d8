package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/budget"
)

const (
	closed = "0"
	// usualNodes is Karpenter's own default.
	usualNodes = "10%"
	// mostClosingBudgets keeps a fix short enough to paste.
	mostClosingBudgets = 4
)

// closingBudgets returns budgets that leave a pool no unlimited hour and overrule none that it has, or nil if it finds none.
func closingBudgets(pool *manifest.NodePool, before budget.Review) []budget.Budget {
	existing := pool.Budgets.Budgets()
	// A percentage can overrule another percentage, and then a count above all the others is tried.
	for _, nodes := range []string{usualNodes, strconv.Itoa(highestCount(existing) + 1)} {
		var added []budget.Budget
		for _, gap := range before.Unlimited {
			entries := closeOtherHours(pool.Budgets, gap.Reason)
			if entries == nil {
				entries = []budget.Budget{{Nodes: nodes}}
			}
			added = addForReason(added, entries, gap.Reason)
		}
		for i := range added {
			if len(added[i].Reasons) == len(pool.Reasons) {
				added[i].Reasons = nil
			}
		}
		policy := budget.Parse(slices.Concat(existing, added))
		if len(policy.Faults()) > 0 {
			return nil
		}
		after := policy.Review(pool.Reasons)
		if !after.TooDense && len(after.Unlimited) == 0 && len(after.NeverBinds) <= len(before.NeverBinds) {
			return added
		}
	}
	return nil
}

func highestCount(budgets []budget.Budget) int {
	highest := 1
	for _, b := range budgets {
		if nodes, err := strconv.Atoi(b.Nodes); err == nil {
			highest = max(highest, nodes)
		}
	}
	return highest
}

// addForReason lets reasons that need the same budget share it.
func addForReason(added, entries []budget.Budget, reason budget.Reason) []budget.Budget {
	for _, entry := range entries {
		i := slices.IndexFunc(added, func(b budget.Budget) bool {
			return b.Nodes == entry.Nodes && b.Schedule == entry.Schedule && b.Duration == entry.Duration
		})
		if i < 0 {
			i, added = len(added), append(added, entry)
		}
		added[i].Reasons = append(added[i].Reasons, reason)
	}
	return added
}

// closeOtherHours takes a reason's windows for permission, and returns budgets of 0 for the hours between them.
// It returns nil if there is no window, if one is a freeze, or if a few weekly schedules cannot say it.
func closeOtherHours(policy budget.Policy, reason budget.Reason) []budget.Budget {
	// Any week will do. The weeks around it keep its gaps from being cut short.
	start := time.Date(2028, time.January, 2, 0, 0, 0, 0, time.UTC)
	around := budget.Window{Start: start.Add(-budget.Week), End: start.Add(2 * budget.Week)}
	var windows []budget.Window
	for i, b := range policy.Budgets() {
		if b.Reasons != nil && !slices.Contains(b.Reasons, reason) {
			continue
		}
		if !policy.Weekly(i) || strings.Trim(b.Nodes, "0%") == "" {
			return nil
		}
		windows = append(windows, policy.Windows(i, around)...)
	}
	slices.SortFunc(windows, func(a, b budget.Window) int { return a.Start.Compare(b.Start) })

	var gaps []budget.Window
	coveredUntil := around.Start
	for _, w := range windows {
		inWeek := !coveredUntil.Before(start) && coveredUntil.Before(start.Add(budget.Week))
		if inWeek && w.Start.After(coveredUntil) {
			gaps = append(gaps, budget.Window{Start: coveredUntil, End: w.Start})
		}
		if w.End.After(coveredUntil) {
			coveredUntil = w.End
		}
	}
	return zeroBudgets(gaps)
}

// zeroBudgets writes one budget for the gaps of a week that start at the same time of day and last as long.
func zeroBudgets(gaps []budget.Window) []budget.Budget {
	type shape struct {
		hour, minute int
		length       time.Duration
	}
	var shapes []shape
	daysOf := map[shape][]string{}
	for _, gap := range gaps {
		s := shape{gap.Start.Hour(), gap.Start.Minute(), gap.End.Sub(gap.Start)}
		if daysOf[s] == nil {
			shapes = append(shapes, s)
		}
		daysOf[s] = append(daysOf[s], strings.ToLower(gap.Start.Format("Mon")))
	}
	if len(shapes) > mostClosingBudgets {
		return nil
	}
	var budgets []budget.Budget
	for _, s := range shapes {
		days := strings.Join(daysOf[s], ",")
		if len(daysOf[s]) == 7 {
			days = "*"
		}
		budgets = append(budgets, budget.Budget{Nodes: closed, Schedule: fmt.Sprintf("%d %d * * %s", s.minute, s.hour, days), Duration: hoursAndMinutes(s.length)})
	}
	return budgets
}

// hoursAndMinutes writes a duration as a NodePool must have it.
func hoursAndMinutes(length time.Duration) string {
	hours, minutes := int(length/time.Hour), int(length%time.Hour/time.Minute)
	if minutes == 0 {
		return fmt.Sprintf("%dh", hours)
	}
	return fmt.Sprintf("%dh%dm", hours, minutes)
}
