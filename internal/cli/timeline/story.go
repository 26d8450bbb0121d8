package timeline

import (
	"fmt"
	"slices"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/text/prose"
)

// These bound what is told in detail, so that a storm can still be read. JSON has everything.
const (
	detailedServices = 10
	outagesOfService = 5
)

// Story is what `incidents` prints of one incident.
type Story struct {
	Records
	Timeline []Event `json:"timeline"`

	incident storedIncident
}

// wording is a story in words. Text, Markdown and HTML only lay it out.
type wording struct {
	Title    string
	Headline prose.Phrase
	Summary  []field
	Caveats  []prose.Phrase
	Rows     []row
	// LeftOut counts what has no row, and is not in the timeline either.
	LeftOut []string
	Advice  []prose.Phrase
	Lines   []line
}

func (s *Story) word() wording {
	i := s.incident
	p := wording{
		Title: "Incident " + i.ShortID, Headline: prose.Words(i.headline),
		Summary: i.summary(s.Timeline), Caveats: i.caveats(), Advice: adviceFor(i.Outages),
	}
	services := worstFirst(i.Outages)
	detailed := services[:min(len(services), detailedServices)]
	isTold := map[*dip.Dip]bool{}
	furtherOutages := 0
	for _, outages := range detailed {
		told := outages[:min(len(outages), outagesOfService)]
		furtherOutages += len(outages) - len(told)
		for _, d := range told {
			isTold[d] = true
			p.Rows = append(p.Rows, i.rowOf(d))
		}
	}
	p.Summary = append(p.Summary, i.signalFields(p.Rows)...)
	p.LeftOut = leftOut(services[len(detailed):], furtherOutages)
	p.Lines = linesOf(slices.DeleteFunc(i.localEvents(s.Timeline), func(e Event) bool { return e.dip != nil && !isTold[e.dip] }))
	return p
}

// worstFirst gives the outages of each service. Those that last come before those that are over.
func worstFirst(outages []dip.Dip) (services [][]*dip.Dip) {
	sorted := make([]*dip.Dip, len(outages))
	for n := range outages {
		sorted[n] = &outages[n]
	}
	slices.SortFunc(sorted, func(a, b *dip.Dip) int { return dip.CompareWorst(*a, *b) })
	index := map[string]int{}
	for _, d := range sorted {
		n, seen := index[d.ServiceKey()]
		if !seen {
			n = len(services)
			index[d.ServiceKey()] = n
			services = append(services, nil)
		}
		services[n] = append(services[n], d)
	}
	return services
}

func leftOut(services [][]*dip.Dip, furtherOutages int) (notes []string) {
	if len(services) > 0 {
		open := countOpen(services)
		notes = append(notes, fmt.Sprintf("Not told here or in the timeline: %s (%d going on, %d over). JSON has them all.",
			plural(len(services), "more service"), open, len(services)-open))
	}
	if furtherOutages > 0 {
		notes = append(notes, fmt.Sprintf("Not told here or in the timeline: %s of the services above. JSON has them all.",
			plural(furtherOutages, "more outage")))
	}
	return notes
}

func countOpen(services [][]*dip.Dip) (open int) {
	for _, outages := range services {
		if outages[0].Open() {
			open++
		}
	}
	return open
}
