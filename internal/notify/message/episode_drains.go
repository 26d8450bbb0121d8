package message

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// maxStuck is how many stuck drains a message explains.
const maxStuck = 3

// drainLines tells the course of the episode's drains: the budget, the three instants, and what is stuck.
func (w episodeWriter) drainLines() []string {
	drains := slices.DeleteFunc(slices.Clone(w.episode.Losses), func(l episode.Loss) bool { return l.Drain == nil })
	if len(drains) == 0 {
		return nil
	}
	lines := []string{w.budgetLine(drains), w.instants(drains)}
	stuck := slices.DeleteFunc(drains, func(l episode.Loss) bool { return !l.Draining() || len(l.Drain.HeldBy) == 0 })
	for _, loss := range stuck[:min(len(stuck), maxStuck, w.nodes)] {
		hold := loss.Drain.HeldBy[0]
		holder := string(hold.Kind)
		if hold.Name != "" {
			holder += " " + w.name(hold.Name)
		}
		lines = append(lines, "⏳ "+fmt.Sprintf(w.say.stuck, w.name(loss.Node), w.name(hold.Namespace+"/"+hold.Pod), holder))
	}
	return lines
}

// budgetLine shows the decision at which the most Nodes were being disrupted.
func (w episodeWriter) budgetLine(drains []episode.Loss) string {
	var budget *fact.Budget
	exempt := false
	for _, loss := range drains {
		if b := loss.Drain.Budget; b != nil && (budget == nil || b.Disrupting > budget.Disrupting) {
			budget = b
		}
		exempt = exempt || loss.Drain.Karpenter && (!loss.Voluntary || loss.Cause == fact.Manual)
	}
	if budget == nil {
		if exempt {
			return w.say.budgetExempt
		}
		return ""
	}
	line := fmt.Sprintf(w.say.atOnce, budget.Disrupting, w.say.nodes(budget.PoolNodes))
	switch {
	case budget.Limit == nil:
		return line + w.say.noBudget
	case budget.Nodes == "":
		return line + w.say.brokenBudget
	case budget.Default:
		return line + fmt.Sprintf(w.say.defaultBudget, w.bareName(budget.Nodes), *budget.Limit)
	}
	line += fmt.Sprintf(w.say.budget, w.bareName(budget.Nodes), *budget.Limit)
	if budget.Schedule != "" {
		line += fmt.Sprintf(w.say.budgetSchedule, w.name(budget.Schedule))
	}
	return line
}

func (w episodeWriter) instants(drains []episode.Loss) string {
	var decided, gone time.Time
	for _, loss := range drains {
		if !loss.Drain.Decided.IsZero() {
			decided = projection.Sooner(decided, loss.Drain.Decided)
		}
		gone = projection.Latest(gone, loss.Gone)
	}
	started := drains[0].At
	draining := slices.ContainsFunc(drains, func(l episode.Loss) bool { return l.Draining() })
	if draining {
		gone = time.Time{}
	}
	known := slices.DeleteFunc([]time.Time{decided, started, gone}, time.Time.IsZero)
	show := w.timeStyle(w.episode.Losses[0].At, known...)

	var parts []string
	if !decided.IsZero() {
		parts = append(parts, fmt.Sprintf(w.say.decided, show(decided)))
	}
	parts = append(parts, fmt.Sprintf(w.say.started, show(started)))
	if draining {
		parts = append(parts, w.say.draining)
	} else if !gone.IsZero() {
		parts = append(parts, fmt.Sprintf(w.say.gone, show(gone)))
	}
	return w.say.drain + strings.Join(parts, ", ")
}
