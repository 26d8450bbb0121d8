// Package budgetview shows NodePools' budgets to people: at one instant, or over a week in their own time zone.
package budgetview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// Pool is a NodePool and, if it is known, its number of Nodes.
type Pool struct {
	*manifest.NodePool
	Total *int
}

// Pools returns a Set's NodePools by name. A total that is given applies to
// each of them; otherwise they are counted, if the Set shows a cluster's Nodes.
func Pools(set *manifest.Set, total *int) ([]Pool, error) {
	if set.Unreadable() > 0 {
		return nil, errors.New("part of the input could not be read")
	}
	if len(set.NodePools) == 0 {
		return nil, errors.New("found no Karpenter NodePool")
	}
	sizes := set.PoolSizes()
	var pools []Pool
	for _, p := range set.NodePools {
		// A bad schedule gets past the API server. These do not, so the pool would never exist.
		for _, fault := range p.Budgets.Faults() {
			if fault.Field != budget.FieldSchedule {
				return nil, errors.New(termtext.Line(faultNote(p, fault, "the API server refuses it").String()))
			}
		}
		pool := Pool{NodePool: p, Total: total}
		if total == nil && (len(set.Nodes) > 0 || p.File == "") {
			pool.Total = new(sizes[p.Name])
		}
		pools = append(pools, pool)
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools, nil
}

func faultNote(p *manifest.NodePool, fault budget.Fault, result string) manifest.Note {
	return manifest.Note{
		Position: p.At(manifest.BudgetPath(fault.Index) + "." + string(fault.Field)),
		Message:  fmt.Sprintf("%s: %s: %v", p.Ref, result, fault.Err),
	}
}

// Warnings returns, a line each, what in a Set makes the budgets differ from what was written.
func Warnings(set *manifest.Set) []string {
	notes := slices.Clone(set.Notes)
	for _, p := range set.NodePools {
		for _, flaw := range slices.Concat(p.Misplaced, p.Invalid) {
			notes = append(notes, manifest.Note{Position: p.At(flaw.Path), Message: p.Ref.String() + ": " + flaw.Message})
		}
		for _, fault := range p.Budgets.Faults() {
			if fault.Field == budget.FieldSchedule {
				notes = append(notes, faultNote(p, fault, "every limit is 0"))
			}
		}
	}
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = termtext.Line(note.String())
	}
	return lines
}

// ParseReasons reads a reason in any case. An empty text means every reason.
func ParseReasons(text string) ([]budget.Reason, error) {
	reasons := slices.DeleteFunc(budget.Reasons(), func(r budget.Reason) bool { return text != "" && !strings.EqualFold(text, string(r)) })
	if len(reasons) == 0 {
		return nil, fmt.Errorf("reason is %q: use Underutilized, Empty or Drifted", text)
	}
	return reasons, nil
}

// describe writes a budget as in its manifest.
func describe(b budget.Budget) string {
	text := fmt.Sprintf("nodes %q", b.Nodes)
	if b.Schedule != "" {
		text += fmt.Sprintf(", schedule %q for %s", b.Schedule, b.Duration)
	}
	if b.Reasons != nil {
		text += fmt.Sprintf(", reasons %v", b.Reasons)
	}
	return termtext.Line(text)
}

func nodes(n int) string {
	if n == 1 {
		return "1 Node"
	}
	return fmt.Sprintf("%d Nodes", n)
}
