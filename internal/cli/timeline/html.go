package timeline

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/nodefall/nodefall/internal/cli/dipplot"
	"github.com/nodefall/nodefall/internal/text/prose"
)

//go:embed page.html
var pageHTML string

// htmlPage gives each outage a card, since a table of them is too wide for a phone.
type htmlPage struct {
	wording
	Cards []card
}

type card struct {
	Service prose.Phrase
	Fields  []field
	Plot    dipplot.Plot
}

// WriteHTML writes the story as one page that needs no other file and no script.
func (s *Story) WriteHTML(w io.Writer) error {
	layout, err := template.New("page").Parse(dipplot.Templates + pageHTML)
	if err != nil {
		return err
	}
	p := htmlPage{wording: s.word()}
	for _, r := range p.Rows {
		c := card{Service: r.Cells[0], Plot: dipplot.Of(r.dip, s.incident.asOf, s.incident.zone)}
		for n := 1; n < len(columns); n++ {
			c.Fields = append(c.Fields, field{columns[n], r.Cells[n]})
		}
		p.Cards = append(p.Cards, c)
	}
	return layout.Execute(w, p)
}
