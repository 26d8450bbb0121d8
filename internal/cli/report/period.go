package report

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Figures are those that a window and the one before it both have.
type Figures struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Complete is false when losses or outages may be missing, or their counts may be wrong.
	Complete bool `json:"complete"`
	// WatchedShare is the part of the window in which a feed ran, on average over the clusters.
	WatchedShare float64 `json:"watchedShare"`

	LossesComplete  bool `json:"lossesComplete"`
	ForcedLosses    int  `json:"forcedLosses"`
	VoluntaryLosses int  `json:"voluntaryLosses"`

	Incidents           int `json:"incidents"`
	Outages             int `json:"outages"`
	ServicesWithOutages int `json:"servicesWithOutages"`
	// UnsureOutages rest on counts that may be short, so they may have been milder, or none at all.
	UnsureOutages int `json:"unsureOutages"`
	// SecondsAtZero and SecondsShort are those of the outages, added up over the services.
	SecondsAtZero int `json:"secondsAtZero"`
	SecondsShort  int `json:"secondsShort"`
	// OtherDips kept to their rule, as a single replica does that is soon back.
	OtherDips          int `json:"otherDips"`
	OtherSecondsAtZero int `json:"otherSecondsAtZero"`
	// Recovery is the length of the dips that ended in the window with the service whole again.
	Recovery Spread `json:"recovery"`

	SpotNodeHours     float64 `json:"spotNodeHours"`
	StandardNodeHours float64 `json:"standardNodeHours"`
	// OtherNodeHours are of Nodes whose labels were never seen.
	OtherNodeHours float64 `json:"otherNodeHours"`
	// NodeHoursComplete is false when they may be too few, or too many.
	NodeHoursComplete bool `json:"nodeHoursComplete"`
	// NodeStart is the time from a Node's creation to its first ready Pod. UntimedNodes were not seen with one.
	NodeStart    Spread `json:"nodeStart"`
	UntimedNodes int    `json:"untimedNodes"`

	// Saved is what the Spot Node-hours would have cost more at standard prices. It is nil if none of them has a price.
	Saved                 *float64 `json:"saved"`
	UnpricedSpotNodeHours float64  `json:"unpricedSpotNodeHours"`
	// SpotOutages are the outages in which a preemption had a part.
	SpotOutages       int `json:"spotOutages"`
	SpotSecondsAtZero int `json:"spotSecondsAtZero"`
}

// period adds up one window, from episodes and dips that come one at a time.
type period struct {
	window
	Figures Figures

	forced, voluntary lossCounts
	hours             map[fleet.Group]float64
	// unmeasured is the longest part of the window whose Node-hours have expired for some cluster.
	unmeasured      time.Duration
	unreadableNodes int
	services        map[serviceID]*Service
	incidents       map[string]bool

	// lossTimes runs from each cluster's first loss to its last.
	lossTimes map[fact.Cluster]projection.Interval
	// unjudged holds the clusters with a loss whose Pods or dips are not known.
	unjudged map[fact.Cluster]bool
	// hasAllDips is filled in when the report is finished.
	hasAllDips map[fact.Cluster]bool
	// doubts says why counts of Pods may be wrong.
	doubts map[projection.CoverageGap]bool
	// olderEpisodes were stored before there were dips, and olderZeros counts the services that they left with nothing.
	olderEpisodes int
	olderZeros    map[Identity]int
}

func newPeriod(w window) *period {
	return &period{
		window: w, lossTimes: map[fact.Cluster]projection.Interval{}, unjudged: map[fact.Cluster]bool{}, hasAllDips: map[fact.Cluster]bool{},
		forced: lossCounts{}, voluntary: lossCounts{}, hours: map[fleet.Group]float64{},
		services: map[serviceID]*Service{}, incidents: map[string]bool{},
		doubts: map[projection.CoverageGap]bool{}, olderZeros: map[Identity]int{},
	}
}

