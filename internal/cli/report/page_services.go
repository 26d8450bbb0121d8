package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/text/prose"
)

// serviceTable is one of the tables of services. Each has rows of its own, so that none can crowd out another.
type serviceTable struct {
	title string
	holds func(*Service) bool
}

var serviceTables = []serviceTable{
	{"With outages", func(s *Service) bool { return s.Outages > 0 && !s.isLone() }},
	{"With outages, and a single replica", func(s *Service) bool { return s.Outages > 0 && s.isLone() }},
	{"With outages seen only in the window before", (*Service).isCured},
	{"Short of Pods, with no outage seen", func(s *Service) bool { return s.Outages == 0 && !s.isCured() }},
}

// anchorOf is empty for a service that no table shows.
func (r *Report) anchorOf(s *Service) string {
	for n, table := range serviceTables {
		if place := slices.Index(r.servicesWhere(table.holds), s); place >= 0 && place < maxRows {
			return fmt.Sprintf("service-%d-%d", n+1, place+1)
		}
	}
	return ""
}

func (r *Report) linkedName(s *Service) prose.Phrase {
	return prose.Name(r.Label(s.ServiceName)).LinkedTo(r.anchorOf(s))
}

func (r *Report) servicesSection() section {
	s := section{Anchor: "services", Title: "Services"}
	columns := []column{{"Service", words}, {"Outages", number}, {"At zero", number}, {"Short", number}, {"Where the time went", sentence}}
	for _, table := range serviceTables {
		services := r.servicesWhere(table.holds)
		p := part{Title: prose.Words(table.title), Columns: columns}
		if slices.ContainsFunc(services[:min(len(services), maxRows)], func(s *Service) bool { return !s.Complete || s.Before != nil && !s.Before.Complete }) {
			p.Notes = []prose.Phrase{prose.Words("A figure with ? rests on counts that may be wrong.")}
		}
		s.Parts = append(s.Parts, list(p, services, r.serviceRow))
	}
	return s
}

func (r *Report) serviceRow(s *Service) row {
	harm := func(value func(Harm) string) cell {
		marked := func(h Harm) string {
			if !h.Complete {
				return value(h) + "?"
			}
			return value(h)
		}
		c := figure(marked(s.Harm))
		if s.Before != nil {
			c.Aside = "was " + marked(*s.Before)
		}
		return c
	}
	name := prose.Name(r.Label(s.ServiceName))
	if top := slices.IndexFunc(r.top, func(o topOutage) bool { return o.service == s.id }); top >= 0 {
		name = name.LinkedTo(outageAnchor(top))
	}
	return row{Anchor: r.anchorOf(s), Cells: []cell{
		{Value: name, Alarm: s.StillOut},
		harm(func(h Harm) string { return whole(h.Outages) }),
		harm(func(h Harm) string { return span(h.SecondsAtZero) }),
		harm(func(h Harm) string { return span(h.SecondsShort) }),
		figure(serviceSentences(s)),
	}}
}

func serviceSentences(s *Service) string {
	if s.Dips == 0 {
		return "No dip was seen."
	}
	text := plural(s.Dips, "dip") + ": " + phaseWords(s.Phases) + "."
	if s.StillOut {
		text += " Not seen to come back."
	}
	if line := (message.Renderer{}).SignalsLine(s.Signals); line != "" && s.Dips > 1 {
		text += " In the worst, " + line + "."
	} else if line != "" {
		text += " " + capital(line) + "."
	}
	return text
}

// phaseWords leaves out the phases that took under a fiftieth of the time.
func phaseWords(p Phases) string {
	total := p.NoReplacement + p.WaitingForNode + p.Starting + p.BecomingReady + p.Unknown
	var parts []string
	for _, phase := range []struct {
		seconds int
		words   string
	}{
		{p.NoReplacement, "with no replacement on its way"}, {p.WaitingForNode, "waiting for a Node"},
		{p.Starting, "starting"}, {p.BecomingReady, "becoming ready"}, {p.Unknown, "not known"},
	} {
		if phase.seconds > total/50 {
			parts = append(parts, span(phase.seconds)+" "+phase.words)
		}
	}
	if len(parts) == 0 {
		return "no time measured"
	}
	return strings.Join(parts, ", ")
}
