package report

import (
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/text/prose"
)

func rateAnchor(section string, by Dimension) string { return section + "-" + string(by) }

// lossesSection tells of the losses of one kind. It is left out if neither window had any.
func (r *Report) lossesSection(anchor, kind string, t *Tally) section {
	s := section{Anchor: anchor, Title: kind + " losses"}
	if !slices.ContainsFunc(t.Rates, func(rate Rate) bool { return rate.By == ByCause }) {
		return s
	}
	summary := part{Lines: []prose.Phrase{r.lossWords(t)}, Notes: r.ratesNotes(t)}
	if t.Losses > 0 {
		summary.Losses = r.timeline(kind, t.minutes)
	}
	s.Parts = []part{summary}
	for _, by := range append([]Dimension{ByCause}, nodeDimensions...) {
		s.Parts = append(s.Parts, ratesTable(anchor, by, t.Rates))
	}
	s.Parts = append(s.Parts, r.clustersTable(t), r.otherWorkloadsTable(t))
	return s
}

func (r *Report) lossWords(t *Tally) prose.Phrase {
	if t.Losses == 0 {
		return prose.Words("None recorded in this window.")
	}
	text := capital(atLeast(r.Totals.LossesComplete, plural(t.Losses, "Node"))) + " lost in " + plural(t.Episodes, "episode") + ". "
	if !t.Complete && t.UserPods+t.SystemPods == 0 {
		return prose.Words(text + "Pods hit: unknown.")
	}
	return say("%sPods hit: %s user, %s system.", text, atLeast(t.Complete, whole(t.UserPods)), atLeast(t.Complete, whole(t.SystemPods)))
}

func (r *Report) ratesNotes(t *Tally) (notes []prose.Phrase) {
	switch {
	case !r.current.hasHours():
		return []prose.Phrase{prose.Words("The Node-hours of part of this window are no longer stored, so there are no rates.")}
	case !r.Totals.hasExactRates():
		notes = append(notes, prose.Words("Losses or Node-hours may be missing, so these rates may be wrong."))
	}
	if r.Before != nil && !r.Before.hasExactRates() {
		notes = append(notes, prose.Words("The figures of the window before may be wrong, as not all of it was seen."))
	}
	unwatched := 0
	for _, rate := range t.Rates {
		if rate.By == ByCause {
			unwatched += rate.Unwatched
		}
	}
	if unwatched > 0 {
		notes = append(notes, say("The rates leave out %s from a time or a cluster without a feed, for which there are no Node-hours.", plural(unwatched, "loss")))
	}
	return notes
}

func ratesTable(section string, by Dimension, all []Rate) part {
	title := dimensionTitles[by]
	p := part{
		Anchor: rateAnchor(section, by), Title: prose.Words("By " + strings.ToLower(title)), Look: narrow,
		Columns: []column{{title, words}, {"Lost", number}, {"Node-hours", number}, {"Per 1,000", number}},
	}
	rates := slices.DeleteFunc(slices.Clone(all), func(rate Rate) bool { return rate.By != by })
	shown := rates[:min(len(rates), maxRows)]
	if slices.ContainsFunc(shown, func(rate Rate) bool { return rate.isStarred() || rate.Before.isStarred() }) {
		p.Notes = []prose.Phrase{prose.Words("* Too few to compare.")}
	}
	if by == ByCause && slices.ContainsFunc(shown, func(rate Rate) bool { return rate.Name == "spot-preemption" }) {
		p.Notes = append(p.Notes, prose.Words("Preemptions are set against Spot Node-hours only."))
	}
	return list(p, rates, func(rate Rate) row {
		name := cell{Value: prose.Name(rate.Name)}
		if rate.Name == "" {
			name = figure("not known")
		}
		lost, hours, per1000 := figure(whole(rate.Losses)), figure(amount(rate.NodeHours)), figure(rateWords(rate.LossRate))
		if before := rate.Before; before != nil {
			lost.Aside, hours.Aside, per1000.Aside = "was "+whole(before.Losses), "was "+amount(before.NodeHours), "was "+rateWords(*before)
		}
		return row{Cells: []cell{name, lost, hours, per1000}}
	})
}

func (l *LossRate) isStarred() bool { return l != nil && l.Per1000 != nil && l.TooFew }

func rateWords(rate LossRate) string {
	switch {
	case rate.Per1000 == nil:
		return "-"
	case rate.TooFew:
		return amount(*rate.Per1000) + "*"
	}
	return amount(*rate.Per1000)
}

func (r *Report) clustersTable(t *Tally) part {
	if len(r.Clusters) < 2 {
		return part{}
	}
	p := part{Title: prose.Words("By cluster"), Look: narrow, Columns: []column{{"Cluster", words}, {"Lost", number}}}
	return list(p, t.ByCluster, func(c Count) row { return row{Cells: []cell{{Value: prose.Name(c.Name)}, figure(whole(c.Losses))}} })
}

// otherWorkloadsTable has what no dip shows, such as Jobs that lost their work.
func (r *Report) otherWorkloadsTable(t *Tally) part {
	p := part{Title: prose.Words("Workloads hit that are no service"), Columns: []column{{"Workload", words}, {"Kind", words}, {"Episodes", number}, {"Pods lost", number}}}
	if t.Unowned > 0 {
		p.Lines = []prose.Phrase{prose.Words("The workload of " + plural(t.Unowned, "user Pod") + " is not known.")}
	}
	others := slices.DeleteFunc(slices.Clone(t.Workloads), func(w *Workload) bool { return w.Kind.IsService() || w.hasVerdict })
	return list(p, others, func(w *Workload) row {
		name := prose.Name(r.Label(ServiceName{w.Cluster, w.Namespace, w.Name}))
		return row{Cells: []cell{{Value: name}, figure(string(w.Kind)), figure(whole(w.Episodes)), figure(atLeast(w.Complete, whole(w.Lost)))}}
	})
}
