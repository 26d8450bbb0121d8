package check

import (
	"fmt"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/budget"
)

const budgetsField = "spec.disruption.budgets"

func (c *checker) nodePool(pool *manifest.NodePool) {
	for _, flaw := range pool.Misplaced {
		c.find(advice.MisplacedField, Error, at(&pool.Meta, flaw.Path), "%s", flaw.Message)
	}
	for _, flaw := range pool.Invalid {
		c.find(advice.InvalidField, Error, at(&pool.Meta, flaw.Path), "%s", flaw.Message)
	}
	if pool.PinsNodes && !pool.DrainHasDeadline {
		c.find(advice.ProtectionUnbounded, Warning, at(&pool.Meta, "spec.template.metadata.annotations"),
			"Every Node is do-not-disrupt and no expiry overrides that, so none is ever replaced.")
	}
	for _, fault := range pool.Budgets.Faults() {
		where := at(&pool.Meta, manifest.BudgetPath(fault.Index)+"."+string(fault.Field))
		switch fault.Field {
		case budget.FieldSchedule:
			c.find(advice.BudgetBadSchedule, Error, where, "Karpenter allows no consolidation or drift in the whole pool, at any hour, because %v.", fault.Err)
		case budget.FieldDuration:
			c.find(advice.BudgetBadSchedule, Error, where, "The API server refuses this NodePool: %v.", fault.Err)
		case budget.FieldNodes:
			c.find(advice.InvalidField, Error, where, "The API server refuses this NodePool: %v.", fault.Err)
		}
	}
	if len(pool.Budgets.Faults()) == 0 {
		c.budgets(pool)
	}
}

func (c *checker) budgets(pool *manifest.NodePool) {
	review, budgets := pool.Budgets.Review(pool.Reasons), pool.Budgets.Budgets()
	if review.TooDense {
		c.note(&pool.Meta, "has schedules that fire too often to follow through a year, so its budgets were not assessed")
	}
	for _, i := range review.NeverComes {
		c.find(advice.BudgetBadSchedule, Error, at(&pool.Meta, manifest.BudgetPath(i)+".schedule"),
			"Schedule %q names a date that never comes, and Karpenter then keeps the budget active at every hour.", budgets[i].Schedule)
	}
	if review.AlwaysZero {
		expiry := ""
		if pool.Expires {
			expiry = "; Nodes still expire, outside the budget"
		}
		c.find(advice.BudgetAlwaysZero, Warning, at(&pool.Meta, budgetsField),
			"The limit is 0 at every hour, so Karpenter never consolidates and never acts on drift, such as a patched image%s.", expiry)
	}
	if len(review.Unlimited) > 0 {
		c.budgetUnlimited(pool, review)
	}
	for _, idle := range review.NeverBinds {
		because := "no reason that it names can occur"
		if idle.Rival >= 0 {
			because = fmt.Sprintf("whenever it is active, another is at least as strict, such as nodes: %q", budgets[idle.Rival].Nodes)
		}
		c.find(advice.BudgetNeverBinds, Warning, at(&pool.Meta, manifest.BudgetPath(idle.Index)),
			"The budget with nodes: %q changes nothing, because %s.", budgets[idle.Index].Nodes, because)
	}
}

func (c *checker) consolidationChurn(workloads []*workload) {
	blamed := map[*manifest.NodePool]bool{}
	for _, w := range workloads {
		evidence := slowStart(w)
		if evidence == "" || !w.replicated() || w.parked() || w.Template.DoNotDisrupt || silences(&w.Meta, advice.ConsolidationChurn) {
			continue
		}
		for _, pool := range w.spot.Pools() {
			if blamed[pool] || !pool.ConsolidatesAtOnce {
				continue
			}
			blamed[pool] = true
			consolidation := []budget.Reason{budget.Underutilized}
			if len(pool.Budgets.Faults()) == 0 && !pool.Budgets.Review(consolidation).AlwaysZero {
				c.find(advice.ConsolidationChurn, Warning, at(&pool.Meta, "spec.disruption.consolidateAfter"),
					"consolidateAfter is 0s, so Karpenter can drain a Node whose Pods have only just arrived, and %s %s.", w.Ref, evidence)
			}
		}
	}
}
