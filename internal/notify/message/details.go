package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// maxStuck is how many stuck drains a message explains.
const maxStuck = 3

func (w writer) nodeLines() []string {
	say, losses := w.say, w.episode.Losses
	lines := []string{w.bold(say.nodesTitle)}
	for _, loss := range losses[:min(len(losses), w.nodes)] {
		pods, count := loss.UserPods+loss.SystemPods, w.split(loss.Impact, loss.UserPods, loss.SystemPods)
		if loss.Impact.MayUndercount() {
			count = w.atLeast(loss.Impact, say.pods(pods)) + " (" + count + ")"
		}
		line := w.name(loss.Node) + "  " + w.qualify(loss.Impact, pods, count)
		if loss.Abandoned() {
			line += ", " + say.abandoned
		} else if loss.Draining() {
			line += ", " + say.draining
		}
		lines = append(lines, line)
	}
	if left := len(losses) - w.nodes; left > 0 {
		lines = append(lines, fmt.Sprintf(say.and, say.moreNodes(left)))
	}
	return lines
}

// podNames names user Pods, those of priority namespaces first, and counts the rest.
func (w writer) podNames() []string {
	pods := slices.DeleteFunc(w.episode.Pods(), func(p episode.Pod) bool { return p.Class != workload.User })
	if len(pods) == 0 {
		return nil
	}
	ranks := map[string]int{}
	for _, pod := range pods {
		if _, ranked := ranks[pod.Namespace]; !ranked {
			ranks[pod.Namespace] = len(w.renderer.PriorityNamespaces)
			if i := dip.MatchNamespace(w.renderer.PriorityNamespaces, pod.Namespace); i >= 0 {
				ranks[pod.Namespace] = i
			}
		}
	}
	slices.SortFunc(pods, func(a, b episode.Pod) int {
		return cmp.Or(cmp.Compare(ranks[a.Namespace], ranks[b.Namespace]), episode.ComparePods(a, b))
	})
	pods = pods[:min(len(pods), namedPods)]
	parts := []string{w.bold(w.say.podsTitle)}
	for _, pod := range pods {
		parts = append(parts, w.name(pod.Namespace+"/"+pod.Name))
	}
	if total, _ := w.episode.PodCounts(); total > len(pods) {
		parts = append(parts, fmt.Sprintf(w.say.and, w.say.morePods(total-len(pods))))
	}
	return parts
}

// drainLines tells the course of the episode's drains: the budget, the three instants, and what is stuck.
func (w writer) drainLines() []string {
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
func (w writer) budgetLine(drains []episode.Loss) string {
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
		return line + fmt.Sprintf(w.say.defaultBudget, w.text(w.clip(budget.Nodes)), *budget.Limit)
	}
	line += fmt.Sprintf(w.say.budget, w.text(w.clip(budget.Nodes)), *budget.Limit)
	if budget.Schedule != "" {
		line += fmt.Sprintf(w.say.budgetSchedule, w.name(budget.Schedule))
	}
	return line
}

func (w writer) instants(drains []episode.Loss) string {
	decided, gone := projection.Forever, drains[0].Gone
	for _, loss := range drains {
		if !loss.Drain.Decided.IsZero() {
			decided = projection.Earliest(decided, loss.Drain.Decided)
		}
		gone = projection.Latest(gone, loss.Gone)
	}
	var parts []string
	if !decided.Equal(projection.Forever) {
		parts = append(parts, fmt.Sprintf(w.say.decided, w.clock(decided)))
	}
	parts = append(parts, fmt.Sprintf(w.say.started, w.clock(drains[0].At)))
	if slices.ContainsFunc(drains, func(l episode.Loss) bool { return l.Draining() }) {
		parts = append(parts, w.say.draining)
	} else if !gone.IsZero() {
		parts = append(parts, fmt.Sprintf(w.say.gone, w.clock(gone)))
	}
	return w.say.drain + strings.Join(parts, ", ")
}
