package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/source/logfile"
)

// exportCommand saves the entries that replay reads.
const exportCommand = `gcloud logging read "$(nodefall filter)" --project PROJECT --freshness 1d --format json > logs.json`

// shownProblems is how many broken entries are reported one by one.
const shownProblems = 20

// problems keeps the first broken entries, whatever order the cores find them in.
type problems struct {
	first []logfile.Problem
	total int
	// usable says of each file whether it held an audit entry.
	usable map[string]bool
}

func (p *problems) saw(file string, usable bool) { p.usable[file] = p.usable[file] || usable }

func (p *problems) add(problem logfile.Problem) {
	p.saw(problem.File, false)
	p.total++
	i, _ := slices.BinarySearchFunc(p.first, problem, func(a, b logfile.Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	p.first = slices.Insert(p.first, i, problem)
	p.first = p.first[:min(len(p.first), shownProblems)]
}

// report warns of what was broken, and fails if nothing was usable.
func (p *problems) report(w io.Writer) error {
	for _, problem := range p.first {
		fmt.Fprintf(w, "%s: skipped: %v\n", problem.Position, problem.Err)
	}
	if more := p.total - len(p.first); more > 0 {
		fmt.Fprintf(w, "%d more entries were skipped.\n", more)
	}
	useless := slices.DeleteFunc(slices.Sorted(maps.Keys(p.usable)), func(file string) bool { return p.usable[file] })
	if len(useless) < len(p.usable) {
		for _, file := range useless[:min(len(useless), shownProblems)] {
			fmt.Fprintf(w, "%s: no usable entry. Export the logs with:\n  %s\n", file, exportCommand)
		}
		return nil
	}
	cause := "it holds no Kubernetes audit entry and no Compute Engine system event"
	switch {
	case len(p.usable) == 0:
		cause = "it is empty"
	case p.total == 1 && errors.Is(p.first[0].Err, logfile.ErrCSV):
		cause = "it is a CSV export, and nodefall needs JSON"
	case p.total > 0:
		cause = "it could not be read, for the reasons above"
	}
	return fmt.Errorf("no usable entry in the input: %s. Export the logs with:\n  %s", cause, exportCommand)
}
