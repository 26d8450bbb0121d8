package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	p := r.page()
	fmt.Fprintf(&out, "%s\n%s\n\n%s\n", p.Title, p.Scope, p.Verdict.Headline)
	for _, line := range p.Verdict.Lines {
		indent(&out, line.String())
	}
	for _, s := range p.Sections {
		fmt.Fprintf(&out, "\n%s\n%s\n", s.Title, strings.Repeat("=", len(s.Title)))
		for i, part := range s.Parts {
			if i > 0 {
				out.WriteString("\n")
			}
			part.writeText(&out)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (p part) writeText(out *strings.Builder) {
	if len(p.Title) > 0 {
		fmt.Fprintln(out, p.Title)
	}
	for _, line := range p.Lines {
		indent(out, line.String())
	}
	indent(out, p.textTable()...)
	for _, note := range p.Notes {
		indent(out, note.String())
	}
}

func indent(out *strings.Builder, lines ...string) {
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(out, "  %s\n", line)
		}
	}
}

// textTable pads by hand, because a tabwriter cannot align words left and numbers right. A sentence goes under its row.
func (p part) textTable() []string {
	if len(p.Rows) == 0 {
		return nil
	}
	lines, below := make([]string, 1+len(p.Rows)), make([]string, 1+len(p.Rows))
	for i, column := range p.Columns {
		values, asides := []string{strings.ToUpper(column.Title)}, []string{""}
		for _, row := range p.Rows {
			values, asides = append(values, row.Cells[i].Value.String()), append(asides, row.Cells[i].aside())
		}
		if column.Style == sentence {
			copy(below[1:], values[1:])
			continue
		}
		valueWidth, asideWidth := -widest(values), widest(asides)
		if column.Style == number {
			valueWidth = -valueWidth
		}
		for j := range lines {
			lines[j] += fmt.Sprintf("%*s%-*s  ", valueWidth, values[j], asideWidth, asides[j])
		}
	}
	var table []string
	for j, line := range lines {
		table = append(table, strings.TrimRight(line, " "))
		if below[j] != "" {
			table = append(table, "  "+below[j])
		}
	}
	return table
}

func (c cell) aside() string {
	if c.Aside == "" {
		return ""
	}
	return " (" + c.Aside + ")"
}

func widest(texts []string) (width int) {
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	return width
}
