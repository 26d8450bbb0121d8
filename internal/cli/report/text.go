package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

func verbatim(text string) string { return text }

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	p := r.page()
	fmt.Fprintf(&out, "%s\n%s\n", p.Title, p.Window)
	if len(p.Clusters.Names) > 0 {
		fmt.Fprintf(&out, "Clusters: %s\n", p.Clusters.format(verbatim, verbatim))
	}
	for _, h := range p.Headlines {
		fmt.Fprintf(&out, "\n%s: %s\n", h.Kind, h.Losses)
		for _, line := range h.Lines {
			indent(&out, strings.TrimSpace(line.Text+" "+line.Which.format(verbatim, verbatim)))
		}
	}
	if len(p.Caveats) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(p.Caveats, "\n"))
	}
	for _, s := range p.Sections {
		fmt.Fprintf(&out, "\n%s\n%s\n", s.Title, strings.Repeat("=", len(s.Title)))
		for _, part := range s.Parts {
			fmt.Fprintf(&out, "\n%s\n", part.Title)
			indent(&out, part.Lead)
			indent(&out, part.textTable()...)
			indent(&out, part.Notes...)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func indent(out *strings.Builder, lines ...string) {
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(out, "  %s\n", line)
		}
	}
}

// textTable pads by hand, because a tabwriter cannot align words left and numbers right.
func (p part) textTable() (lines []string) {
	if len(p.Rows) == 0 {
		return nil
	}
	grid, widths := make([][]string, 1+len(p.Rows)), make([]int, len(p.Columns))
	for i, column := range p.Columns {
		grid[0] = append(grid[0], strings.ToUpper(column.Title))
		for j, row := range p.Rows {
			grid[1+j] = append(grid[1+j], row[i].format(verbatim, verbatim))
		}
		for _, row := range grid {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for j, row := range grid {
		line, below := "", ""
		for i, column := range p.Columns {
			switch {
			case column.Style == number:
				line += fmt.Sprintf("%*s  ", widths[i], row[i])
			case column.Style == words:
				line += fmt.Sprintf("%-*s  ", widths[i], row[i])
			case j > 0:
				below = "  " + row[i]
			}
		}
		lines = append(lines, strings.TrimRight(line, " "), below)
	}
	return lines
}
