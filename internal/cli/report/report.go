// Package report says what losses cost in a stretch of time, what Spot saved, and what to change.
// Services are judged by their dips. Forced and voluntary losses are counted side by side, and never added.
package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// Source says where a report's episodes came from.
type Source string

// The sources of a report.
const (
	Stored   Source = "store"
	Exported Source = "files"
)

// Input is what a cluster's facts were read from.
type Input string

// The inputs.
const (
	CloudLogging Input = "cloud-logging"
	AuditLog     Input = "audit-log" // an API server's own
	Watcher      Input = "watcher"
)

// Report is what `report` prints.
type Report struct {
	Source Source  `json:"source"`
	Inputs []Input `json:"inputs"`
	// From and To are zero for an input that holds no time.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Window says how From and To were chosen.
	Window      string         `json:"window"`
	Filter      Filter         `json:"filter,omitzero"`
	Clusters    []fact.Cluster `json:"clusters"`
	Percentiles string         `json:"percentiles"`
	// Caveats say why the numbers of losses may be short.
	Caveats []string `json:"caveats"`
	// BlindSpots say what the clusters' logs cannot show of the Pods.
	BlindSpots []blindspot.Spot `json:"blindSpots"`
	// SnapshotLimits say why exported logs, with their snapshot if they have one, may lack older Pods.
	SnapshotLimits []string `json:"snapshotLimits,omitempty"`
	// Doubts say what else keeps the figures from being exact, and how to mend that.
	Doubts []string `json:"doubts"`

	Totals *Figures `json:"totals"`
	// Before is nil if most of the window before was not watched, or is no longer stored.
	Before   *Figures `json:"before"`
	Currency string   `json:"currency,omitempty"`
	// Changes and Services are ranked, and Outages are oldest first.
	Changes  []Change   `json:"changes"`
	Hotspots []Hotspot  `json:"hotspots"`
	Services []*Service `json:"services"`
	Outages  []*Outage  `json:"outages"`

	Forced          Tally `json:"forced"`
	Voluntary       Tally `json:"voluntary"`
	AbandonedDrains int   `json:"abandonedDrains"`
	Gaps            []Gap `json:"gaps"`
	// DrainsUnseen lists the clusters without a voluntary loss whose source may be unable to show one.
	DrainsUnseen []fact.Cluster `json:"drainsUnseen"`
	// MeasuredDips is empty unless a Prometheus is set, or the store has readings from one.
	MeasuredDips []MeasuredDip `json:"measuredDips"`

	options Options
	feeds   []projection.Feed
	// previous is nil when Before is.
	current, previous *period
	weaknesses        weaknesses
	top               []topOutage
	// misdated counts the losses that are dated in the future.
	misdated       int
	inputIsDamaged bool
	// lateLogs lists the clusters whose exported logs begin after their snapshot.
	lateLogs []fact.Cluster
}

// newReport starts a report. Give it the episodes, the dips and each cluster's Nodes, and then finish it.
func newReport(source Source, w window, feeds []projection.Feed, options Options) *Report {
	r := &Report{
		Source: source, Inputs: []Input{}, From: w.From, To: w.To, Filter: options.Filter, Currency: options.Prices.Currency, Percentiles: "nearest rank",
		Clusters: []fact.Cluster{}, Caveats: []string{}, Outages: []*Outage{}, Forced: newTally(), Voluntary: newTally(),
		options: options, feeds: feeds, current: newPeriod(w), weaknesses: weaknesses{},
	}
	if source == Stored {
		r.Forced.FirstPost, r.Voluntary.FirstPost = &FirstPost{}, &FirstPost{}
	}
	for _, feed := range feeds {
		r.addCluster(feed.Cluster)
	}
	// Beside a window that was mostly not seen, any figure would look like a turn for the worse.
	before := newPeriod(w.previous())
	if _, best := before.watchedShares(options.PulseGap, feeds); best >= 0.5 && w.length() > options.PulseGap && r.isKept(before.From.Add(w.length()/2)) {
		r.previous = before
	}
	return r
}

// isKept reports whether the episodes and dips of a time are still there.
func (r *Report) isKept(t time.Time) bool {
	return r.Source == Exported || !t.Before(r.options.Now.Add(-r.options.EpisodeRetention.Get()-time.Minute))
}

// periods lists the earlier one first.
func (r *Report) periods() []*period {
	if r.previous == nil {
		return []*period{r.current}
	}
	return []*period{r.previous, r.current}
}

