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
	// Schedules give the hours of the NodePools' scheduled budgets. Run knows no clock, so its caller adds them.
	Schedules []Schedule `json:"schedules,omitempty"`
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
	// NotAssessed counts the custom resources whose Pods could not be judged.
	NotAssessed int `json:"notAssessed,omitempty"`
	// ReachZero counts the Rows that some loss leaves with no Pod.
	ReachZero int `json:"reachZero,omitempty"`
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
	// notedTwins does the same for the note on twins' labels.
	notedTwins map[manifest.Ref]bool
}

// Run checks a Set.
func Run(set *manifest.Set, options Options) Report {
	c := &checker{
		Options:    options,
		set:        set,
		capacity:   spot.NewResolver(set, options.SpotLabels),
		reported:   map[blame]bool{},
		notedTwins: map[manifest.Ref]bool{},
		report:     Report{Findings: []Finding{}, Survival: []Row{}, Notes: append([]manifest.Note{}, set.Notes...)},
	}
	workloads := c.workloads()
	twinSets := findTwins(workloads)
	groups := c.groups(workloads, twinSets)
	for _, g := range groups {
		c.report.Survival = append(c.report.Survival, g.row())
		c.allOnSpot(g)
		// One Pod is what such a Service is for, and its StatefulSet is judged in another row.
		if g.onePod {
			continue
		}
		c.singleReplica(g)
		c.sharedNode(g)
		c.rolloutGap(g)
		c.statefulSetLostWhole(g)
	}
	for _, p := range pairings(groups, twinSets) {
		c.imageSkew(p)
		c.twinDrift(p)
		c.noteUnlabelledTwins(p)
	}
	for _, w := range workloads {
		c.graceExceedsNotice(w)
		c.preStopExceedsGrace(w)
		c.jobFailsOnPreemption(w)
		c.slowReadiness(w)
		c.spotCannotScale(w)
		c.protectionUnbounded(w)
	}
	c.pdbsBlockDrain(workloads)
	c.pdbsSelectNothing()
	c.consolidationChurn(workloads)
	for _, pool := range set.NodePools {
		c.nodePool(pool)
	}
	c.noteCustomResources()
	c.noteUnknownRules()
	return c.finish(len(workloads))
}

func (c *checker) finish(workloads int) Report {
	r := c.report
	r.Summary.Workloads, r.Summary.NodePools, r.Summary.Unreadable = workloads, len(c.set.NodePools), c.set.Unreadable()
	for _, row := range r.Survival {
		if len(row.fatalLosses()) > 0 {
			r.Summary.ReachZero++
		}
	}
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

func (c *checker) noteCustomResources() {
	for _, custom := range c.set.CustomResources {
		// In a cluster's dump, the operator's Pods speak for it.
		if c.inScope(&custom.Meta) && (!custom.Stored || len(c.set.Pods) == 0) {
			c.report.Summary.NotAssessed++
			c.note(&custom.Meta, "was not assessed: it is a custom resource, and only its operator knows which Pods it makes; check the live cluster to see them")
		}
	}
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
