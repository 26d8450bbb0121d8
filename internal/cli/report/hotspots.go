package report

import (
	"maps"
	"math"
	"slices"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
)

const (
	maxHotspots = 3
	// A hotspot has this many times the others' rate, and is this many standard deviations from what chance would give.
	hotspotRatio      = 1.5
	hotspotDeviations = 3
)

// Hotspot is a zone, pool or machine type whose Spot Nodes were lost clearly more often than the others.
type Hotspot struct {
	By            Dimension `json:"by"`
	Name          string    `json:"name"`
	Losses        int       `json:"losses"`
	SpotNodeHours float64   `json:"spotNodeHours"`
	// Per1000 and OthersPer1000 are losses for each 1,000 Spot Node-hours. The others leave out the hotspots before this one.
	Per1000       float64 `json:"per1000SpotNodeHours"`
	OthersPer1000 float64 `json:"othersPer1000SpotNodeHours"`

	deviations float64
}

// exposure is some Spot Nodes' hours and their forced losses.
type exposure struct {
	hours float64
	lossCount
}

func (e exposure) plus(other exposure) exposure {
	return exposure{e.hours + other.hours, e.lossCount.plus(other.lossCount)}
}

// hotspots takes out the Nodes of each one that it finds, or a bad zone would also blame the pool that lives there.
func (p *period) hotspots() []Hotspot {
	found := []Hotspot{}
	places := p.spotExposures()
	for len(found) < maxHotspots && p.hasHours() {
		hot, exists := hottest(places)
		if !exists {
			break
		}
		found = append(found, hot)
		places = slices.DeleteFunc(places, func(e placedExposure) bool { return e.value(hot.By) == hot.Name })
	}
	return found
}

type placedExposure struct {
	place
	exposure
}

// spotExposures leaves standard Nodes out, since it is no news that they are lost less often.
func (p *period) spotExposures() (places []placedExposure) {
	for _, group := range p.groups() {
		if group.Capacity != fleet.Spot {
			continue
		}
		e := placedExposure{placeOf(group), exposure{hours: p.hours[group]}}
		standard := group
		standard.Capacity = fleet.Standard
		for _, cause := range fact.Causes {
			if cause == fact.SpotPreemption || p.hours[standard] == 0 {
				e.exposure = e.plus(exposure{lossCount: p.forced[lossKind{e.place, cause}]})
			}
		}
		places = append(places, e)
	}
	return places
}

func hottest(places []placedExposure) (best Hotspot, exists bool) {
	for _, by := range nodeDimensions {
		var all exposure
		byName := map[string]exposure{}
		for _, e := range places {
			if name := e.value(by); name != "" {
				all, byName[name] = all.plus(e.exposure), byName[name].plus(e.exposure)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if hot, isHot := standsOut(byName[name], all); isHot && hot.deviations > best.deviations {
				hot.By, hot.Name = by, name
				best, exists = hot, true
			}
		}
	}
	return best, exists
}

// standsOut asks whether a part had more of the bursts than its share of the hours explains.
func standsOut(part, all exposure) (Hotspot, bool) {
	otherHours := all.hours - part.hours
	if part.watched < enoughLosses || part.hours < enoughHours || otherHours < enoughHours {
		return Hotspot{}, false
	}
	share := part.hours / all.hours
	hot := Hotspot{
		Losses: part.watched, SpotNodeHours: part.hours,
		Per1000: 1000 * float64(part.watched) / part.hours, OthersPer1000: 1000 * float64(all.watched-part.watched) / otherHours,
		// Half a burst less allows for their being whole numbers.
		deviations: (part.bursts - 0.5 - all.bursts*share) / math.Sqrt(all.bursts*share*(1-share)),
	}
	return hot, hot.Per1000 >= hotspotRatio*hot.OthersPer1000 && hot.deviations >= hotspotDeviations
}
