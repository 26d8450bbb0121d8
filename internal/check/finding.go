package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// Severity ranks findings. A higher one is worse.
type Severity int

// The severities.
const (
	// Info is true of the input, and often meant.
	Info Severity = iota
	// Warning can hurt, depending on where Pods land or how they behave.
	Warning
	// Error will hurt when the Node goes, or already blocks something.
	Error
	// None is above every finding, for a check that should never fail on one.
	None
)

var severityNames = []string{"info", "warning", "error", "none"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText gives the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ParseSeverity reads the fail-on setting.
func ParseSeverity(name string) (Severity, error) {
	i := slices.Index(severityNames, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("fail-on is %q: use info, warning, error or none", name)
	}
	return Severity(i), nil
}

// Finding is one mistake in one object.
type Finding struct {
	Rule     advice.Name  `json:"rule"`
	Severity Severity     `json:"severity"`
	Object   manifest.Ref `json:"object"`
	manifest.Position
	// Message is one sentence on what would happen.
	Message string `json:"message"`
	Fix     string `json:"fix"`

	// field is the path of the field at fault, which stays the same when lines move.
	field string
}

// Count returns the number of findings at a severity or above.
func (r Report) Count(atLeast Severity) int {
	count := 0
	for _, f := range r.Findings {
		if f.Severity >= atLeast {
			count++
		}
	}
	return count
}

// place is the field that a finding points at.
type place struct {
	object *manifest.Meta
	path   string
	// holder is the object whose text has the field. It is nearly always the same one.
	holder *manifest.Meta
	// related objects may silence the finding too.
	related []*manifest.Meta
}

func at(object *manifest.Meta, path string, related ...*manifest.Meta) place {
	return place{object: object, holder: object, path: path, related: related}
}

func silences(m *manifest.Meta, name advice.Name) bool {
	return slices.Contains(m.Ignore, string(name))
}

func (c *checker) find(name advice.Name, severity Severity, where place, format string, args ...any) {
	c.findWithFix(name, severity, where, fmt.Sprintf(format, args...), name.Fix())
}

// findWithFix is for a finding whose fix was worked out from the input.
func (c *checker) findWithFix(name advice.Name, severity Severity, where place, message, fix string) {
	if silences(where.object, name) || silences(where.holder, name) || slices.ContainsFunc(where.related, func(m *manifest.Meta) bool { return silences(m, name) }) {
		c.report.Summary.Silenced++
		return
	}
	c.report.Findings = append(c.report.Findings, Finding{
		Rule:     name,
		Severity: severity,
		Object:   where.object.Ref,
		Position: where.holder.At(where.path),
		Message:  message,
		Fix:      fix,
		field:    where.path,
	})
}

// blame is one rule held against one set of workloads.
type blame struct {
	rule      advice.Name
	workloads string
}

func blameOf(name advice.Name, workloads ...*workload) blame {
	var refs strings.Builder
	for _, w := range workloads {
		refs.WriteString(w.Ref.String() + ",")
	}
	return blame{rule: name, workloads: refs.String()}
}

// firstBlame reports whether a rule has yet to be held against these workloads.
func (c *checker) firstBlame(name advice.Name, workloads ...*workload) bool {
	key := blameOf(name, workloads...)
	first := !c.reported[key]
	c.reported[key] = true
	return first
}

// count writes "1 Pod" or "2 Pods".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// list writes "a", "a or b" or "a, b or c", with the given last word.
func list[T ~string](items []T, conjunction string) string {
	var text strings.Builder
	for i, item := range items {
		switch {
		case i == 0:
		case i == len(items)-1:
			text.WriteString(" " + conjunction + " ")
		default:
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}
