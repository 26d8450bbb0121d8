package budgetview

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// Instant is each pool's limit at one time.
type Instant struct {
	Pools []Limit `json:"pools"`
	at    time.Time
}

// Limit is one pool's limit for one reason.
type Limit struct {
	Name string `json:"name"`
	// Reason is left out when only one was asked for.
	Reason budget.Reason `json:"reason,omitempty"`
	// Limit is nil for unlimited.
	Limit *int `json:"limit"`

	reason budget.Reason
	source string
}

// At evaluates the pools. It fails if a percentage decides a limit in a pool of unknown size.
func At(pools []Pool, at time.Time, reasons []budget.Reason) (Instant, error) {
	instant := Instant{at: at}
	for _, pool := range pools {
		for _, reason := range reasons {
			limit, err := pool.limit(at, reason)
			if err != nil {
				return Instant{}, err
			}
			if len(reasons) > 1 {
				limit.Reason = reason
			}
			instant.Pools = append(instant.Pools, limit)
		}
	}
	return instant, nil
}

func (p Pool) limit(at time.Time, reason budget.Reason) (Limit, error) {
	// Where no percentage contends, any size but 0 gives the same answer.
	total := 1 << 20
	contenders := p.Budgets.Contenders(reason, at)
	if p.Total != nil {
		total = *p.Total
	} else if i := slices.IndexFunc(contenders, budget.Budget.DependsOnTotal); i >= 0 {
		return Limit{}, fmt.Errorf("the limit of NodePool %s depends on %s of its Nodes: say how many it has with --nodes", termtext.Line(p.Name), contenders[i].Nodes)
	}
	found := p.Budgets.At(at, reason, total)
	limit := Limit{Name: p.Name, Limit: &found.Nodes, reason: reason, source: describe(found.By)}
	switch {
	case found.State == budget.Unlimited:
		limit.Limit, limit.source = nil, "no budget applies"
	case found.State == budget.Broken:
		limit.source = fmt.Sprintf("schedule %q cannot be parsed", found.By.Schedule)
	case found.Default:
		limit.source = "the default 10% of " + nodes(total) + ", rounded up"
	case found.By.DependsOnTotal():
		limit.source += ", of " + nodes(total) + ", rounded up"
	}
	return limit, nil
}

// WriteText writes a table of the limits and the budgets that set them.
func (i Instant) WriteText(w io.Writer) error {
	when := i.at.UTC().Format("Mon 2 Jan 2006 15:04 MST")
	if _, offset := i.at.Zone(); offset != 0 {
		when = i.at.Format("Mon 2 Jan 2006 15:04 -07:00") + " (" + i.at.UTC().Format("Mon 15:04 MST") + ")"
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Nodes that Karpenter may disrupt at once on %s\n\nNODEPOOL\tREASON\tLIMIT\tSET BY\n", when)
	for _, l := range i.Pools {
		limit := unlimited
		if l.Limit != nil {
			limit = fmt.Sprint(*l.Limit)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", termtext.Line(l.Name), l.reason, limit, l.source)
	}
	return table.Flush()
}