// addLosses takes a nil feed for a cluster that has none.
func (p *period) addLosses(e episode.Episode, feed *projection.Feed, filter Filter) {
	losses := slices.DeleteFunc(slices.Clone(e.Losses), func(l episode.Loss) bool { return !p.holds(l.At) || l.Abandoned() })
	if len(losses) == 0 {
		return
	}
	for _, loss := range losses {
		times := p.lossTimes[e.ClusterID()]
		p.lossTimes[e.ClusterID()] = projection.Interval{From: projection.Sooner(times.From, loss.At), To: projection.Latest(times.To, loss.At)}
		if loss.Voluntary {
			p.Figures.VoluntaryLosses++
			p.voluntary.add(e, loss, feed)
		} else {
			p.Figures.ForcedLosses++
			p.forced.add(e, loss, feed)
		}
		if loss.Impact.MayUndercount() {
			p.doubts[loss.CoverageGap], p.unjudged[e.ClusterID()] = true, true
		}
	}
	if slices.Contains(e.Caveats, episode.UnreadableRecord) {
		p.doubts[projection.Unreadable], p.unjudged[e.ClusterID()] = true, true
	}
	p.addOlderVerdicts(e, filter)
}

func (p *period) addOlderVerdicts(e episode.Episode, filter Filter) {
	isOlder := false
	for _, row := range e.Workloads {
		if !row.UserService() || row.ServiceName != "" || !filter.admits(row.Namespace, row.Name) {
			continue
		}
		isOlder = true
		if row.Emptied() {
			p.olderZeros[Identity{e.ClusterID(), row.Namespace, row.Kind, row.Name}]++
		}
	}
	if isOlder {
		p.olderEpisodes++
		p.unjudged[e.ClusterID()] = true
	}
}

// addDip returns the dip's service, or nil if no part of the dip is in the window.
func (p *period) addDip(d *dip.Dip, feed *projection.Feed) (*Service, dip.Cost) {
	if !p.holds(d.From) && !p.Overlaps(projection.Interval{From: d.From, To: d.SeenUntil(feed)}) {
		return nil, dip.Cost{}
	}
	cost := d.CostWithin(p.Interval, feed)
	service := p.serviceOf(d)
	service.add(d, cost, p.window)
	if !d.Complete {
		p.doubts[d.Doubt] = true
	}
	f := &p.Figures
	if d.End == dip.Recovered && d.Seconds() > 0 && d.Doubt != dip.TooManyFlaps && !d.To.After(p.To) {
		f.Recovery.note(float64(d.Seconds()))
	}
	if d.Outage == "" {
		f.OtherDips++
		f.OtherSecondsAtZero += cost.SecondsAtZero
		return service, cost
	}
	f.Outages++
	f.SecondsAtZero += cost.SecondsAtZero
	f.SecondsShort += cost.SecondsShort
	if !d.Complete {
		f.UnsureOutages++
	}
	if slices.Contains(d.Causes, fact.SpotPreemption) {
		f.SpotOutages++
		f.SpotSecondsAtZero += cost.SecondsAtZero
	}
	if id := d.Tracking.Incident; id != "" {
		p.incidents[id] = true
	}
	return service, cost
}

// addUsage takes one cluster's Nodes.
func (p *period) addUsage(usage fleet.Usage) {
	for group, hours := range usage.Hours {
		p.hours[group] += hours
	}
	for seconds, nodes := range usage.Starts {
		for range nodes {
			p.Figures.NodeStart.note(float64(seconds))
		}
	}
	p.Figures.UntimedNodes += usage.Untimed
	p.unreadableNodes += usage.Unreadable
	p.unmeasured = max(p.unmeasured, usage.Missing)
}

func (p *period) finish(prices Prices) {
	f := &p.Figures
	f.From, f.To, f.Incidents = p.From, p.To, len(p.incidents)
	for _, service := range p.services {
		if service.Outages > 0 {
			f.ServicesWithOutages++
		}
	}
	for _, group := range p.groups() {
		switch hours := p.hours[group]; group.Capacity {
		case fleet.Spot:
			f.SpotNodeHours += hours
			prices.addSaving(f, group, hours)
		case fleet.Standard:
			f.StandardNodeHours += hours
		default:
			f.OtherNodeHours += hours
		}
	}
	f.Recovery.rank()
	f.NodeStart.rank()
}

// NodeHours are those of all Nodes.
func (f *Figures) NodeHours() float64 {
	return f.SpotNodeHours + f.StandardNodeHours + f.OtherNodeHours
}

// PricesAllHours is false if some hours that were, or may have been, on Spot have no price.
func (f *Figures) PricesAllHours() bool { return f.UnpricedSpotNodeHours == 0 && f.OtherNodeHours == 0 }

func (f *Figures) hasExactRates() bool { return f.LossesComplete && f.NodeHoursComplete }
