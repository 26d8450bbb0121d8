package report

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/text/prose"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

var safeInShell = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

var inFull = map[Source]string{Stored: "In full: ", Exported: "In full, with the same files, --snapshot and --cluster: "}

func outageAnchor(place int) string { return fmt.Sprint("outage-", place+1) }

func (r *Report) outagesSection() section {
	s := section{Anchor: "outages", Title: "Top outages"}
	for place, o := range r.top {
		p := part{Anchor: outageAnchor(place), Look: card, Dip: &o.plot}
		p.Title = r.linkedName(r.current.services[o.service]).Then(say(": %s, from %s", o.Outage.Outage, r.instant(o.From)))
		p.Lines = []prose.Phrase{prose.Words(r.courseWords(o)), prose.Words(causeWords(o)), prose.Words("Time short: " + phaseWords(o.Phases) + ".")}
		if line := (message.Renderer{}).SignalsLine(r.signalsOf(o.dipID)); line != "" {
			p.Lines = append(p.Lines, prose.Words(capital(line)+"."))
		}
		if command := r.commandFor(o); command != "" {
			p.Notes = []prose.Phrase{prose.Words(inFull[r.Source]).Name(command)}
		}
		s.Parts = append(s.Parts, p)
	}
	return s
}

func (r *Report) courseWords(o topOutage) string {
	counted := "ready"
	if o.plot.BoundOnly {
		counted = "placed"
	}
	text := fmt.Sprintf("Fell to %d of %d %s: %s", o.Fewest, o.Wanted, counted, timeLost(o.SecondsAtZero, o.SecondsShort))
	if o.SecondsAtZero > 0 && o.SecondsShort > o.SecondsAtZero {
		text += ", " + span(o.SecondsShort) + " short"
	}
	if o.From.Before(r.From) || o.To.After(r.To) || o.To.IsZero() && r.current.cut {
		text += ", within this window"
	}
	switch {
	case o.To.IsZero():
		text += ". It was not seen to come back"
	case o.removed:
		text += ". Its owner then wanted no Pod"
	}
	if !o.Complete {
		text += ". The counts may be wrong"
	}
	return text + "."
}

func causeWords(o topOutage) string {
	text := "Hit by " + joined(o.Causes) + "."
	if len(o.Stuck) > 0 {
		text += " Held up by " + joined(o.Stuck) + "."
	}
	return text
}

func joined[S ~string](values []S) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return strings.Join(texts, ", ")
}

// commandFor is empty if no command tells the outage. Files are in no store, so they get one that reads files.
func (r *Report) commandFor(o topOutage) string {
	switch {
	case r.Source == Stored && o.Incident != "":
		return "nodefall incidents " + projection.ShortID(o.Incident)
	case r.Source == Exported && safeInShell.MatchString(o.Namespace+o.Service):
		at := timetext.FormatRFC3339(o.From.Add(time.Second), r.zone()) // Cut to the second, the start itself would be before the hit.
		return fmt.Sprintf("nodefall why %s/%s --at %s FILE...", o.Namespace, o.Service, at)
	}
	return ""
}
