package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const percentileNote = "Percentiles are by nearest rank: the smallest measured time that at least that share of cases did not exceed."

// side is one kind of loss in a report.
type side struct {
	*Tally
	report *Report
	kind   string
}

func (r *Report) sides() []side {
	return []side{{&r.Forced, r, "Forced"}, {&r.Voluntary, r, "Voluntary"}}
}

func (r *Report) page() page {
	p := page{Title: "Node losses", Window: r.Window, Caveats: slices.Concat(r.Caveats, r.SnapshotLimits)}
	for _, spot := range r.BlindSpots {
		p.Caveats = append(p.Caveats, strings.Join(spot.Sentences(), " "))
	}
	for n, caveat := range p.Caveats {
		p.Caveats[n] = timetext.Rezone(caveat, r.zone)
	}
	if !r.To.IsZero() {
		p.Title += ", " + strings.TrimSuffix(r.instant(r.From), " "+r.zoneAt(r.To)) + " to " + r.instant(r.To)
	}
	clusters := make([]string, len(r.Clusters))
	for i, cluster := range r.Clusters {
		clusters[i] = r.clusterName(cluster)
	}
	p.Clusters = names(maxRows, clusters...)
	for _, s := range r.sides() {
		if p.Headlines = append(p.Headlines, s.headline()); s.Losses > 0 {
			parts := slices.DeleteFunc(s.parts(), func(p part) bool { return p.Lead == "" && len(p.Rows) == 0 })
			p.Sections = append(p.Sections, section{Kind: s.kind, Title: s.kind + " losses", Parts: parts})
		}
	}
	p.Sections = append(p.Sections, r.signalSections()...)
	p.Sections = append(p.Sections, r.record())
	return p
}

// clusterName is as short as it can be without standing for two clusters.
func (r *Report) clusterName(cluster fact.Cluster) string {
	if slices.ContainsFunc(r.Clusters, func(c fact.Cluster) bool { return c.Name == cluster.Name && c != cluster }) {
		return cluster.String()
	}
	return cluster.Name
}

func (s side) label(id Identity) string {
	if len(s.report.Clusters) > 1 {
		return s.report.clusterName(id.Cluster) + ":" + id.Namespace + "/" + id.Name
	}
	return id.Namespace + "/" + id.Name
}

func atZero(w *Workload) int  { return len(w.AtZero) }
func emptied(w *Workload) int { return w.emptied.Episodes }
func notBack(w *Workload) int { return len(w.NotBack) }

func (s side) parts() []part {
	parts := []part{
		s.emptied(), s.advice(), s.stillDown(), s.recovery(), s.hitMost(), s.sharedNodes(),
		s.breakdown("Cause", s.ByCause), s.breakdown("Zone", s.ByZone), s.breakdown("Pool", s.ByPool), s.breakdown("Machine type", s.ByMachineType),
	}
	if len(s.report.Clusters) > 1 {
		parts = append(parts, s.breakdown("Cluster", s.ByCluster))
	}
	return parts
}

func (s side) emptied() part {
	p := part{Title: "Went to zero", Columns: []column{{"Service", words}, {"Episodes", number}, {"Worst recovery", number}, {"Latest episode", words}, {"Explained by", words}}}
	services := s.having(emptied)
	slices.SortStableFunc(services, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(atZero(b), atZero(a)), cmp.Compare(b.emptied.slowest(), a.emptied.slowest()))
	})
	if slices.ContainsFunc(services, func(w *Workload) bool { return len(w.MaybeAtZero) > 0 }) {
		p.Notes = []string{`"Maybe": every Pod that nodefall knew of was down, but it may not have known them all.`}
	}
	return list(p, services, func(w *Workload) []cell {
		times := say("%d", len(w.AtZero))
		if len(w.AtZero) == 0 {
			times = say("maybe %d", len(w.MaybeAtZero))
		} else if len(w.MaybeAtZero) > 0 {
			times = say("%d, maybe %d", len(w.AtZero), emptied(w))
		}
		rules := make([]string, len(w.Rules))
		for i, rule := range w.Rules {
			rules[i] = string(rule)
		}
		return []cell{name(s.label(w.Identity)), times, worstRecovery(w.emptied), name(w.emptied.lastEpisode), names(len(rules), rules...)}
	})
}

