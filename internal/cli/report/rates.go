package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// A rate is compared only if it rests on this much. Ten losses leave it uncertain by about a third.
const (
	enoughLosses = 10
	enoughHours  = 100
)

// Dimension is what losses are told apart by.
type Dimension string

// The dimensions.
const (
	ByCause       Dimension = "cause"
	ByZone        Dimension = "zone"
	ByPool        Dimension = "pool"
	ByMachineType Dimension = "machine-type"
)

// nodeDimensions are those that Node-hours have too.
var nodeDimensions = []Dimension{ByZone, ByPool, ByMachineType}

// Rate is how often the Nodes with one value were lost. The empty name stands for an unknown value.
type Rate struct {
	By   Dimension `json:"by"`
	Name string    `json:"name"`
	LossRate
	// Before is nil if the report has no window before.
	Before *LossRate `json:"before"`
}

// LossRate is a number of losses with its denominator.
type LossRate struct {
	Losses int `json:"losses"`
	// Unwatched of them came while their cluster had no feed. Per1000 leaves them out, as NodeHours does that time.
	Unwatched int `json:"unwatchedLosses"`
	// NodeHours are Spot Node-hours for the cause spot-preemption, and otherwise those of all Nodes with the value.
	NodeHours float64 `json:"nodeHours"`
	// Per1000 is nil if the Node-hours are not known.
	Per1000 *float64 `json:"per1000NodeHours"`
	// TooFew is set when chance could explain a large difference from another rate.
	TooFew bool `json:"tooFewToCompare"`
}

// place is a fleet.Group without its capacity, which a loss does not state.
type place struct{ zone, pool, machineType string }

func placeOf(group fleet.Group) place { return place{group.Zone, group.Pool, group.MachineType} }

func (p place) value(by Dimension) string {
	switch by {
	case ByZone:
		return p.zone
	case ByPool:
		return p.pool
	default:
		return p.machineType
	}
}

type lossKind struct {
	place
	cause fact.Cause
}

type lossCount struct {
	watched, unwatched int
	// bursts counts each watched episode once, shared among its losses, since Nodes that go together are one piece of evidence.
	bursts float64
}

func (c lossCount) plus(other lossCount) lossCount {
	return lossCount{c.watched + other.watched, c.unwatched + other.unwatched, c.bursts + other.bursts}
}

type lossCounts map[lossKind]lossCount

func (c lossCounts) add(e episode.Episode, loss episode.Loss, feed *projection.Feed) {
	one := lossCount{unwatched: 1}
	if feed != nil && wasWatching(feed, loss.At) {
		one = lossCount{watched: 1, bursts: 1 / float64(len(e.Losses))}
	}
	kind := lossKind{place{loss.Zone, loss.Pool, loss.MachineType}, loss.Cause}
	c[kind] = c[kind].plus(one)
}

func wasWatching(feed *projection.Feed, t time.Time) bool {
	watched := fleet.Watched(feed)
	watched.To = watched.To.Add(noticeLead)
	return watched.Contains(t) && !slices.ContainsFunc(feed.Gaps(), func(gap projection.Interval) bool { return gap.Contains(t) })
}

// groups are in order, so that sums come out the same each time.
func (p *period) groups() []fleet.Group {
	return slices.SortedFunc(maps.Keys(p.hours), func(a, b fleet.Group) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.MachineType, b.MachineType), cmp.Compare(a.Capacity, b.Capacity))
	})
}

// hasHours is false if so many Node-hours have expired that every rate would be too high.
func (p *period) hasHours() bool { return p.unmeasured <= p.length()/20 }

func (p *period) ratesBy(by Dimension, counts lossCounts) map[string]LossRate {
	if by == ByCause {
		return p.ratesOfCauses(counts)
	}
	return p.ratesOfNodes(by, counts)
}

func (p *period) ratesOfCauses(counts lossCounts) map[string]LossRate {
	losses := map[fact.Cause]lossCount{}
	for kind, count := range counts {
		losses[kind.cause] = losses[kind.cause].plus(count)
	}
	rates := map[string]LossRate{}
	for cause, count := range losses {
		rates[string(cause)] = p.rate(count, p.hoursOpenTo(cause))
	}
	return rates
}

// ratesOfNodes gives a rate for each value that had losses or Node-hours.
func (p *period) ratesOfNodes(by Dimension, counts lossCounts) map[string]LossRate {
	losses, hours, total := map[string]lossCount{}, map[string]float64{}, 0
	for kind, count := range counts {
		losses[kind.value(by)] = losses[kind.value(by)].plus(count)
		total += count.watched
	}
	for _, group := range p.groups() {
		hours[placeOf(group).value(by)] += p.hours[group]
	}
	rates := map[string]LossRate{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(losses)), maps.Keys(hours)) {
		rate := p.rate(losses[name], hours[name])
		// No loss at all is worth comparing, if the overall rate would have brought many.
		if hours[name] >= enoughHours && float64(total)*hours[name] >= enoughLosses*p.Figures.NodeHours() {
			rate.TooFew = false
		}
		if name == "" {
			rate.Per1000 = nil // Losses and Node-hours lack a value for different reasons.
		}
		rates[name] = rate
	}
	return rates
}

func (p *period) hoursOpenTo(cause fact.Cause) float64 {
	if cause == fact.SpotPreemption {
		return p.Figures.SpotNodeHours
	}
	return p.Figures.NodeHours()
}

func (p *period) rate(count lossCount, hours float64) LossRate {
	rate := LossRate{Losses: count.watched + count.unwatched, Unwatched: count.unwatched, NodeHours: hours}
	rate.TooFew = count.watched < enoughLosses || hours < enoughHours
	if hours > 0 && p.hasHours() {
		rate.Per1000 = new(1000 * float64(count.watched) / hours)
	}
	return rate
}

// rates lists each dimension's highest rates first, and those too few to compare last.
func (r *Report) rates(counts func(*period) lossCounts) []Rate {
	all := []Rate{}
	for _, by := range append([]Dimension{ByCause}, nodeDimensions...) {
		now := r.current.ratesBy(by, counts(r.current))
		var before map[string]LossRate
		if r.previous != nil {
			before = r.previous.ratesBy(by, counts(r.previous))
		}
		for name, earlier := range before {
			if _, listed := now[name]; !listed && earlier.Losses > 0 {
				now[name] = r.current.rateOfNone(by, name)
			}
		}
		var rates []Rate
		for name, rate := range now {
			row := Rate{By: by, Name: name, LossRate: rate}
			if earlier, known := before[name]; known {
				row.Before = &earlier
			} else if r.previous != nil {
				row.Before = new(r.previous.rateOfNone(by, name))
			}
			rates = append(rates, row)
		}
		slices.SortFunc(rates, compareRates)
		all = append(all, rates...)
	}
	return all
}

// rateOfNone is for a value that only the other window has.
func (p *period) rateOfNone(by Dimension, name string) LossRate {
	if by == ByCause {
		return p.rate(lossCount{}, p.hoursOpenTo(fact.Cause(name)))
	}
	return p.rate(lossCount{}, 0)
}

func compareRates(a, b Rate) int {
	firmRate := func(r Rate) float64 {
		if r.TooFew || r.Per1000 == nil {
			return -1
		}
		return *r.Per1000
	}
	return cmp.Or(cmp.Compare(firmRate(b), firmRate(a)), cmp.Compare(b.Losses, a.Losses), cmp.Compare(b.NodeHours, a.NodeHours), cmp.Compare(a.Name, b.Name))
}
