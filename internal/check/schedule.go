package check

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nodefall/nodefall/internal/text/termtext"
)

// Schedule is when a NodePool's scheduled budgets apply. Karpenter reads them as UTC, and people write them as local time.
type Schedule struct {
	NodePool string `json:"nodePool"`
	// Zone names the local clock.
	Zone    string  `json:"timezone"`
	Budgets []Hours `json:"budgets"`
	// ClockChange is the date on which the local hours next move, if that is within a year.
	ClockChange string `json:"clockChange,omitempty"`
}

// Hours says in words when one budget is active, on each clock.
type Hours struct {
	Nodes string `json:"nodes"`
	UTC   string `json:"utc"`
	Local string `json:"local"`
}

func (r Report) writeSchedules(out *bytes.Buffer) {
	for _, s := range r.Schedules {
		fmt.Fprintln(out, termtext.Line(s.String()))
	}
	if len(r.Schedules) > 0 {
		out.WriteByte('\n')
	}
}

func (s Schedule) String() string {
	parts := make([]string, len(s.Budgets))
	for i, b := range s.Budgets {
		parts[i] = fmt.Sprintf("nodes %q covers %s in UTC", b.Nodes, b.UTC)
		if b.Local != b.UTC {
			parts[i] += fmt.Sprintf(", which is %s in %s", b.Local, s.Zone)
		} else {
			parts[i] += ", and the same in local time (" + s.Zone + ")"
		}
	}
	line := "Schedule of NodePool " + s.NodePool + ": " + strings.Join(parts, "; ") + "."
	if s.ClockChange != "" {
		line += " The local hours move when the clocks change on " + s.ClockChange + "."
	}
	return line
}
