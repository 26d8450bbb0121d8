package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/text/prose"
)

// WriteMarkdown writes the report in GitHub's flavour of Markdown.
func (r *Report) WriteMarkdown(w io.Writer) error {
	p := r.page()
	blocks := []string{"# " + p.Title, p.Scope.Markdown(), "**" + p.Verdict.Headline + "**", markdownList(p.Verdict.Lines)}
	for _, s := range p.Sections {
		blocks = append(blocks, "## "+s.Title)
		for _, part := range s.Parts {
			if len(part.Title) > 0 {
				blocks = append(blocks, "### "+part.Title.Markdown())
			}
			blocks = append(blocks, markdownList(part.Lines), part.markdownTable())
			for _, note := range part.Notes {
				blocks = append(blocks, note.Markdown())
			}
		}
	}
	blocks = slices.DeleteFunc(blocks, func(block string) bool { return block == "" })
	_, err := fmt.Fprintln(w, strings.Join(blocks, "\n\n"))
	return err
}

func markdownList(lines []prose.Phrase) string {
	items := make([]string, len(lines))
	for i, line := range lines {
		items[i] = "- " + line.Markdown()
	}
	return strings.Join(items, "\n")
}

func (p part) markdownTable() string {
	if len(p.Rows) == 0 {
		return ""
	}
	lines := make([]string, 2+len(p.Rows))
	for i, column := range p.Columns {
		rule := "---"
		if column.Style == number {
			rule = "---:"
		}
		lines[0], lines[1] = lines[0]+"| "+column.Title+" ", lines[1]+"| "+rule+" "
		for j, row := range p.Rows {
			lines[2+j] += "| " + row.Cells[i].Value.Words(row.Cells[i].aside()).Markdown() + " "
		}
	}
	return strings.Join(lines, "|\n") + "|"
}
