package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/text/prose"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// field is one line of the summary.
type field struct {
	Label string
	Value prose.Phrase
}

func (i storedIncident) summary(events []Event) []field {
	fields := []field{{"ID", prose.Name(i.ID)}, {"When", prose.Words(i.when())}}
	if i.MergedInto != "" {
		fields = append(fields, field{"Merged into", prose.Name(projection.ShortID(i.MergedInto))})
	}
	if len(i.Related) > 0 {
		fields = append(fields, field{"Took over from", prose.Phrase{}.Names(shortIDs(i.Related), 0)})
	}
	if len(i.Outages) > 0 {
		fields = append(fields,
			field{"Impact", prose.Words(i.impact(events))},
			field{"Cause", prose.Words(i.causes())},
			field{"Episodes", prose.Phrase{}.Names(shortIDs(i.Episodes), 0)})
	}
	for _, d := range i.deliveries() {
		fields = append(fields, field{"Delivery", describeDelivery(d)})
	}
	fields = append(fields, i.onCall.fields(i.zone)...)
	return append(fields, field{"Notifications", prose.Words(i.notificationCount())})
}

func (i storedIncident) when() string {
	start := i.local(i.Start)
	named := timetext.Format(start, i.zone)
	switch {
	case i.Withdrawn(), i.End.IsZero() && i.asOf.IsZero():
		return named + ", " + i.state()
	case i.End.IsZero():
		return fmt.Sprintf("%s, %s as of %s", named, i.state(), clockAfter(start, i.asOf))
	case zoneName(start) != zoneName(i.local(i.End)):
		return fmt.Sprintf("%s to %s, %s", named, clockAfter(start, i.End), i.state())
	}
	return fmt.Sprintf("%s to %s %s, %s", dateTime(start), clockAfter(start, i.End), zoneName(start), i.state())
}

func (i storedIncident) impact(events []Event) string {
	var hits, omitted, nodes int
	incomplete := i.unstoredServices() > 0
	for _, d := range i.Outages {
		hits += len(d.Hits) + d.HitsOmitted
		omitted += d.HitsOmitted
		incomplete = incomplete || !d.Complete
	}
	for _, e := range events {
		if e.Kind == NodeLost {
			nodes++
		}
	}
	return fmt.Sprintf("%s, at worst %s; %s on Pods, from %s", plural(i.serviceCount(), "service"), i.Outage,
		atLeast(incomplete)+plural(hits, "hit"), atLeast(incomplete || omitted > 0)+plural(nodes, "lost Node"))
}

func (i storedIncident) causes() string {
	var causes []string
	for _, d := range i.Outages {
		for _, cause := range d.Causes {
			causes = appendOnce(causes, message.CauseWords(cause))
		}
	}
	return cmp.Or(strings.Join(causes, ", "), "not known")
}

func describeDelivery(d Delivery) prose.Phrase {
	p := prose.Words(string(d.State))
	if channel := cmp.Or(d.Channel, d.Route); channel != "" {
		p = p.Words(", channel ").Name(channel)
	}
	if d.LastError != "" {
		p = p.Words("; last error: ").Name(d.LastError)
	}
	return p
}

// caveats say all that keeps the story from being whole, also for the services that are not told in detail.
func (i storedIncident) caveats() (caveats []prose.Phrase) {
	if i.feedBehind {
		caveats = append(caveats, prose.Words("The feed is behind: this is how things stood at "+timetext.Format(i.asOf, i.zone)+"."))
	}
	doubted := map[projection.CoverageGap][]string{}
	var boundOnly []string
	var hits, replacements int
	for _, d := range i.Outages {
		if !d.Complete {
			doubted[d.Doubt] = appendOnce(doubted[d.Doubt], d.QualifiedName())
		}
		if d.BoundOnly {
			boundOnly = appendOnce(boundOnly, d.QualifiedName())
		}
		hits += d.HitsOmitted
		replacements += d.ReplacementsOmitted
	}
	for _, doubt := range slices.Sorted(maps.Keys(doubted)) {
		caveats = append(caveats, prose.Words("Counts are incomplete for ").Names(doubted[doubt], 0).Words(": "+message.DoubtWords(doubt)+"."))
	}
	if len(boundOnly) > 0 {
		caveats = append(caveats, prose.Words("The feed has no readiness, so Pods placed on Nodes were counted for ").Names(boundOnly, 0).Words("."))
	}
	if hits+replacements > 0 {
		caveats = append(caveats, prose.Words(fmt.Sprintf("The timeline lacks %s and %s, which were counted but not stored.",
			plural(hits, "hit"), plural(replacements, "replacement"))))
	}
	if n := i.unstoredServices(); n > 0 {
		caveats = append(caveats, prose.Words("The outages of "+plural(n, "service")+" have expired, or are being moved to another incident."))
	}
	if i.mayLackNotifications() {
		caveats = append(caveats, prose.Words("Only the first and the latest notifications of a channel are stored."))
	}
	return caveats
}

// unstoredServices counts those that the incident names, but of which no outage was found.
func (i storedIncident) unstoredServices() int {
	return max(i.serviceCount()-len(worstFirst(i.Outages)), 0)
}

// adviceFor says what to change, once for each rule. Incomplete counts are no ground for it.
func adviceFor(outages []dip.Dip) (lines []prose.Phrase) {
	concerned := map[advice.Name][]string{}
	for _, d := range slices.Concat(worstFirst(outages)...) {
		if !d.Complete {
			continue
		}
		for _, rule := range d.Advice {
			concerned[rule] = appendOnce(concerned[rule], d.QualifiedName())
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(concerned)) {
		lines = append(lines, prose.Name(string(rule)).Words(" (").Names(concerned[rule], 0).Words("): "+rule.Fix()))
	}
	return lines
}

func shortIDs(ids []string) (short []string) {
	for _, id := range ids {
		short = append(short, projection.ShortID(id))
	}
	return short
}

func appendOnce(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
