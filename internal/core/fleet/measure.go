package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Measure works out what a feed's Nodes did in a window, from a view in which no record has expired.
func Measure(ctx context.Context, view projection.View, feed *projection.Feed, window projection.Interval) (Usage, error) {
	usage := NewUsage()
	window = Overlap(window, Watched(feed))
	if Length(window) == 0 {
		return usage, nil
	}
	records, err := view.NodesSince(ctx, feed.Cluster, window.From)
	if err != nil {
		return Usage{}, err
	}
	meter := NewMeter(view, feed, []projection.Interval{window}, time.Time{})
	if err := meter.Read(ctx, records, func(run Run) { usage.AddRun(run, window) }); err != nil {
		return Usage{}, err
	}
	usage.Unreadable = meter.Unreadable()
	return usage, nil
}

// Run is a time for which one generation of a Node was seen to run, or the instant of its creation. It is not cut to any window.
type Run struct {
	projection.Interval
	Group Group
	// IsNew is set if the feed saw the Node being created, at From.
	IsNew bool
	// IsTimed is set if a new Node was seen with a ready Pod, StartSeconds after its creation.
	IsTimed      bool
	StartSeconds int
}

// Meter turns Node records into runs, as many records at a time as its caller likes.
type Meter struct {
	view projection.View
	feed *projection.Feed
	gaps []projection.Interval
	// stretches are the times that are asked about.
	stretches    []projection.Interval
	podsKeptFrom time.Time
	unreadable   int
}

// NewMeter returns a meter for some stretches of the time that a feed watched.
// It times no Node that was created before podsKeptFrom, since its first Pods may have expired.
func NewMeter(view projection.View, feed *projection.Feed, stretches []projection.Interval, podsKeptFrom time.Time) *Meter {
	return &Meter{view: view, feed: feed, gaps: feed.Gaps(), stretches: stretches, podsKeptFrom: podsKeptFrom}
}

// Unreadable counts the damaged records among those that were read.
func (m *Meter) Unreadable() int { return m.unreadable }

// Read visits the runs of the records that reach into the meter's stretches.
func (m *Meter) Read(ctx context.Context, records []projection.Node, visit func(Run)) error {
	var waiting []*node
	questions := 0
	for i := range records {
		if records[i].Unreadable {
			m.unreadable++
		}
		n := m.reduce(&records[i])
		if n.questions == 0 {
			m.report(n, visit)
			continue
		}
		waiting = append(waiting, n)
		// Generations are counted, not names: a name that is often reused has had many Nodes' Pods.
		questions += n.questions
		if questions < placement.NodesPerRead {
			continue
		}
		if err := m.reportWithPods(ctx, waiting, visit); err != nil {
			return err
		}
		waiting, questions = nil, 0
	}
	return m.reportWithPods(ctx, waiting, visit)
}

func (m *Meter) reportWithPods(ctx context.Context, nodes []*node, visit func(Run)) error {
	if len(nodes) == 0 {
		return nil
	}
	query := projection.PodQuery{Cluster: m.feed.Cluster, Index: projection.ByNode, Since: projection.Forever}
	byName := make(map[string]*node, len(nodes))
	for _, n := range nodes {
		byName[n.name] = n
		query.Values = append(query.Values, n.name)
		query.Since = projection.Earliest(query.Since, n.podsSince)
	}
	pods, err := projection.FindPods(ctx, m.view, query)
	if err != nil {
		return err
	}
	for _, pod := range placement.Reduce(pods) {
		if n := byName[pod.Node]; n != nil {
			n.notePod(pod)
		}
	}
	for _, n := range nodes {
		m.report(n, visit)
	}
	return nil
}

func (m *Meter) report(n *node, visit func(Run)) {
	for i := range n.lives {
		l := &n.lives[i]
		if !l.isWanted {
			continue
		}
		run := Run{Interval: projection.Interval{From: l.began, To: l.end(m.feed)}, Group: l.group, IsNew: l.SawCreation}
		if l.needsTiming && m.sawFirstReady(n, l) {
			run.IsTimed = true
			run.StartSeconds = int(l.firstReady.Sub(l.Created) / time.Second)
		}
		m.visitOutsideGaps(run, visit)
	}
}

// visitOutsideGaps cuts the gaps out, since a loss in one may go unseen too, and its hours would then lower the rate.
func (m *Meter) visitOutsideGaps(run Run, visit func(Run)) {
	if run.IsNew {
		creation := run
		creation.To = run.From
		visit(creation)
	}
	for _, seen := range Without(run.Interval, m.gaps) {
		visit(Run{Interval: seen, Group: run.Group})
	}
}

// sawFirstReady is false if no Pod was seen ready, or if a gap or a damaged record may hide an earlier one.
func (m *Meter) sawFirstReady(n *node, l *life) bool {
	if l.firstReady.IsZero() || l.Created.Before(n.podsUnknownUntil) {
		return false
	}
	starting := projection.Interval{From: l.Created, To: l.firstReady}
	return !slices.ContainsFunc(m.gaps, starting.Overlaps)
}
