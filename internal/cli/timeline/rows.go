package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/text/prose"
)

var columns = []string{"Service", "Outage", "From", "Duration", "Lowest", "At zero", "Held up by"}

// row is one outage in the table of services. It has a cell for each of the columns.
type row struct {
	Cells []prose.Phrase

	dip *dip.Dip
}

func (i storedIncident) rowOf(d *dip.Dip) row {
	lowest := countWords(d, d.Fewest, d.Wanted)
	if !d.Complete {
		lowest += incompleteMark
	}
	return row{dip: d, Cells: []prose.Phrase{
		prose.Name(d.QualifiedName()), prose.Words(string(d.Outage)), prose.Words(clockAfter(i.local(i.Start), d.From)),
		prose.Words(duration(d, i.asOf)), prose.Words(lowest), prose.Words(timeAtZero(d)), prose.Words(heldUpBy(d)),
	}}
}

func hasGaps(d dip.Dip) bool { return len(d.Gaps) > 0 }

func isRescheduled(d dip.Dip) bool { return d.Rescheduled() }

func duration(d *dip.Dip, asOf time.Time) string {
	text := span(d.To.Sub(d.From))
	if d.Open() {
		text = span(asOf.Sub(d.From)) + " so far"
	}
	// A stall starts where the feed's time ends, so it adds nothing to the length.
	if slices.ContainsFunc(d.Gaps, func(gap dip.Gap) bool { return !gap.To.IsZero() }) {
		text += ", gaps included"
	}
	if d.End == dip.Removed {
		text += ", then removed"
	}
	if d.Rescheduled() {
		text += " until scheduled"
	}
	return text
}

func timeAtZero(d *dip.Dip) string {
	// The seconds are rounded up, which must not make them longer than the outage.
	length := span(min(time.Duration(d.SecondsAtZero)*time.Second, d.Span().To.Sub(d.From)))
	switch {
	case (!d.Complete || d.BoundOnly) && d.SecondsAtZero == 0:
		return "not known"
	case !d.Complete:
		return length + " seen"
	case d.BoundOnly:
		return "at least " + length
	case d.Open() && d.ReadyNow == 0:
		return length + " so far"
	case d.Fewest > 0:
		return "never"
	}
	return length
}

func heldUpBy(d *dip.Dip) string {
	var obstacles []string
	for _, obstacle := range d.Stuck {
		text := obstacleWords(d, obstacle)
		if obstacle == fact.Unschedulable && len(d.SchedulingCauses) > 0 {
			text += " (" + schedulingCauses(d) + ")"
		}
		if slices.Contains(d.StuckNow, obstacle) {
			text += " (still)"
		}
		obstacles = append(obstacles, text)
	}
	return cmp.Or(strings.Join(obstacles, "; "), "nothing seen")
}

// obstacleWords can follow "held up by", whether that is said of a service or of its replacements.
func obstacleWords(d *dip.Dip, obstacle fact.Obstacle) string {
	switch {
	case obstacle != fact.StaysNotReady:
		return message.ObstacleWords(obstacle)
	case d.BoundOnly:
		return "not starting"
	}
	return "not becoming ready"
}

func schedulingCauses(d *dip.Dip) string {
	var causes []string
	for _, cause := range d.SchedulingCauses {
		causes = append(causes, message.SchedulingCauseWords(cause))
	}
	return strings.Join(causes, ", ")
}
