package check

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// WriteText writes the survival table, the findings, the notes and a total.
func (r Report) WriteText(w io.Writer) error {
	var out bytes.Buffer
	r.writeSurvival(&out)
	r.writeSchedules(&out)
	for _, f := range r.Findings {
		heading := fmt.Sprintf("%s  %s  %s  %s", strings.ToUpper(f.Severity.String()), f.Rule, f.Object, f.Position)
		fmt.Fprintf(&out, "%s\n  %s\n  Fix: %s\n\n", termtext.Line(strings.TrimSpace(heading)), termtext.Line(f.Message), termtext.Line(f.Fix))
	}
	for _, note := range r.Notes {
		label := "Note"
		if note.Unreadable {
			label = "Not read"
		}
		fmt.Fprintf(&out, "%s: %s\n", label, termtext.Line(note.String()))
	}
	if len(r.Notes) > 0 {
		out.WriteByte('\n')
	}
	fmt.Fprintln(&out, r.total())
	_, err := out.WriteTo(w)
	return err
}

func (r Report) writeSurvival(out *bytes.Buffer) {
	if len(r.Survival) == 0 {
		return
	}
	placed := slices.ContainsFunc(r.Survival, func(row Row) bool { return row.Basis == Placement })
	if placed {
		out.WriteString("Pods left after losing the worst Node, the worst zone or all Spot (ready Pods, as placed now)\n\n")
	} else {
		out.WriteString("Pods left after losing the worst Node, the worst zone or all Spot (worst case, at HPA minimums)\n\n")
	}
	var aligned bytes.Buffer
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tPODS\tNODE LOST\tZONE LOST\tSPOT LOST\tON SPOT")
	unplaced := false
	for _, row := range r.Survival {
		name := termtext.Line(row.String())
		if placed && row.Basis == Constraints && row.Pods > 0 {
			name, unplaced = name+" *", true
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t", name, row.Pods, countOrUnknown(row.AfterNode), countOrUnknown(row.AfterZone), row.afterSpotText())
		if only := row.Workloads[0]; only.Kind == row.Kind {
			fmt.Fprintln(table, only.spotText())
			continue
		}
		fmt.Fprintln(table)
		for _, m := range row.Workloads {
			fmt.Fprintf(table, "  %s\t%d\t\t\t\t%s\n", termtext.Line(m.Kind+" "+m.Name), m.Pods, m.spotText())
		}
	}
	table.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
	if unplaced {
		out.WriteString("\n* has no ready Pod, so this is the worst case that its constraints allow.\n")
	}
	out.WriteByte('\n')
}

func countOrUnknown(pods *int) string {
	if pods == nil {
		return "unknown"
	}
	return strconv.Itoa(*pods)
}

func (row Row) afterSpotText() string {
	text := countOrUnknown(row.AfterSpot)
	if row.AfterSpot != nil && row.Basis == Constraints && slices.ContainsFunc(row.Workloads, func(m Member) bool { return m.Presumed }) {
		text = "probably " + text
	}
	if row.Floor > 0 {
		text += fmt.Sprintf(" (floor %d)", row.Floor)
	}
	return text
}

func (m Member) spotText() string {
	status := string(m.Spot)
	switch {
	case m.Presumed && m.Spot == spot.Never:
		status = "probably not Spot"
	case m.Presumed:
		status = "probably Spot"
	}
	text := status + ": " + m.Why
	if m.ScalesToZero {
		text += " (scales to zero; judged at 1 Pod)"
	}
	return termtext.Line(text)
}
