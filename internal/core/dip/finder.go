package dip

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// FamiliesPerRead bounds the Pod records in memory at once.
const FamiliesPerRead = 10

// Records reads dips as they were last worked out: from the store, or from what replay has found.
// Both methods leave out the dips whose Tracking.Until is before since.
type Records interface {
	DipsOf(ctx context.Context, cluster fact.Cluster, families []Family, since time.Time) ([]Dip, error)
	DipsSince(ctx context.Context, cluster fact.Cluster, since time.Time) ([]Dip, error)
}

// Changes gives, for each family, the earliest event time at which something is new.
type Changes map[Family]time.Time

// Add notes a change to a family. The empty family is that of Pods outside any service.
func (c Changes) Add(family Family, at time.Time) {
	if known, ok := c[family]; family != "" && (!ok || at.Before(known)) {
		c[family] = at
	}
}

// Finder works out dips from a projection. It reads each Node once, so it serves one pass over one cluster.
type Finder struct {
	Reader  *placement.Reader
	Records Records
	Rules   Rules
	Feed    *projection.Feed
	// Now is the wall time. It is zero in replay.
	Now time.Time
}

// Revision is a family's dips from some time on, before and after they were worked out again.
type Revision struct {
	Family        Family
	Before, After []Dip
}

// Revise works out the dips that the changes can have touched, and hands them over a few families at a time.
func (f Finder) Revise(ctx context.Context, changes Changes, take func([]Revision) error) error {
	for families := range slices.Chunk(slices.Sorted(maps.Keys(changes)), FamiliesPerRead) {
		evidence, err := f.readStored(ctx, families, changes)
		if err != nil {
			return err
		}
		if err := f.readPods(ctx, evidence); err != nil {
			return err
		}
		revisions := make([]Revision, len(families))
		for i, family := range families {
			revisions[i] = Revision{Family: family, Before: evidence[family].Stored, After: Find(*evidence[family], f.Rules)}
		}
		if err := take(revisions); err != nil {
			return err
		}
	}
	return nil
}

// Reach is how far back a fact can change a dip: a hit is dated back to its shutdown, and a fall to the Pod's leaving.
func (r Rules) Reach() time.Duration { return r.LookBack + unreadyGrace + r.SettleMargin }

// readStored moves each family's start back until no stored dip is open at it.
func (f Finder) readStored(ctx context.Context, families []Family, changes Changes) (map[Family]*Evidence, error) {
	evidence := map[Family]*Evidence{}
	for _, family := range families {
		evidence[family] = &Evidence{Family: family, Feed: f.Feed, Now: f.Now, Since: changes[family].Add(-f.Rules.Reach())}
	}
	for unsettled := families; len(unsettled) > 0; {
		since := projection.Forever
		for _, family := range unsettled {
			evidence[family].Since = beforeGaps(evidence[family].Since, f.Feed.DeclaredGaps)
			since = projection.Earliest(since, evidence[family].Since)
			evidence[family].Stored = nil
		}
		stored, err := f.Records.DipsOf(ctx, f.Feed.Cluster, unsettled, since)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(stored, Compare)
		for _, d := range stored {
			if e := evidence[d.Tracking.Family]; !d.Tracking.Until.Before(e.Since) {
				e.Stored = append(e.Stored, d)
			}
		}
		unsettled = slices.DeleteFunc(slices.Clone(unsettled), func(family Family) bool {
			e := evidence[family]
			if len(e.Stored) == 0 || !e.Stored[0].From.Before(e.Since) {
				return true
			}
			e.Since = e.Stored[0].From
			return false
		})
	}
	return evidence, nil
}

func (f Finder) readPods(ctx context.Context, evidence map[Family]*Evidence) error {
	since := projection.Forever
	values := map[projection.PodIndex][]string{}
	for family, e := range evidence {
		since = projection.Earliest(since, e.Since.Add(-f.Rules.LookBack))
		for index, value := range family.indexValues() {
			values[index] = append(values[index], value)
		}
	}
	var nodeNames []string
	for index := range values {
		slices.Sort(values[index])
		pods, unreadable, err := f.Reader.PodsAndUnreadable(ctx, index, slices.Compact(values[index]), projection.Interval{From: since, To: projection.Forever})
		if err != nil {
			return err
		}
		addUnreadable(evidence, index, unreadable)
		for _, pod := range pods {
			// A Pod is found twice if its Deployment is named after another app.
			indexedByApp := pod.Owner.App != "" && pod.Owner.App != pod.Owner.Name
			if e := evidence[FamilyOf(pod.Namespace, pod.Owner)]; e != nil && indexedByApp == (index == projection.ByApp) {
				e.Pods, nodeNames = append(e.Pods, pod), append(nodeNames, pod.Node)
			}
		}
	}
	nodes, err := f.Reader.Nodes(ctx, nodeNames)
	for _, e := range evidence {
		e.Nodes = nodes
	}
	return err
}

// FamiliesOn returns the families that had Pods on the Nodes, given for each Node the time of its news.
func (f Finder) FamiliesOn(ctx context.Context, nodes map[string]time.Time) (Changes, error) {
	changes := Changes{}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(nodes)), placement.NodesPerRead) {
		since := projection.Forever
		for _, name := range names {
			since = projection.Earliest(since, nodes[name].Add(-f.Rules.LookBack))
		}
		pods, err := f.Reader.Pods(ctx, projection.ByNode, names, since)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if at, onNode := nodes[pod.Node]; onNode {
				changes.Add(FamilyOf(pod.Namespace, pod.Owner), at)
			}
		}
	}
	return changes, nil
}

// List is some dips of one cluster in memory. It implements Records.
type List []Dip

// DipsOf implements Records.
func (l List) DipsOf(ctx context.Context, cluster fact.Cluster, families []Family, since time.Time) ([]Dip, error) {
	dips, err := l.DipsSince(ctx, cluster, since)
	return slices.DeleteFunc(dips, func(d Dip) bool { return !slices.Contains(families, d.Tracking.Family) }), err
}

// DipsSince implements Records.
func (l List) DipsSince(_ context.Context, _ fact.Cluster, since time.Time) ([]Dip, error) {
	return slices.DeleteFunc(slices.Clone(l), func(d Dip) bool { return d.Tracking.Until.Before(since) }), nil
}
