package message

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// ReportRows bounds a report's services, and its changes.
const ReportRows = 3

// Report is what the scheduled message tells of a window.
type Report struct {
	From, To time.Time
	Clusters []fact.Cluster
	Totals   ReportTotals
	// Before is nil if the window before was not watched.
	Before *ReportTotals
	// Services are those that had an outage. They and Changes are ranked.
	Services []ReportService
	Changes  []ReportChange

	ForcedLosses, VoluntaryLosses int
	Hotspots                      []ReportHotspot
	// DrainsUnseen is set if a cluster's source may be unable to show a voluntary loss.
	DrainsUnseen bool
	// Saving is nil without prices.
	Saving *ReportSaving

	// Command prints the whole report, once ClusterFlag is added. That is empty if the report covers every cluster.
	Command, ClusterFlag string
}

// ReportTotals add up a window's outages.
type ReportTotals struct {
	Outages, Services int
	AtZero            time.Duration
	Certainty         Certainty
}

// Certainty says how far some figures can be trusted.
type Certainty int

// The degrees of certainty.
const (
	Exact   Certainty = iota
	AtLeast           // more may have gone unseen
	Maybe             // a Pod that was not known may have been serving, so they may also be too high
)

// ReportService adds up some outages of one service.
type ReportService struct {
	Cluster fact.Cluster
	// Name is NAMESPACE/NAME.
	Name      string
	Outages   int
	AtZero    time.Duration
	Certainty Certainty
}

// ReportChange is one thing to do, with the service that shows best why.
type ReportChange struct {
	// Kind is as in the report's JSON, and Title its English words.
	Kind, Title string
	Evidence    ReportService
	// OfOutages counts all that service's outages.
	OfOutages int
}

// ReportSaving is what the Spot Nodes would have cost more at standard prices.
type ReportSaving struct {
	Amount   float64
	Currency string
	// Certainty is AtLeast if some hours are unknown, or have no price.
	Certainty Certainty
}

// ReportHotspot is a zone, pool or machine type whose Spot Nodes were lost clearly more often than the others.
type ReportHotspot struct {
	// By is as in the report's JSON.
	By, Name               string
	Per1000, OthersPer1000 float64
}

// Report words the scheduled summary. It mentions nobody.
func (r Renderer) Report(report Report) outbox.Draft {
	return outbox.Draft{Post: r.fit(func(w writer) outbox.Content { return reportWriter{w, report}.content() })}
}

type reportWriter struct {
	writer
	Report
}

func (w reportWriter) content() outbox.Content {
	headline := w.subject() + ": " + w.verdict(w.Totals)
	window := w.timeRange(w.From, w.To)
	c := content{Text: headline, Minimal: join("\n", headline, window, w.doubt(), w.command())}
	c.add(false, "\n", w.icon()+" "+w.bold(headline), window, w.comparison())
	c.add(false, "\n", w.list(w.say.report.servicesTitle, w.serviceLines())...)
	c.add(false, "\n", w.list(w.say.report.changesTitle, w.changeLines())...)
	c.add(false, "\n", join(" · ", w.losses(), w.saving()), w.hotspot(), marked("❔", w.doubt()))
	c.add(true, "\n", w.command())
	return outbox.Content(c)
}

func (w reportWriter) icon() string {
	switch {
	case w.Totals.Outages > 0:
		return "🟠"
	case w.Totals.Certainty != Exact:
		return "❔"
	}
	return "🟢"
}

func (w reportWriter) subject() string {
	switch len(w.Clusters) {
	case 0:
		return w.say.report.title
	case 1:
		return fmt.Sprintf(w.say.report.titleFor, w.bareName(w.Clusters[0].Name))
	}
	return fmt.Sprintf(w.say.report.titleFor, w.say.report.clusters(len(w.Clusters)))
}

func (w reportWriter) verdict(t ReportTotals) string {
	say := w.say.report
	switch {
	case t.Outages == 0 && t.Certainty == Exact:
		return say.noOutages
	case t.Outages == 0:
		return say.noneSeen
	}
	outages := fmt.Sprintf(say.outagesIn, w.hedge(say.outages(t.Outages), t.Certainty), say.services(t.Services))
	return join(", ", outages, w.atZero(t.AtZero, t.Certainty))
}

func (w reportWriter) comparison() string {
	if w.Before == nil {
		return w.say.report.nothingBefore
	}
	return fmt.Sprintf(w.say.report.before, w.verdict(*w.Before))
}

