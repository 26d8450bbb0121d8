package timeline

import (
	"fmt"
	"io"
	"strings"

	"github.com/nodefall/nodefall/internal/text/prose"
)

// WriteMarkdown writes the story for a post-mortem, in GitHub's flavour of Markdown.
func (s *Story) WriteMarkdown(w io.Writer) error {
	p := s.word()
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n**%s**\n\n## Summary\n\n", p.Title, p.Headline.Markdown())
	for _, f := range p.Summary {
		fmt.Fprintf(&out, "- **%s:** %s\n", f.Label, f.Value.Markdown())
	}
	for _, caveat := range p.Caveats {
		fmt.Fprintf(&out, "\n> %s\n", caveat.Markdown())
	}
	if len(p.Rows) > 0 {
		fmt.Fprintf(&out, "\n## Services\n\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat(" --- |", len(columns)))
	}
	for _, r := range p.Rows {
		fmt.Fprintf(&out, "| %s |\n", joinCells(r, prose.Phrase.Markdown, " | "))
	}
	for _, note := range p.LeftOut {
		fmt.Fprintf(&out, "\n%s\n", note)
	}
	if len(p.Advice) > 0 {
		out.WriteString("\n## What to change\n\n")
	}
	for _, advice := range p.Advice {
		fmt.Fprintf(&out, "- %s\n", advice.Markdown())
	}
	if len(p.Lines) > 0 {
		fmt.Fprintf(&out, "\n## Timeline\n\n| Time (%s) | What happened |\n| ---: | --- |\n", p.Lines[0].Zone)
	}
	for _, l := range p.Lines {
		when := strings.TrimSpace(l.Date + " " + l.Clock)
		if l.Zone != p.Lines[0].Zone {
			when += " " + l.Zone
		}
		fmt.Fprintf(&out, "| %s | %s |\n", when, l.markdown())
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (l line) markdown() string {
	if l.Tone == bad || l.Tone == good {
		return "**" + l.What.Markdown() + "**"
	}
	return l.What.Markdown()
}
