package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/text/prose"
)

// total is one row of a table of figures.
type total struct {
	title string
	value func(*Figures) string
}

func (r *Report) totalsSection() section {
	if r.To.IsZero() {
		return section{}
	}
	return section{Anchor: totalsAnchor, Title: "Totals", Parts: []part{r.serviceTotals(), r.nodeTotals()}}
}

func (r *Report) totalsTable(title string, totals []total) part {
	p := part{Title: prose.Words(title), Look: narrow, Columns: []column{{"Measure", words}, {"This window", number}}}
	if r.Before != nil {
		p.Columns = append(p.Columns, column{"Before", number})
	}
	for _, t := range totals {
		cells := []cell{figure(t.title), figure(t.value(r.Totals))}
		if r.Before != nil {
			cells = append(cells, figure(t.value(r.Before)))
		}
		p.Rows = append(p.Rows, row{Cells: cells})
	}
	return p
}

func (r *Report) serviceTotals() part {
	marked := func(value func(*Figures) string) func(*Figures) string {
		return func(f *Figures) string {
			if text := value(f); !f.Complete && text != "-" {
				return text + "?"
			}
			return value(f)
		}
	}
	p := r.totalsTable("Outages and dips", []total{
		{"Incidents", marked(func(f *Figures) string { return whole(f.Incidents) })},
		{"Outages", marked(func(f *Figures) string { return whole(f.Outages) })},
		{"Their time at zero", marked(func(f *Figures) string { return span(f.SecondsAtZero) })},
		{"Their time short", marked(func(f *Figures) string { return span(f.SecondsShort) })},
		{"Outages after a preemption", marked(func(f *Figures) string { return whole(f.SpotOutages) })},
		{"Dips that were no outage", marked(func(f *Figures) string { return whole(f.OtherDips) })},
		{"Their time at zero", marked(func(f *Figures) string { return span(f.OtherSecondsAtZero) })},
		{"Recovery, median", marked(func(f *Figures) string { return timed(f.Recovery.Median) })},
		{"Recovery, p95", marked(func(f *Figures) string { return timed(f.Recovery.P95) })},
		{"Recovery, worst", marked(func(f *Figures) string { return timed(f.Recovery.Worst) })},
	})
	if !r.Totals.Complete || r.Before != nil && !r.Before.Complete {
		p.Notes = append(p.Notes, prose.Words("A figure with ? rests on counts that may be wrong."))
	}
	if r.Totals.Recovery.Count == 0 && r.Totals.Outages+r.Totals.OtherDips > 0 {
		p.Notes = append(p.Notes, prose.Words("No recovery was timed."))
	}
	if r.Before == nil {
		p.Notes = append(p.Notes, prose.Words(r.whyNoBefore()))
	}
	return p
}

func (r *Report) whyNoBefore() string {
	if r.Source == Exported {
		return "To compare with the window before, give --since, and logs that cover both."
	}
	return "There is no window before to compare with: most of it was not watched, or is no longer stored."
}

func (r *Report) nodeTotals() part {
	hours := func(value func(*Figures) float64) func(*Figures) string {
		return func(f *Figures) string { return maybe(f.NodeHoursComplete, amount(value(f))) }
	}
	totals := []total{
		{"Spot Node-hours", hours(func(f *Figures) float64 { return f.SpotNodeHours })},
		{"Standard Node-hours", hours(func(f *Figures) float64 { return f.StandardNodeHours })},
	}
	if r.Totals.OtherNodeHours > 0 || r.Before != nil && r.Before.OtherNodeHours > 0 {
		totals = append(totals, total{"Node-hours of unknown kind", hours(func(f *Figures) float64 { return f.OtherNodeHours })})
	}
	if len(r.options.Prices.MachineTypes) > 0 {
		totals = append(totals, total{"Saved by Spot", r.savedWords})
	}
	p := r.totalsTable("Nodes", append(totals,
		total{"New Nodes that got a ready Pod", func(f *Figures) string { return whole(f.NodeStart.Count) }},
		total{"Time to that Pod, median", func(f *Figures) string { return timed(f.NodeStart.Median) }},
		total{"Time to that Pod, p95", func(f *Figures) string { return timed(f.NodeStart.P95) }},
		total{"New Nodes not timed", func(f *Figures) string { return whole(f.UntimedNodes) }},
	))
	switch {
	case r.Totals.SpotNodeHours == 0:
	case len(r.options.Prices.MachineTypes) == 0:
		p.Notes = []prose.Phrase{prose.Words("To see what Spot saved, add prices to the settings.")}
	case r.Totals.UnpricedSpotNodeHours > 0:
		note := say("%s Spot Node-hours have no price in the settings: ", amount(r.Totals.UnpricedSpotNodeHours))
		p.Notes = []prose.Phrase{note.Names(r.unpricedTypes(), 0).Words(".")}
	}
	return p
}

func (r *Report) unpricedTypes() []string {
	types := map[string]bool{}
	for group := range r.current.hours {
		if _, priced := r.options.Prices.of(group); group.Capacity == fleet.Spot && !priced {
			types[cmp.Or(group.MachineType, "(not known)")] = true
		}
	}
	return slices.Sorted(maps.Keys(types))
}