func (w reportWriter) hedge(count string, certainty Certainty) string {
	switch certainty {
	case AtLeast:
		return fmt.Sprintf(w.say.report.atLeast, count)
	case Maybe:
		return fmt.Sprintf(w.say.report.maybe, count)
	default:
		return count
	}
}

func (w reportWriter) atZero(length time.Duration, certainty Certainty) string {
	if length < time.Second {
		return ""
	}
	return fmt.Sprintf(w.say.report.atZero, w.hedge(w.say.span(length), certainty))
}

func (w reportWriter) list(title string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{w.bold(title)}, lines...)
}

func (w reportWriter) serviceLines() (lines []string) {
	for _, s := range w.Services[:min(len(w.Services), ReportRows)] {
		outages := fmt.Sprintf(w.say.report.had, w.hedge(w.say.report.outages(s.Outages), s.Certainty))
		lines = append(lines, bullet(w.serviceName(s)+": "+join(", ", outages, w.atZero(s.AtZero, s.Certainty))))
	}
	return lines
}

func (w reportWriter) changeLines() (lines []string) {
	say := w.say.report
	for _, change := range w.Changes[:min(len(w.Changes), ReportRows)] {
		s := change.Evidence
		share := fmt.Sprintf(say.share, s.Outages, say.outages(change.OfOutages))
		switch {
		case s.Certainty != Exact: // It may have had others, so no share is known.
			share = fmt.Sprintf(say.had, w.hedge(say.outages(s.Outages), s.Certainty))
		case change.OfOutages == 1:
			share = say.onlyOutage
		}
		evidence := w.serviceName(s) + ": " + join(", ", share, w.atZero(s.AtZero, s.Certainty))
		lines = append(lines, bullet(w.text(say.change(change))+" · "+evidence))
	}
	return lines
}

func (w reportWriter) serviceName(s ReportService) string {
	if len(w.Clusters) <= 1 {
		return w.name(s.Name)
	}
	return w.name(s.Name) + " (" + w.name(s.Cluster.Name) + ")"
}

func (w reportWriter) losses() string {
	say := w.say.report
	count := func(n int, complete bool, counted, noneSeen string) string {
		number := grouped(float64(n), 0)
		switch {
		case complete:
			return fmt.Sprintf(counted, number)
		case n == 0:
			return noneSeen
		}
		return fmt.Sprintf(counted, w.hedge(number, AtLeast))
	}
	forced := count(w.ForcedLosses, w.Totals.Certainty == Exact, say.forced, say.noForcedSeen)
	voluntary := count(w.VoluntaryLosses, w.Totals.Certainty == Exact && !w.DrainsUnseen, say.voluntary, say.noVoluntarySeen)
	return fmt.Sprintf(say.nodesLost, forced, voluntary)
}

func (w reportWriter) hotspot() string {
	if len(w.Hotspots) == 0 {
		return ""
	}
	hot, say := w.Hotspots[0], w.say.report
	return fmt.Sprintf(say.hotspot, say.dimensions[hot.By], w.name(hot.Name), grouped(hot.Per1000, 1), grouped(hot.OthersPer1000, 1))
}

func (w reportWriter) saving() string {
	if w.Saving == nil {
		return ""
	}
	decimals := 2
	if w.Saving.Amount >= 100 {
		decimals = 0
	}
	amount := join(" ", grouped(w.Saving.Amount, decimals), w.bareName(w.Saving.Currency))
	return fmt.Sprintf(w.say.report.saved, w.hedge(amount, w.Saving.Certainty))
}

func (w reportWriter) doubt() string {
	if w.Totals.Certainty == Exact {
		return ""
	}
	return w.say.report.mayBeShort
}

// command is never clipped, since it must run as it stands.
func (w reportWriter) command() string {
	if len(w.ClusterFlag) > 4*w.nameLength {
		return fmt.Sprintf(w.say.report.ofAllClusters, w.code(w.Command))
	}
	return fmt.Sprintf(w.say.report.whole, w.code(join(" ", w.Command, w.ClusterFlag)))
}

// grouped puts commas between the thousands, as both languages do.
func grouped(number float64, decimals int) string {
	whole, fraction, _ := strings.Cut(fmt.Sprintf("%.*f", decimals, number), ".")
	for at := len(whole) - 3; at > 0 && whole[at-1] != '-'; at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	return join(".", whole, fraction)
}
