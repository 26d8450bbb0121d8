// Package report sums up the episodes of a stretch of time. Forced and voluntary
// losses are counted side by side, and never added.
package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// Source says where a report's episodes came from.
type Source string

// The sources of a report.
const (
	Stored   Source = "store"
	Exported Source = "files"
)

// Report is what `report` prints.
type Report struct {
	Source Source `json:"source"`
	// From and To are zero for an input that holds no time.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Window says how From and To were chosen.
	Window      string         `json:"window"`
	Clusters    []fact.Cluster `json:"clusters"`
	Percentiles string         `json:"percentiles"`
	// Caveats say why the numbers of losses may be short.
	Caveats []string `json:"caveats"`
	// BlindSpots say what the clusters' logs cannot show of the Pods.
	BlindSpots []blindspot.Spot `json:"blindSpots"`
	// SnapshotLimits say why exported logs, with their snapshot if they have one, may lack older Pods.
	SnapshotLimits []string `json:"snapshotLimits,omitempty"`

	Forced          Tally `json:"forced"`
	Voluntary       Tally `json:"voluntary"`
	AbandonedDrains int   `json:"abandonedDrains"`
	Gaps            []Gap `json:"gaps"`
	// DrainsUnseen lists the clusters without a voluntary loss whose source may be unable to show one.
	DrainsUnseen []fact.Cluster `json:"drainsUnseen"`
	// MeasuredDips is empty unless a Prometheus is set.
	MeasuredDips []MeasuredDip `json:"measuredDips"`

	// zone is that of the times in text, Markdown and HTML.
	zone *time.Location
	// misdated counts the losses after the window's end.
	misdated int
}

// newReport takes the window, and then the episodes one at a time, oldest first. After the last one, finish it.
func newReport(source Source, zone *time.Location) *Report {
	r := &Report{Source: source, Percentiles: "nearest rank", Clusters: []fact.Cluster{}, Caveats: []string{}, zone: zone}
	r.Forced, r.Voluntary = newTally(), newTally()
	if source == Stored {
		r.Forced.FirstPost, r.Voluntary.FirstPost = &FirstPost{}, &FirstPost{}
	}
	return r
}

// add goes by each loss, since one whose cause was refined stays in an episode of the other kind. It keeps nothing of the episode.
func (r *Report) add(e episode.Episode, entry outbox.Entry) {
	forced, voluntary := e, e
	forced.Losses, voluntary.Losses = nil, nil
	for _, loss := range e.Losses {
		switch {
		case loss.At.Before(r.From):
		case loss.At.After(r.To):
			r.misdated++
		case loss.Abandoned():
			r.AbandonedDrains++
		case loss.Voluntary:
			voluntary.Losses = append(voluntary.Losses, loss)
		default:
			forced.Losses = append(forced.Losses, loss)
		}
	}
	for tally, part := range map[*Tally]episode.Episode{&r.Forced: forced, &r.Voluntary: voluntary} {
		if len(part.Losses) == 0 {
			continue
		}
		part.Workloads = episode.RollUp(part, e.Workloads)
		tally.add(part)
		r.addCluster(e.ClusterID())
		if tally.FirstPost != nil && part.Losses[0].ID == e.Losses[0].ID {
			tally.FirstPost.add(entry)
		}
	}
}

func (r *Report) addCluster(cluster fact.Cluster) {
	if !slices.Contains(r.Clusters, cluster) {
		r.Clusters = append(r.Clusters, cluster)
	}
}

// finish works out what depends on the whole window.
func (r *Report) finish(feeds []projection.Feed, pulseGap time.Duration) {
	if r.misdated > 0 {
		r.Window += " It leaves out " + plural(r.misdated, "lost Node") + " dated in the future, which `nodefall episodes` lists."
	}
	for _, feed := range feeds {
		r.addCluster(feed.Cluster)
	}
	slices.SortFunc(r.Clusters, func(a, b fact.Cluster) int { return cmp.Compare(a.String(), b.String()) })
	r.findGaps(feeds, pulseGap)
	r.Forced.finish(len(r.Caveats) == 0)
	r.Voluntary.finish(len(r.Caveats) == 0)
	r.DrainsUnseen = []fact.Cluster{}
	for _, feed := range feeds {
		if feed.Source == fact.FromLog && !slices.ContainsFunc(r.Voluntary.ByCluster, func(c Count) bool { return c.Name == feed.Cluster.String() }) {
			r.DrainsUnseen = append(r.DrainsUnseen, feed.Cluster)
		}
	}
}