func (r *Report) zone() *time.Location { return r.options.Now.Location() }

// addEpisode goes by each loss, since one whose cause was refined stays in an episode of the other kind. It keeps nothing of the episode.
func (r *Report) addEpisode(e episode.Episode, entry outbox.Entry) {
	for _, p := range r.periods() {
		p.addLosses(e, r.feedOf(e.ClusterID()), r.Filter)
	}
	var forced, voluntary []episode.Loss
	for _, loss := range e.Losses {
		switch {
		case loss.At.After(r.current.To) && !r.current.cut:
			r.misdated++
		case !r.current.holds(loss.At):
		case loss.Abandoned():
			r.AbandonedDrains++
		case loss.Voluntary:
			voluntary = append(voluntary, loss)
		default:
			forced = append(forced, loss)
		}
	}
	r.addToTally(&r.Forced, e, forced, entry)
	r.addToTally(&r.Voluntary, e, voluntary, entry)
}

// addToTally takes those of an episode's losses that are of the tally's kind.
func (r *Report) addToTally(tally *Tally, e episode.Episode, losses []episode.Loss, entry outbox.Entry) {
	if len(losses) == 0 {
		return
	}
	part := e
	part.Losses = losses
	part.Workloads = slices.DeleteFunc(episode.RollUp(part, e.Workloads), r.leavesOut)
	tally.add(part)
	r.addCluster(e.ClusterID())
	if tally.FirstPost != nil && losses[0].ID == e.Losses[0].ID {
		tally.FirstPost.add(entry)
	}
}

func (r *Report) leavesOut(row workload.Row) bool {
	if row.Service != nil && row.ServiceName != "" {
		return !r.Filter.admits(row.Namespace, row.Name, row.ServiceName)
	}
	return !r.Filter.admits(row.Namespace, row.Name)
}

// covers leaves out the services that the rules ignore, unless they were asked for.
func (r *Report) covers(d *dip.Dip) bool {
	switch {
	case d.Tracking.Unlisted:
		return false
	case r.Filter.isSet():
		return r.Filter.admitsDip(d)
	}
	return d.Outage != "" || !r.options.Rules.RuleOf(d).Ignore
}

// addDip takes a dip that the report covers.
func (r *Report) addDip(d *dip.Dip, feed *projection.Feed) {
	if r.previous != nil {
		r.previous.addDip(d, feed)
	}
	service, cost := r.current.addDip(d, feed)
	if service == nil {
		return
	}
	r.addCluster(d.ClusterID())
	if d.Outage != "" {
		r.addOutage(d, cost, feed)
		r.weaknesses.add(d, service, cost, feed)
	}
}

func (r *Report) addCluster(cluster fact.Cluster) {
	if !slices.Contains(r.Clusters, cluster) {
		r.Clusters = append(r.Clusters, cluster)
	}
}

func (r *Report) addInput(input Input) {
	if !slices.Contains(r.Inputs, input) {
		r.Inputs = append(r.Inputs, input)
	}
}

// finish works out what depends on the whole window.
func (r *Report) finish() {
	r.To = r.current.To
	if r.misdated > 0 {
		r.Window += " It leaves out " + plural(r.misdated, "lost Node") + " dated in the future, which `" + r.listingCommand() + "` lists."
	}
	slices.SortFunc(r.Clusters, func(a, b fact.Cluster) int { return cmp.Compare(a.String(), b.String()) })
	slices.Sort(r.Inputs)
	r.Gaps = r.current.gapsOf(r.options.PulseGap, r.feeds...)
	r.Caveats = append(r.Caveats, r.gapCaveats()...)
	r.Forced.finish(len(r.Caveats) == 0)
	r.Voluntary.finish(len(r.Caveats) == 0)

	for _, p := range r.periods() {
		p.finish(r.options.Prices)
		r.markCompleteness(p)
	}
	r.Totals = &r.current.Figures
	if r.previous != nil {
		r.Before = &r.previous.Figures
	}
	r.listServices()
	r.giveServicesSignals()
	r.Changes = r.weaknesses.ranked()
	r.Hotspots = r.current.hotspots()
	r.Forced.Rates = r.rates(func(p *period) lossCounts { return p.forced })
	r.Voluntary.Rates = r.rates(func(p *period) lossCounts { return p.voluntary })
	r.Doubts = r.explainDoubts()
	r.findUnseenDrains()
}

func (r *Report) listingCommand() string {
	if r.Source == Exported {
		return "nodefall replay"
	}
	return "nodefall episodes"
}
