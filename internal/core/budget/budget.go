// Package budget evaluates a NodePool's disruption budgets as Karpenter does.
// It is pure: every instant is an argument, and schedules are always in UTC.
package budget

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Reason is a voluntary cause of disruption. Budgets apply to no other cause.
type Reason string

// The reasons that Karpenter knows.
const (
	Underutilized Reason = "Underutilized"
	Empty         Reason = "Empty"
	Drifted       Reason = "Drifted"
)

// Reasons returns every reason.
func Reasons() []Reason { return []Reason{Underutilized, Empty, Drifted} }

// Budget is one entry of a NodePool's spec.disruption.budgets.
type Budget struct {
	// Nodes is a count or a percentage. Empty means 10%.
	Nodes    string `json:"nodes,omitempty"`
	Schedule string `json:"schedule,omitempty"`
	Duration string `json:"duration,omitempty"`
	// Reasons is nil for every reason. An empty list matches none.
	Reasons []Reason `json:"reasons,omitzero"`
}

const (
	defaultNodes = "10%"
	maxBudgets   = 50
)

func (b Budget) covers(reason Reason) bool {
	return b.Reasons == nil || slices.Contains(b.Reasons, reason)
}

// Policy is the budgets of one NodePool, ready to evaluate.
type Policy struct {
	entries []entry
	faults  []Fault
}

type entry struct {
	Budget
	size     size
	schedule *cron.SpecSchedule // nil when always active
	duration time.Duration
}

// Fault is a budget that cannot be evaluated. One is enough to block its pool.
type Fault struct {
	Index int
	Field Field
	Err   error
}

// Field names a field of a budget.
type Field string

// The fields that can be at fault.
const (
	FieldNodes    Field = "nodes"
	FieldSchedule Field = "schedule"
	FieldDuration Field = "duration"
)

// Parse prepares a NodePool's budgets. A nil slice means that the field was
// omitted, which is one budget of 10%; an empty slice means no limit at all.
func Parse(budgets []Budget) Policy {
	if budgets == nil {
		budgets = []Budget{{}}
	}
	var p Policy
	for i, b := range budgets {
		e, field, err := parseEntry(b)
		if i == maxBudgets {
			field, err = FieldNodes, fmt.Errorf("a NodePool takes at most %d budgets", maxBudgets)
		}
		p.entries = append(p.entries, e)
		if err != nil {
			p.faults = append(p.faults, Fault{Index: i, Field: field, Err: err})
		}
	}
	return p
}

func parseEntry(b Budget) (entry, Field, error) {
	if b.Nodes == "" {
		b.Nodes = defaultNodes
	}
	e := entry{Budget: b}
	var err error
	if e.size, err = parseSize(b.Nodes); err != nil {
		return e, FieldNodes, err
	}
	switch {
	case b.Schedule == "" && b.Duration == "":
		return e, "", nil
	case b.Schedule == "":
		return e, FieldDuration, errors.New("a duration needs a schedule")
	}
	// The prefix is Karpenter's own, and is why a user's TZ= fails as a sixth field.
	parsed, err := cron.ParseStandard("TZ=UTC " + b.Schedule)
	if err != nil {
		if strings.Contains(b.Schedule, "TZ=") {
			err = errors.New("it takes no time zone")
		}
		return e, FieldSchedule, fmt.Errorf("schedule %q cannot be parsed: %w", b.Schedule, err)
	}
	if e.schedule, _ = parsed.(*cron.SpecSchedule); e.schedule == nil {
		return e, FieldSchedule, fmt.Errorf("schedule %q is not five cron fields or a macro such as @daily", b.Schedule)
	}
	if b.Duration == "" {
		return e, FieldDuration, errors.New("a schedule needs a duration")
	}
	if e.duration, err = time.ParseDuration(b.Duration); err != nil || e.duration < 0 {
		return e, FieldDuration, fmt.Errorf("duration %q is not in hours and minutes, such as 24h or 1h30m", b.Duration)
	}
	return e, "", nil
}

// Budgets returns the budgets with their defaults filled in.
func (p Policy) Budgets() []Budget {
	budgets := make([]Budget, len(p.entries))
	for i, e := range p.entries {
		budgets[i] = e.Budget
	}
	return budgets
}

// Faults returns the budgets that cannot be evaluated.
func (p Policy) Faults() []Fault { return p.faults }

// IsDefault reports whether the policy is Karpenter's default. The API server
// writes that default into the object, so a lone, unconditional 10% counts too.
func (p Policy) IsDefault() bool {
	if len(p.entries) != 1 {
		return false
	}
	e := p.entries[0]
	return e.Nodes == defaultNodes && e.Schedule == "" && e.Reasons == nil
}

// activeAt reports whether t is in [hit, hit+duration) for some cron hit. For a
// date that never comes, Next gives the zero time, so the budget is always active.
func (e entry) activeAt(t time.Time) bool {
	return e.schedule == nil || !e.schedule.Next(t.Add(-e.duration)).After(t)
}

// size is a number of Nodes, or a percentage of the pool.
type size struct {
	amount  int
	percent bool
}

func parseSize(text string) (size, error) {
	digits, percent := strings.CutSuffix(text, "%")
	amount, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || percent && amount > 100 {
		return size{}, fmt.Errorf("nodes %q is neither a count nor a percentage from 0%% to 100%%", text)
	}
	return size{amount: int(amount), percent: percent}, nil
}

func (s size) of(total int) int {
	if !s.percent {
		return s.amount
	}
	return (s.amount*total + 99) / 100
}

// neverAbove reports whether s allows no more than other in a pool of any size.
func (s size) neverAbove(other size) bool {
	switch {
	case s.amount == 0, other.percent && other.amount == 100:
		return true
	case s.percent == other.percent:
		return s.amount <= other.amount
	default:
		// A percentage rounds up, so a positive one is never below one Node.
		return !s.percent && s.amount == 1 && other.amount > 0
	}
}
