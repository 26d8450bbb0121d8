package message

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// calmWorkloads is how many workloads follow the first line of a harmless episode.
const calmWorkloads = 2

// verdicts lists what is notable about the worst workload, then the next worst.
func (w writer) verdicts(calm bool) []string {
	if !w.leadsWithWorkload() {
		return nil
	}
	rows := slices.DeleteFunc(slices.Clone(w.episode.Workloads), func(r workload.Row) bool { return r.Class != workload.User })
	lines := w.notes(rows[0])
	// An overdue service can rank low by its share, and must still be seen.
	rest := rows[1:]
	slices.SortStableFunc(rest, func(a, b workload.Row) int { return falseLast(a.Severe()) - falseLast(b.Severe()) })
	shown := min(len(rest), w.workloads)
	if calm {
		shown = min(shown, calmWorkloads)
	}
	for _, row := range rest[:shown] {
		line := "• " + w.sentence(row, w.code)
		if row.Service != nil && row.Standard != nil {
			line += "; " + fmt.Sprintf(w.say.standardLeft, row.Standard.Fewest, row.Standard.Before)
		}
		lines = append(lines, line)
	}
	if left := len(rest) - shown; left > 0 {
		lines = append(lines, "• "+fmt.Sprintf(w.say.and, w.say.moreWorkloads(left)))
	}
	return lines
}

func falseLast(b bool) int {
	if b {
		return 0
	}
	return 1
}

func (w writer) notes(row workload.Row) []string {
	if row.Service == nil {
		return nil
	}
	var lines []string
	if row.SharedNode != "" {
		lines = append(lines, "↳ "+fmt.Sprintf(w.say.sharedNode, w.name(row.SharedNode)))
	}
	if row.Standard != nil {
		lines = append(lines, "↳ "+fmt.Sprintf(w.say.standardLeft, row.Standard.Fewest, row.Standard.Before))
	}
	return lines
}

// fixes names the rules that explain the worst workload. They are for the morning, so they come last.
func (w writer) fixes() (lines []string) {
	if w.leadsWithWorkload() && w.episode.Workloads[0].Emptied() && w.episode.Workloads[0].Complete {
		for _, name := range w.episode.Workloads[0].Rules {
			lines = append(lines, "💡 "+w.code(string(name))+": "+w.text(w.say.fix(name)))
		}
	}
	return lines
}

// sentence says what a workload lost and whether it is back.
func (w writer) sentence(row workload.Row, style func(string) string) string {
	say, name := w.say, style(w.clip(row.QualifiedName()))
	lostPods := w.atLeast(w.episode.Impact(), say.pods(row.Lost))
	if row.Kind == fact.BarePod && row.Lost == 1 {
		return fmt.Sprintf(say.lostBare, name)
	}
	if row.Service == nil {
		return fmt.Sprintf(say.lost, w.text(w.clip(string(row.Kind)))+" "+name, lostPods)
	}
	before := say.pods(row.Before)
	if !row.Complete {
		before = say.knownPods(row.Before)
	}
	var loss string
	switch lost := fmt.Sprintf(say.number, row.Lost); {
	case row.Before == 0 && row.Complete:
		loss = fmt.Sprintf(say.lostUnready, name, lostPods)
	case row.Before == 0:
		loss = fmt.Sprintf(say.lost, name, lostPods)
	case row.Lost > row.Before && row.ReplacementsHit:
		loss = fmt.Sprintf(say.lostMore, name, lostPods, before)
	case row.Lost > row.Before:
		loss = fmt.Sprintf(say.lostSomeUnready, name, lostPods, before)
	case row.Draining > 0:
		loss = fmt.Sprintf(say.losingOf, name, lost, before)
	default:
		loss = fmt.Sprintf(say.lostOf, name, lost, before)
	}
	return loss + ", " + w.recovery(row)
}

func (w writer) recovery(row workload.Row) string {
	say := w.say
	if row.State == workload.Ready {
		took := say.span(time.Duration(*row.RecoverySeconds) * time.Second)
		switch {
		case *row.RecoverySeconds == 0:
			return say.neverShort
		case row.Before > 0 && row.Fewest == 0 && row.Lost != row.Before:
			return fmt.Sprintf(say.emptiedBackIn, took)
		}
		return fmt.Sprintf(say.backIn, took)
	}
	var text string
	switch {
	case !row.Outstanding():
		return say.rescheduled
	case row.CountNow == 0:
		text = say.noneBack
	case row.BoundOnly:
		text = fmt.Sprintf(say.placedNow, row.CountNow)
	default:
		text = fmt.Sprintf(say.readyNow, row.CountNow)
	}
	if row.Draining > 0 {
		text += ", " + fmt.Sprintf(say.stillDraining, row.Draining)
	} else if row.State == workload.Rescheduled {
		text += say.scheduled
	}
	if row.Overdue {
		text += say.overdue
	}
	return text
}
