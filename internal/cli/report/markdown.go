package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

var (
	// safeInCode has nothing that could end a code span or a table's cell.
	safeInCode  = regexp.MustCompile(`^[\w./:-]+$`)
	punctuation = regexp.MustCompile(`[[:punct:]]`)
	markup      = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~@#]")
)

// entity is a form of a character that Markdown never acts on.
func entity(character string) string { return fmt.Sprintf("&#%d;", character[0]) }

func markdownName(name string) string {
	if safeInCode.MatchString(name) {
		return "`" + name + "`"
	}
	return punctuation.ReplaceAllStringFunc(name, entity)
}

func (c cell) markdown() string {
	return c.format(markdownName, func(text string) string { return markup.ReplaceAllStringFunc(text, entity) })
}

// WriteMarkdown writes the report in GitHub's flavour of Markdown.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	paragraphs := func(prefix string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				fmt.Fprintf(&out, "\n%s%s\n", prefix, text)
			}
		}
	}
	p := r.page()
	fmt.Fprintf(&out, "# %s\n\n%s\n", p.Title, p.Window)
	paragraphs("Clusters: ", p.Clusters.markdown())
	for _, h := range p.Headlines {
		items := make([]string, len(h.Lines))
		for i, line := range h.Lines {
			items[i] = strings.TrimSpace("- " + line.Text + " " + line.Which.markdown())
		}
		paragraphs("", "**"+h.Kind+": "+h.Losses+"**", strings.Join(items, "\n"))
	}
	paragraphs("> ", p.Caveats...)
	for _, s := range p.Sections {
		paragraphs("## ", s.Title)
		for _, part := range s.Parts {
			paragraphs("### ", part.Title)
			paragraphs("", part.Lead, part.markdownTable())
			paragraphs("", part.Notes...)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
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
			lines[2+j] += "| " + row[i].markdown() + " "
		}
	}
	return strings.Join(lines, "|\n") + "|"
}
