package timeline

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/nodefall/nodefall/internal/text/prose"
)

// WriteText writes the story for a terminal.
func (s *Story) WriteText(w io.Writer) error {
	p := s.word()
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\n%s\n\n", p.Title, p.Headline)
	for _, f := range p.Summary {
		fmt.Fprintf(out, "%s:\t%s\n", f.Label, f.Value)
	}
	writeParagraph(out, "", p.Caveats)
	if len(p.Rows) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.ToUpper(strings.Join(columns, "\t")))
	}
	for _, r := range p.Rows {
		fmt.Fprintln(out, joinCells(r, prose.Phrase.String, "\t"))
	}
	for _, note := range p.LeftOut {
		fmt.Fprintln(out, note)
	}
	writeParagraph(out, "What to change\n", p.Advice)
	for _, l := range p.Lines {
		if l.Date != "" {
			fmt.Fprintf(out, "\n%s (%s)\n", l.Date, l.Zone)
		}
		fmt.Fprintf(out, "%s  %s\n", l.Clock, l.What)
	}
	return out.Flush()
}

func writeParagraph(w io.Writer, heading string, lines []prose.Phrase) {
	if len(lines) > 0 {
		fmt.Fprint(w, "\n", heading)
	}
	for _, l := range lines {
		fmt.Fprintln(w, l)
	}
}

func joinCells(r row, format func(prose.Phrase) string, separator string) string {
	cells := make([]string, len(r.Cells))
	for n, cell := range r.Cells {
		cells[n] = format(cell)
	}
	return strings.Join(cells, separator)
}
