package budgetview

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/budget"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// WriteText draws each pool's week, and then says what each of its budgets covers.
func (w Week) WriteText(to io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "Nodes that Karpenter may disrupt at once, by hour in %s, in the week of %s\n", w.Zone, w.start.Format("2 Jan 2006"))
	for _, pool := range w.Pools {
		fmt.Fprintf(&out, "\nNodePool %s", termtext.Line(pool.Name))
		if pool.Nodes != nil {
			fmt.Fprintf(&out, ", %s", nodes(*pool.Nodes))
		}
		out.WriteString("\n")
		for _, grid := range pool.Grids {
			grid.write(&out)
		}
		out.WriteString("\n")
		pool.writeBudgets(&out, w.Zone)
	}
	_, err := out.WriteTo(to)
	return err
}

func joinReasons(reasons []budget.Reason) string {
	names := make([]string, len(reasons))
	for i, reason := range reasons {
		names[i] = string(reason)
	}
	return strings.Join(names, ", ")
}

func (g Grid) write(out *bytes.Buffer) {
	var limits []string
	partial := false
	for _, day := range g.Days {
		for _, hour := range day.Hours {
			if partial = partial || hour.Partial; hour.Limit != "" && !slices.Contains(limits, hour.Limit) {
				limits = append(limits, hour.Limit)
			}
		}
	}
	if len(limits) == 1 && !partial {
		fmt.Fprintf(out, "\n  %s: %s at every hour\n", joinReasons(g.Reasons), limits[0])
		return
	}
	symbols, legend, width := symbolsFor(limits)
	if partial {
		legend = append(legend, "* for part of the hour")
	}
	header := "        "
	for hour := range 24 {
		header += fmt.Sprintf("%*s ", width, fmt.Sprintf("%02d", hour))
	}
	fmt.Fprintf(out, "\n  %s\n%s\n", joinReasons(g.Reasons), strings.TrimRight(header, " "))
	for d, day := range g.Days {
		line := "    " + time.Weekday((d + 1) % 7).String()[:3] + " "
		for _, hour := range day.Hours {
			mark := " "
			if hour.Partial {
				mark = "*"
			}
			line += fmt.Sprintf("%*s%s", width, symbols[hour.Limit], mark)
		}
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	if len(legend) > 0 {
		fmt.Fprintf(out, "    %s\n", strings.Join(legend, "    "))
	}
}

// symbolsFor fits each limit into a narrow cell, by a letter if need be.
func symbolsFor(limits []string) (symbols map[string]string, legend []string, width int) {
	symbols, width = map[string]string{}, 2
	letter := 'a'
	for _, limit := range limits {
		switch {
		case limit == unlimited:
			symbols[limit] = "∞"
		case len(limit) > 3:
			symbols[limit] = string(letter)
			letter++
		default:
			symbols[limit], width = limit, max(width, len(limit))
			continue
		}
		legend = append(legend, symbols[limit]+" "+limit)
	}
	return symbols, legend, width
}

func (p PoolWeek) writeBudgets(out *bytes.Buffer, zone string) {
	switch {
	case p.policy.IsDefault():
		out.WriteString("  The budget is Karpenter's default: 10% of the pool, rounded up.\n")
	case len(p.Budgets) == 0:
		out.WriteString("  The list of budgets is empty, which means no limit. Leave it out to get the default 10%.\n")
	default:
		out.WriteString("  Budgets (the lowest active one wins, and schedules are always in UTC)\n")
		for _, s := range p.Budgets {
			s.write(out, zone)
		}
	}
	if len(p.policy.Faults()) > 0 {
		out.WriteString("  One schedule that cannot be parsed sets the whole pool's limit to 0.\n")
	}
	if len(p.off) > 0 {
		fmt.Fprintf(out, "  The pool's other settings turn off %s, whatever the budgets allow.\n", joinReasons(p.off))
	}
	if p.Nodes == nil && slices.ContainsFunc(p.policy.Budgets(), budget.Budget.DependsOnTotal) {
		out.WriteString("  Pass --nodes with the pool's size to see percentages as Nodes.\n")
	}
}

func (s Schedule) write(out *bytes.Buffer, zone string) {
	fmt.Fprintf(out, "    %s\n      covers %s\n", describe(s.Budget), s.Covers)
	for i, rewrite := range s.Meant {
		quoted := make([]string, len(rewrite.Schedules))
		for j, schedule := range rewrite.Schedules {
			quoted[j] = strconv.Quote(schedule)
		}
		advice := "write " + strings.Join(quoted, " and, in another budget, ")
		if len(quoted) == 0 {
			advice = "no cron schedule in UTC says that"
		}
		if i == 0 {
			fmt.Fprintf(out, "      if you meant %s in %s, %s\n", s.Written, zone, advice)
		} else {
			fmt.Fprintf(out, "      and when the clocks change to %s, %s\n", rewrite.Offset, advice)
		}
	}
}
