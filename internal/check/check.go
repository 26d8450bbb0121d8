// Package check says what a set of manifests, or a cluster, would have left
// after losing a Node, a zone or all Spot, and which mistakes make that worse.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// Report is the result of a check, in a stable order.
type Report struct {
	Findings []Finding `json:"findings"`
	Survival []Row     `json:"survival"`
	// Notes say what was left out and what could not be told.
	Notes   []manifest.Note `json:"notes"`
	Summary Summary         `json:"summary"`
}

// Summary counts what a Report covers.
type Summary struct {
	Workloads int `json:"workloads"`
	NodePools int `json:"nodePools"`
	// Silenced counts the findings that annotations hid.
	Silenced int `json:"silenced"`
	// Unreadable counts the parts of the input that could not be read.
	Unreadable int `json:"unreadable"`
}

// Assessed reports whether the input held anything to judge.
func (s Summary) Assessed() bool { return s.Workloads+s.NodePools > 0 }

// Incomplete says why the Report is no clean bill of health even without findings, or returns nil.
func (r Report) Incomplete() error {
	switch {
	case r.Summary.Unreadable > 0:
		first := r.Notes[slices.IndexFunc(r.Notes, func(n manifest.Note) bool { return n.Unreadable })]
		return fmt.Errorf("%s of the input could not be read, starting with %s", count(r.Summary.Unreadable, "part"), termtext.Line(first.String()))
	case !r.Summary.Assessed():
		return errors.New("nothing was assessed: the input holds no workload and no NodePool")
	default:
		return nil
	}
}

// checker is one run.
type checker struct {
	Options
	set      *manifest.Set
	capacity *spot.Resolver
	report   Report
	// reported keeps a workload behind several Services from being blamed twice.
	reported map[blame]bool
}

// Run checks a Set.
func Run(set *manifest.Set, options Options) Report {
	c := &checker{
		Options:  options,
		set:      set,
		capacity: spot.NewResolver(set, options.SpotLabels),
		reported: map[blame]bool{},
		report:   Report{Findings: []Finding{}, Survival: []Row{}, Notes: append([]manifest.Note{}, set.Notes...)},
	}
	workloads := c.workloads()
	for _, g := range c.groups(workloads) {
		c.report.Survival = append(c.report.Survival, g.row())
		c.allOnSpot(g)
		c.singleReplica(g)
		c.sharedNode(g)
		c.imageSkew(g)
		c.rolloutGap(g)
	}
	for _, w := range workloads {
		c.graceExceedsNotice(w)
		c.slowReadiness(w)
		c.spotCannotScale(w)
		c.protectionUnbounded(w)
	}
	c.pdbsBlockDrain(workloads)
	c.consolidationChurn(workloads)
	for _, pool := range set.NodePools {
		c.nodePool(pool)
	}
	c.noteUnknownRules()
	return c.finish(len(workloads))
}

func (c *checker) finish(workloads int) Report {
	r := c.report
	r.Summary.Workloads, r.Summary.NodePools, r.Summary.Unreadable = workloads, len(c.set.NodePools), c.set.Unreadable()
	slices.SortStableFunc(r.Survival, func(a, b Row) int { return compareRefs(a.Ref, b.Ref) })
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), compareRefs(a.Object, b.Object), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Line, b.Line))
	})
	return r
}

func compareRefs(a, b manifest.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func (c *checker) inScope(m *manifest.Meta) bool {
	return c.Namespace == "" || m.Namespace == c.Namespace
}

func (c *checker) note(about *manifest.Meta, format string, args ...any) {
	c.report.Notes = append(c.report.Notes, manifest.Note{Position: about.Position, Message: about.Ref.String() + " " + fmt.Sprintf(format, args...)})
}

// noteUnknownRules points out an annotation that silences nothing, as after a typing mistake.
func (c *checker) noteUnknownRules() {
	known := advice.All()
	for _, m := range c.set.Ignoring {
		if c.inScope(m) && slices.ContainsFunc(m.Ignore, func(name string) bool { return !slices.Contains(known, advice.Name(name)) }) {
			c.note(m, "names a rule in %s that does not exist", manifest.IgnoreAnnotation)
		}
	}
}
