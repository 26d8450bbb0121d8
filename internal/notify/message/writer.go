package message

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// writer words what all messages have in common, in one language, markup and layout.
type writer struct {
	markup
	layout
	say      *phrasebook
	renderer Renderer
}

// clip shortens a name in the middle, since generated names differ at the end.
func (w writer) clip(name string) string {
	runes := []rune(name)
	if len(runes) <= w.nameLength {
		return name
	}
	return string(runes[:w.nameLength/2]) + "…" + string(runes[len(runes)-w.nameLength/2+1:])
}

func (w writer) name(name string) string { return w.code(w.clip(name)) }

// bareName is for a first line, which notifications show without its marks.
func (w writer) bareName(name string) string { return w.text(w.clip(name)) }

// firstOf names the first of some services, and counts the others.
func (w writer) firstOf(styledName string, total int) string {
	if total <= 1 {
		return styledName
	}
	return styledName + " " + fmt.Sprintf(w.say.and, w.say.moreServices(total-1))
}

// andMore counts what a list left out, if anything.
func (w writer) andMore(count func(int) string, left int) string {
	if left <= 0 {
		return ""
	}
	return fmt.Sprintf(w.say.and, count(left))
}

// reference shows another message's short ID, as a link if it has been posted.
func (w writer) reference(shortID, address string) string {
	if address == "" {
		return w.code(shortID)
	}
	return w.link(address, w.text(shortID))
}

// timeStyle shows instants without their date only if all are on the day of one that is shown with it.
func (w writer) timeStyle(dated time.Time, instants ...time.Time) func(time.Time) string {
	if slices.ContainsFunc(instants, func(t time.Time) bool { return !w.sameDay(dated, t) }) {
		return w.dateTime
	}
	return w.clock
}

func (w writer) timeRange(from, to time.Time) string {
	if from.Unix() == to.Unix() {
		return w.dateTime(from)
	}
	return w.dateTime(from) + " – " + w.timeStyle(from, to)(to)
}

// counting picks the words for what was counted: ready Pods or, without readiness, placed ones.
func (w writer) counting(boundOnly bool) *countPhrases {
	if boundOnly {
		return &w.say.placed
	}
	return &w.say.ready
}

// fall says how low a service went.
func (w writer) fall(counting *countPhrases, before, fewest, wanted int) string {
	switch {
	case fewest >= before:
		return fmt.Sprintf(counting.stayedAt, fewest, wanted)
	case before != wanted:
		return fmt.Sprintf(counting.fellFrom, before, fewest, wanted)
	}
	return fmt.Sprintf(counting.fellTo, fewest, wanted)
}

func (w writer) obstacles(obstacles []fact.Obstacle, causes []fact.SchedulingCause) string {
	parts := make([]string, len(obstacles))
	for i, obstacle := range obstacles {
		parts[i] = w.text(wordsFor(w.say.obstacles, obstacle))
		if obstacle == fact.Unschedulable && len(causes) > 0 {
			parts[i] += fmt.Sprintf(w.say.schedulerReported, w.text(listWords(w.say.schedulingCauses, causes)))
		}
	}
	return strings.Join(parts, "; ")
}

// doubtLines says, for each doubt, whose counts it touches.
func (w writer) doubtLines(services map[projection.CoverageGap][]string) (lines []string) {
	doubts := slices.Sorted(maps.Keys(services))
	if len(doubts) > maxDoubts {
		// Those that do not fit share a line that gives no reason.
		var rest []string
		extra := len(doubts) - maxDoubts + 1
		for _, doubt := range doubts[:extra] {
			rest = append(rest, services[doubt]...)
		}
		services[""], doubts = rest, append([]projection.CoverageGap{""}, doubts[extra:]...)
	}
	for _, doubt := range doubts {
		names := services[doubt]
		who := w.firstOf(w.name(names[0]), len(names))
		lines = append(lines, fmt.Sprintf(w.say.incompleteBecause, who, w.text(wordsFor(w.say.doubts, doubt))))
	}
	return lines
}

// maxDoubts bounds the lines that say why counts are incomplete.
const maxDoubts = 6

// sharedNodeLine is empty unless the outage was one of too few Pods. Sharing a Node slows no replacement.
func (w writer) sharedNodeLine(service, node string, outage dip.Outage) string {
	if node == "" || outage != dip.Down && outage != dip.Degraded {
		return ""
	}
	return fmt.Sprintf(w.say.sharedNode, w.name(service), w.name(node))
}

func (w writer) adviceLine(rule advice.Name, who string) string {
	return "💡 " + who + " · " + w.code(string(rule)) + ": " + w.text(w.say.fix(rule))
}

// note marks a line that adds to the first.
func note(text string) string { return marked("↳", text) }

func bullet(text string) string { return marked("•", text) }

func marked(mark, text string) string {
	if text == "" {
		return ""
	}
	return mark + " " + text
}
