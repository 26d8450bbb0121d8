package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/cli/dipplot"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/text/prose"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// maxRows keeps the report of a storm as short as that of a quiet week.
const maxRows = 10

// The anchors of the sections that others link to.
const (
	forcedAnchor    = "forced"
	voluntaryAnchor = "voluntary"
	totalsAnchor    = "totals"
	exactAnchor     = "exact"
)

// page is a report in words, which text, Markdown and HTML each lay out.
type page struct {
	Title    string
	Scope    prose.Phrase
	Verdict  opening
	Sections []section
}

type section struct {
	Anchor, Title string
	Parts         []part
}

// part shows those of its fields that are set, in this order.
type part struct {
	Anchor  string
	Title   prose.Phrase
	Lines   []prose.Phrase
	Columns []column
	Rows    []row
	// Only HTML has the two plots.
	Losses *plot
	Dip    *dipplot.Plot
	Notes  []prose.Phrase
	Look   look
}

// look is how HTML sets a part off.
type look string

const (
	card    look = "card"
	warning look = "warning"
	// narrow parts stand side by side where there is room.
	narrow look = "narrow"
)

type column struct {
	Title string
	Style style
}

type style string

const (
	words  style = "words"
	number style = "number"
	// sentence is too long for a terminal's column, and must be the last.
	sentence style = "sentence"
)

type row struct {
	Anchor string
	Cells  []cell
}

type cell struct {
	Value prose.Phrase
	// Aside is a short remark on a figure, such as what it was in the window before.
	Aside string
	Alarm bool
}

func figure(text string) cell { return cell{Value: prose.Words(text)} }

func say(format string, args ...any) prose.Phrase { return prose.Words(fmt.Sprintf(format, args...)) }

// list gives the part a row for each of the first items, and says how many it left out.
func list[T any](p part, items []T, toRow func(T) row) part {
	for _, item := range items[:min(len(items), maxRows)] {
		p.Rows = append(p.Rows, toRow(item))
	}
	if len(items) > maxRows {
		p.Notes = slices.Insert(p.Notes, 0, say("And %d more, which -o json lists.", len(items)-maxRows))
	}
	return p
}

// isEmpty also holds for a table that has only its title and notes.
func (p part) isEmpty() bool {
	return len(p.Lines)+len(p.Rows) == 0 && (len(p.Title) > 0 || len(p.Notes) == 0)
}

func (r *Report) page() page {
	p := page{Title: "Node losses", Scope: r.scope(), Verdict: r.verdict()}
	if !r.To.IsZero() {
		zoneAtEnd := timetext.In(r.To, r.zone()).Format(" MST")
		p.Title += ", " + strings.TrimSuffix(r.instant(r.From), zoneAtEnd) + " to " + r.instant(r.To)
	}
	for _, s := range []section{
		r.changesSection(), r.servicesSection(), r.outagesSection(), r.totalsSection(),
		r.lossesSection(forcedAnchor, "Forced", &r.Forced), r.lossesSection(voluntaryAnchor, "Voluntary", &r.Voluntary),
		r.otherChangesSection(), r.exactnessSection(),
	} {
		if s.Parts = slices.DeleteFunc(s.Parts, part.isEmpty); len(s.Parts) > 0 {
			p.Sections = append(p.Sections, s)
		}
	}
	return p
}

var inputWords = map[Input]string{CloudLogging: "Cloud Logging entries", AuditLog: "an API server's audit log", Watcher: "the watcher"}

// scope says what the report was made from, and what it covers.
func (r *Report) scope() prose.Phrase {
	scope := prose.Words(r.Window)
	var inputs, clusters []string
	for _, input := range r.Inputs {
		inputs = append(inputs, inputWords[input])
	}
	if len(inputs) > 0 {
		scope = scope.Words(" Source: " + strings.Join(inputs, " and ") + ".")
	}
	for _, cluster := range r.Clusters {
		clusters = append(clusters, r.clusterName(cluster))
	}
	if len(clusters) > 0 {
		scope = scope.Words(" Clusters: ").Names(clusters, 0).Words(".")
	}
	if len(r.Filter.Namespaces) > 0 {
		scope = scope.Words(" Only the namespaces ").Names(r.Filter.Namespaces, 0).Words(".")
	}
	if len(r.Filter.Services) > 0 {
		scope = scope.Words(" Only the services ").Names(r.Filter.Services, 0).Words(".")
	}
	if r.Filter.isSet() {
		scope = scope.Words(" Losses, Node-hours and savings are those of the whole cluster.")
	}
	return scope
}

// clusterName is as short as it can be without standing for two clusters.
func (r *Report) clusterName(cluster fact.Cluster) string {
	if slices.ContainsFunc(r.Clusters, func(c fact.Cluster) bool { return c.Name == cluster.Name && c != cluster }) {
		return cluster.String()
	}
	return cluster.Name
}

// Label names a service, with its cluster if the report has several.
func (r *Report) Label(name ServiceName) string {
	if len(r.Clusters) > 1 {
		return r.clusterName(name.Cluster) + ":" + name.Namespace + "/" + name.Service
	}
	return name.Namespace + "/" + name.Service
}