func worstRecovery(w *Workload) cell {
	switch {
	case len(w.NotBack) > 0:
		return cell{Text: "not back", Alarm: true}
	case !w.Kind.IsService():
		return say("-")
	case w.WorstRecovery == nil:
		return say("unknown")
	case *w.WorstRecovery == 0:
		return say("never short")
	}
	return cell{Text: span(float64(*w.WorstRecovery))}
}

func (s side) advice() part {
	p := part{Title: "What to change", Columns: []column{{"Rule", words}, {"Services", words}, {"Fix", prose}}}
	return list(p, s.Rules, func(a Advice) []cell {
		services := make([]string, len(a.Services))
		for i, id := range a.Services {
			services[i] = s.label(id)
		}
		return []cell{name(string(a.Rule)), names(3, services...), {Text: a.Fix}}
	})
}

func (s side) stillDown() part {
	p := part{
		Title: "Not seen to come back", Columns: []column{{"Service", words}, {"Episodes", number}, {"Latest episode", words}},
		Notes: []string{"These were still short of ready Pods when the episode was last worked out. They may have recovered since."},
	}
	return list(p, s.having(notBack), func(w *Workload) []cell {
		return []cell{name(s.label(w.Identity)), say("%d", len(w.NotBack)), name(w.NotBack[len(w.NotBack)-1])}
	})
}

func (s Spread) words() string {
	return fmt.Sprintf("median %s, p95 %s, worst %s", span(*s.Median), span(*s.P95), span(*s.Worst))
}

func (s side) recovery() part {
	r, p := s.Recovery, part{Title: "Recovery time"}
	var apart []string
	for _, other := range []struct {
		cases int
		words string
	}{{r.NotBack, "not back"}, {r.NeverShort, "never short of ready Pods"}, {r.Unmeasured, "not measured"}} {
		if other.cases > 0 {
			apart = append(apart, fmt.Sprintf("%d %s", other.cases, other.words))
		}
	}
	if r.Count > 0 {
		p.Lead, p.Plot = "Over "+plural(r.Count, "case")+" of a service coming back: "+r.words()+".", histogram(r.cases)
	} else if len(apart) > 0 {
		p.Lead = "No recovery was timed."
	}
	if len(apart) > 0 {
		p.Lead += " Counted apart: " + strings.Join(apart, ", ") + "."
	}
	if r.Unsure > 0 {
		p.Notes = []string{fmt.Sprintf("Replica counts may be short in %d of the timed cases.", r.Unsure)}
	}
	return p
}

func (s side) hitMost() part {
	p := part{Title: "Hit most", Columns: []column{{"Workload", words}, {"Kind", words}, {"Episodes", number}, {"Pods lost", number}, {"Worst recovery", number}}}
	if s.Unowned > 0 {
		p.Lead = "The workload of " + plural(s.Unowned, "user Pod") + " is not known."
	}
	return list(p, s.Workloads, func(w *Workload) []cell {
		return []cell{name(s.label(w.Identity)), {Text: termtext.Line(string(w.Kind))}, say("%d", w.Episodes), {Text: atLeast(w.Complete, strconv.Itoa(w.Lost))}, worstRecovery(w)}
	})
}

func (s side) sharedNodes() part {
	p := part{Title: "Lost replicas that shared a Node", Columns: []column{{"Service", words}, {"Episodes", number}, {"Latest Node", words}}}
	return list(p, s.having(func(w *Workload) int { return len(w.SharedNodes) }), func(w *Workload) []cell {
		return []cell{name(s.label(w.Identity)), say("%d", len(w.SharedNodes)), name(w.SharedNodes[len(w.SharedNodes)-1])}
	})
}

func (s side) breakdown(by string, counts Counts) part {
	p := part{Title: "By " + strings.ToLower(by), Narrow: true, Columns: []column{{by, words}, {"Nodes lost", number}}}
	return list(p, counts, func(c Count) []cell {
		value := name(c.Name)
		if c.Name == "" {
			value = say("not known")
		}
		return []cell{value, say("%d", c.Losses).withBar(c.Losses, s.Losses)}
	})
}
