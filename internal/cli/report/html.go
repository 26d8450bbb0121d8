package report

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/nodefall/nodefall/internal/cli/dipplot"
)

//go:embed page.html
var pageHTML string

// WriteHTML writes the report as one page that needs no other file and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Parse(dipplot.Templates + pageHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, r.page())
}
