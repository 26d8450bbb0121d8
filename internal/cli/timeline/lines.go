package timeline

import (
	"cmp"
	"fmt"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/text/prose"
)

// tone says how a line stands out. The HTML page has a class for each.
type tone string

const (
	ordinary  tone = ""
	bad       tone = "bad"
	good      tone = "good"
	uncertain tone = "uncertain"
	notice    tone = "notice"
)

const incompleteMark = " (counts incomplete)"

var outageWords = map[dip.Outage]string{dip.Down: "down", dip.Degraded: "degraded", dip.Slow: "slow to recover"}

var reasonWords = map[alarm.Reason]string{
	alarm.Affected: "outage", alarm.FellAgain: "out again", alarm.GotWorse: "got worse",
	alarm.Reminder: "reminder", alarm.AllClear: "all clear", alarm.FalseAlarm: "false alarm",
	alarm.Rescheduled: "replacements scheduled",
}

// line is one line of a timeline. Date is set on the first of each day, and when the clocks have changed.
type line struct {
	Date, Clock, Zone string
	What              prose.Phrase
	Tone              tone
}

func linesOf(events []Event) (lines []line) {
	var lastDate, lastZone string
	for _, g := range groupEvents(events) {
		first, last := g[0].At, g[len(g)-1].At
		l := line{Clock: clock(first), Zone: zoneName(first), What: g.describe(), Tone: toneOf(g[0])}
		if dateTime(last) != dateTime(first) {
			l.What = l.What.Words(" (the last at " + clockAfter(first, last) + ")")
		}
		if date(first) != lastDate || l.Zone != lastZone {
			lastDate, lastZone = date(first), l.Zone
			l.Date = lastDate
		}
		lines = append(lines, l)
	}
	return lines
}

func toneOf(e Event) tone {
	switch e.Kind {
	case OutageBegan, OutageWorsened:
		return bad
	case Recovered:
		if e.Incomplete {
			return uncertain
		}
		return good
	case FeedGap, Rescheduled, Removed:
		return uncertain
	case Posted, Notified, Paged, Acknowledged, PageResolved:
		return notice
	default:
		return ordinary
	}
}

func (g group) describe() prose.Phrase {
	e := g[0]
	switch e.Kind {
	case NodeLost:
		lost := prose.Words(message.CauseWords(e.Cause) + ": " + plural(len(g), "Node") + " lost, ")
		return lost.Names(g.nodes(), 0).Words(", in episode ").Name(projection.ShortID(e.Episode))
	case FeedGap:
		return describeGap(e)
	case Posted:
		return prose.Words("Posted in ").Name(e.Channel)
	case Notified:
		return describeNotification(e)
	case Paged, Acknowledged, PageResolved:
		return g.describeOnCall()
	default:
		return prose.Name(e.Service).Then(g.describeService())
	}
}

// describeService gives what follows the name of the service.
func (g group) describeService() prose.Phrase {
	e := g[0]
	replacements := func(what string) prose.Phrase {
		return prose.Words(": "+plural(len(g), "replacement")+" "+what+": ").Names(g.pods(), 0)
	}
	switch e.Kind {
	case PodHit:
		return prose.Words(": "+plural(len(g), "Pod")+" hit: ").Names(g.pods(), 0).Then(g.place())
	case HitsOmitted:
		return prose.Words(": " + plural(e.Omitted, "more hit") + " from here on, counted but not stored")
	case ReplacementCreated:
		return replacements("created")
	case ReplacementsOmitted:
		return prose.Words(": " + plural(e.Omitted, "more replacement") + " from here on, counted but not stored")
	case ReplacementScheduled:
		return replacements("scheduled").Then(g.place())
	case ReplacementHeld:
		return replacements("held up by " + obstacleWords(e.dip, e.Obstacle))
	case ReplacementReady:
		return replacements("ready")
	case ReplacementGone:
		return replacements("gone")
	default:
		return prose.Words(describeChange(e))
	}
}

func (g group) place() prose.Phrase {
	nodes := g.nodes()
	if len(nodes) == 1 {
		return prose.Words(" on ").Name(nodes[0])
	}
	return prose.Words(" on " + plural(len(nodes), "Node"))
}

// describeChange words the start, the worsening or the end of an outage.
func describeChange(e Event) (text string) {
	outage := cmp.Or(outageWords[e.Outage], string(e.Outage))
	switch {
	case e.Kind == OutageBegan:
		text = " is " + outage
	case e.Kind == OutageWorsened:
		text = " got worse, and is " + outage
	case e.Kind == Removed:
		text = " was removed (no Pods wanted)"
	case e.Kind == Rescheduled && e.dip.Doubt == dip.MayHaveRestarted:
		text = " may have restarted in place (readiness unknown)"
	case e.Kind == Rescheduled:
		text = " has replacements scheduled, " + countWords(e.dip, e.dip.ReadyNow, e.dip.WantedNow) + " (readiness unknown)"
	default:
		text = " is back, " + countWords(e.dip, e.dip.ReadyNow, e.dip.WantedNow)
	}
	if e.Incomplete {
		return text + incompleteMark
	}
	return text
}

// counted is what a dip's Pods were counted as. A feed without readiness only shows where they were placed.
func counted(d *dip.Dip) string {
	if d.BoundOnly {
		return "placed"
	}
	return "ready"
}

func countWords(d *dip.Dip, count, wanted int) string {
	return fmt.Sprintf("%d of %d %s", count, wanted, counted(d))
}

func describeGap(e Event) prose.Phrase {
	if e.Until.IsZero() {
		return prose.Words("The feed has been silent since. What happened then is not known")
	}
	return prose.Words(fmt.Sprintf("The feed was silent until %s (%s). What happened then is not known", clockAfter(e.At, e.Until), span(e.Until.Sub(e.At))))
}

func describeNotification(e Event) prose.Phrase {
	n := e.Notification
	who := prose.Words("Notified ").Names(n.Groups, 0).Words(" in ").Name(e.Channel)
	if len(n.Groups) == 0 {
		who = prose.Words("Told ").Name(e.Channel).Words(", with no mention")
	}
	why := who.Words(": " + cmp.Or(reasonWords[n.Reason], string(n.Reason)))
	if len(n.Services) == 0 {
		return why
	}
	return why.Words(", ").Names(n.Services, n.ServicesOmitted)
}
