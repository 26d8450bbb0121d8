package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/text/prose"
)

// namedServices is how many services a line of the verdict names.
const namedServices = 3

// opening is the verdict: the answer for a reader who reads nothing else.
type opening struct {
	Headline string
	Tone     tone
	Lines    []prose.Phrase
}

type tone string

const (
	bad    tone = "bad"
	good   tone = "good"
	unsure tone = "unsure"
)

func (r *Report) verdict() opening {
	v := opening{Headline: capital(outageWords(r.Totals)) + ".", Tone: unsure}
	switch {
	case r.Totals.Outages > 0:
		v.Tone = bad
	case r.Filter.isSet() && len(r.Services) == 0 && (r.Before == nil || r.Before.OtherDips == 0):
		v.Headline = "No service that matches is known to have been hit. Check the names."
	case r.Totals.Complete:
		v.Tone = good
	}
	lines := []prose.Phrase{r.doubtLine(), r.stillOutLine(), r.worstLine(), r.loneLine(), r.olderLine(), r.beforeLine(), r.lossesLine()}
	for place := range r.Hotspots {
		lines = append(lines, r.hotspotLine(place))
	}
	v.Lines = slices.DeleteFunc(append(lines, r.spotLine()), func(line prose.Phrase) bool { return len(line) == 0 })
	return v
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// outageWords says "seen", and not "at least", since a count that is short of Pods can also make an outage up.
func outageWords(f *Figures) string {
	switch {
	case f.Outages == 0 && f.Complete:
		return "no outage"
	case f.Outages == 0:
		return "no outage was seen"
	case f.Complete:
		return fmt.Sprintf("%s in %s, %s", plural(f.Outages, "outage"), plural(f.ServicesWithOutages, "service"), timeLost(f.SecondsAtZero, f.SecondsShort))
	}
	return fmt.Sprintf("%s seen in %s, %s", plural(f.Outages, "outage"), plural(f.ServicesWithOutages, "service"), timeLost(f.SecondsAtZero, f.SecondsShort))
}

func (r *Report) doubtLine() prose.Phrase {
	if r.Totals.Complete {
		return nil
	}
	line := prose.Words("Counts may be short, so outages may be missing")
	if unsure := r.Totals.UnsureOutages; unsure > 0 {
		line = line.Then(say(", and %s of these may have been milder", whole(unsure)))
	}
	return line.Words(`. To make them exact, see "`).Then(prose.Words(exactnessTitle).LinkedTo(exactAnchor)).Words(`".`)
}

func (r *Report) beforeLine() prose.Phrase {
	if r.Before == nil {
		return nil
	}
	line := prose.Words("The window before").LinkedTo(totalsAnchor)
	if r.Before.WatchedShare < 0.99 {
		line = line.Then(say(", of which %s was watched", share(r.Before.WatchedShare, 1)))
	}
	return line.Words(": " + outageWords(r.Before) + ".")
}

func (r *Report) servicesWhere(condition func(*Service) bool) []*Service {
	return slices.DeleteFunc(slices.Clone(r.Services), func(s *Service) bool { return !condition(s) })
}

// nameServices names the first few, each with what detail says of it.
func (r *Report) nameServices(services []*Service, limit int, detail func(*Service) string) (line prose.Phrase) {
	for i, s := range services[:min(len(services), limit)] {
		if i > 0 {
			line = line.Words(", ")
		}
		line = line.Then(r.linkedName(s)).Words(detail(s))
	}
	if len(services) > limit {
		line = line.Then(say(" and %s more", whole(len(services)-limit)))
	}
	return line
}

func harmWords(s *Service) string {
	return fmt.Sprintf(" (%s, %s)", plural(s.Outages, "outage"), timeLost(s.InOutages.SecondsAtZero, s.InOutages.SecondsShort))
}

func (r *Report) stillOutLine() prose.Phrase {
	out := r.servicesWhere(func(s *Service) bool { return s.StillOut })
	if len(out) == 0 {
		return nil
	}
	return prose.Words("Not seen to come back by the window's end: ").Then(r.nameServices(out, namedServices, func(*Service) string { return "" })).Words(".")
}

func (r *Report) worstLine() prose.Phrase {
	hurt := r.servicesWhere(func(s *Service) bool { return s.Outages > 0 && !s.isLone() })
	if len(hurt) == 0 {
		return nil
	}
	return prose.Words("Look first at ").Then(r.nameServices(hurt, namedServices, harmWords)).Words(".")
}

func (r *Report) loneLine() prose.Phrase {
	lone := r.servicesWhere(func(s *Service) bool { return s.Outages > 0 && s.isLone() })
	outages := 0
	for _, s := range lone {
		outages += s.Outages
	}
	switch len(lone) {
	case 0:
		return nil
	case 1:
		return prose.Words("With a single replica: ").Then(r.nameServices(lone, 1, harmWords)).Words(".")
	}
	line := say("%s with a single replica had %s of the outages. The worst is ", plural(len(lone), "service"), whole(outages))
	return line.Then(r.nameServices(lone[:1], 1, harmWords)).Words(".")
}

// olderLine keeps the zeros of episodes that have no dips from passing for a quiet time.
func (r *Report) olderLine() prose.Phrase {
	var names []string
	for id := range r.current.olderZeros {
		names = append(names, r.Label(ServiceName{id.Cluster, id.Namespace, id.Name}))
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return prose.Words("Left with no Pod in episodes that an earlier release stored, and not counted here: ").Names(names, 0).Words(".")
}

func (r *Report) lossesLine() prose.Phrase {
	count := func(kind, anchor string, losses func(*Figures) int) prose.Phrase {
		now := losses(r.Totals)
		if now == 0 {
			anchor = ""
		}
		words := prose.Words(whole(now) + " " + kind).LinkedTo(anchor)
		if r.Before != nil {
			words = words.Then(say(" (was %s)", atLeast(r.Before.LossesComplete, whole(losses(r.Before)))))
		}
		return words
	}
	line := prose.Words("Nodes lost: ")
	if !r.Totals.LossesComplete {
		line = prose.Words("Nodes lost, at least: ")
	}
	line = line.Then(count("forced", forcedAnchor, func(f *Figures) int { return f.ForcedLosses }))
	if r.Totals.VoluntaryLosses == 0 && len(r.DrainsUnseen) > 0 {
		return line.Words(". No drain was seen, but the source may not show them.")
	}
	return line.Words(", and ").Then(count("voluntary", voluntaryAnchor, func(f *Figures) int { return f.VoluntaryLosses })).Words(".")
}

var dimensionTitles = map[Dimension]string{ByCause: "Cause", ByZone: "Zone", ByPool: "Pool", ByMachineType: "Machine type"}

func (r *Report) hotspotLine(place int) prose.Phrase {
	hot := r.Hotspots[place]
	subject := dimensionTitles[hot.By]
	if place > 0 {
		subject = "Among the remaining Nodes, " + strings.ToLower(subject)
	}
	line := prose.Words(subject + " ").Then(prose.Name(hot.Name).LinkedTo(rateAnchor(forcedAnchor, hot.By)))
	line = line.Words(" lost Spot Nodes ")
	if hot.OthersPer1000 > 0 {
		line = line.Then(say("%s times as often as the others", amount(hot.Per1000/hot.OthersPer1000)))
	} else {
		line = line.Words("while the others lost none")
	}
	line = line.Then(say(": %s against %s for each 1,000 Spot Node-hours", amount(hot.Per1000), amount(hot.OthersPer1000)))
	if !r.Totals.NodeHoursComplete {
		line = line.Words(", going by Node-hours that may be wrong")
	}
	return line.Words(".")
}

func (r *Report) spotLine() prose.Phrase {
	f := r.Totals
	if f.SpotNodeHours == 0 {
		return nil
	}
	line := prose.Words("Spot").LinkedTo(totalsAnchor)
	line = line.Then(say(" ran %s Node-hours, %s of those seen", maybe(f.NodeHoursComplete, amount(f.SpotNodeHours)), share(f.SpotNodeHours, f.NodeHours())))
	if f.Saved != nil {
		line = line.Then(say(". It saved %s", r.savedWords(f)))
	}
	switch {
	case f.SpotOutages > 0 && f.SpotSecondsAtZero > 0:
		return line.Then(say(", and its preemptions brought %s, %s at zero.", plural(f.SpotOutages, "outage"), span(f.SpotSecondsAtZero)))
	case f.SpotOutages > 0:
		return line.Then(say(", and its preemptions brought %s.", plural(f.SpotOutages, "outage")))
	case f.Complete && !r.Filter.isSet():
		return line.Words(", and no outage is put down to a preemption.")
	}
	return line.Words(".")
}

func (r *Report) savedWords(f *Figures) string {
	if f.Saved == nil {
		return "-"
	}
	if !f.NodeHoursComplete {
		return maybe(false, r.money(*f.Saved))
	}
	return atLeast(f.PricesAllHours(), r.money(*f.Saved))
}
