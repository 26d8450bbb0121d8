package message

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/workload"
)

const (
	// calmWorkloads is how many workloads follow the first line of a harmless episode.
	calmWorkloads = 2
	maxMentions   = 10
)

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
	case row.Up == 0:
		text = say.noneBack
	case row.BoundOnly:
		text = fmt.Sprintf(say.placedNow, row.Up)
	default:
		text = fmt.Sprintf(say.readyNow, row.Up)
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

// alarming returns the severe rows that are sure enough to wake somebody for.
func (w writer) alarming() []workload.Row {
	return slices.DeleteFunc(slices.Clone(w.episode.Workloads), func(r workload.Row) bool { return !r.Severe() || !r.Complete })
}

// mentions names the first matching group of each alarming service's namespace.
func (w writer) mentions() string {
	var mentions []string
	for _, row := range w.alarming() {
		for _, m := range w.settings.Mentions {
			if episode.MatchNamespace(m.Namespaces, row.Namespace) < 0 {
				continue
			}
			if token := mention(m.Group); !slices.Contains(mentions, token) && len(mentions) < maxMentions {
				mentions = append(mentions, token)
			}
			break
		}
	}
	return strings.Join(mentions, " ")
}

func mention(group string) string {
	switch group[0] {
	case 'S':
		return "<!subteam^" + group + ">"
	case 'U', 'W':
		return "<@" + group + ">"
	}
	return "<!" + group + ">"
}

// reply words the thread reply that suits the episode now. Whether it is sent
// depends on what the channel has already been told.
func (w writer) reply() (Alarm, Content) {
	rows := w.alarming()
	alarm, icon, title := Recovered, "🟢", w.say.allClear
	if down := slices.DeleteFunc(slices.Clone(rows), func(r workload.Row) bool { return !r.Outstanding() }); len(down) > 0 {
		rows, alarm, icon, title = down, Raised, "🔴", w.say.alert
	}
	if len(rows) == 0 {
		if w.episode.Severe() {
			return NoAlarm, Content{} // The counts are in doubt, which is no all-clear.
		}
		return NoAlarm, notice("🟢", w.say.falseAlarm, "")
	}
	var others []string
	shown := min(len(rows), w.workloads+1)
	for _, row := range rows[1:shown] {
		others = append(others, "• "+w.sentence(row, w.code))
	}
	if left := len(rows) - shown; left > 0 {
		others = append(others, "• "+fmt.Sprintf(w.say.and, w.say.moreWorkloads(left)))
	}
	headline := title + " · " + w.text(w.clip(w.episode.Cluster)) + ": " + w.sentence(rows[0], w.text)
	return alarm, notice(icon, headline, w.mentions(), others...)
}

// notice is a message of a bold first line and a few more.
func notice(icon, headline, mentions string, lines ...string) Content {
	c := Content{Text: strings.TrimSpace(mentions + " " + headline)}
	c.Minimal = c.Text
	c.add(false, "\n", slices.Concat([]string{strings.TrimSpace(icon + " " + mrkdwn{}.bold(headline) + " " + mentions)}, lines)...)
	return c
}
