package replay

import (
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Rhythm is how steadily one cluster's log came. It shows holes that are too short to be gaps in the feed.
type Rhythm struct {
	// Pulses counts the seconds with a pulse, and Spacing is the median time between two.
	Pulses  int
	Spacing time.Duration
	// Silences are the stretches without any fact.
	Silences []projection.Interval
}

// beats holds each cluster's seconds that had a fact, and whether one of them was a pulse.
type beats map[fact.Cluster]map[int64]bool

// Add applies one fact, and notes its time.
func (x *Export) Add(f fact.Fact) projection.Outcome {
	f.FutureDated = isMisdated(f)
	if !f.FutureDated && f.Source == fact.FromLog {
		x.beats.note(f)
	}
	return x.Memory.Add(f)
}

func (b *beats) note(f fact.Fact) {
	if *b == nil {
		*b = beats{}
	}
	seconds := (*b)[f.Cluster]
	if seconds == nil {
		seconds = map[int64]bool{}
		(*b)[f.Cluster] = seconds
	}
	seconds[f.At.Unix()] = seconds[f.At.Unix()] || f.Kind == fact.Pulse
}

// Rhythm keeps the silences that are longer than a length.
func (x *Export) Rhythm(cluster fact.Cluster, longerThan time.Duration) (r Rhythm) {
	var spacings []time.Duration
	var lastFact, lastPulse time.Time
	for _, second := range slices.Sorted(maps.Keys(x.beats[cluster])) {
		at := time.Unix(second, 0).UTC()
		if !lastFact.IsZero() && at.Sub(lastFact) > longerThan {
			r.Silences = append(r.Silences, projection.Interval{From: lastFact.Add(time.Second), To: at})
		}
		lastFact = at
		if !x.beats[cluster][second] {
			continue
		}
		if r.Pulses++; r.Pulses > 1 {
			spacings = append(spacings, at.Sub(lastPulse))
		}
		lastPulse = at
	}
	if len(spacings) > 0 {
		slices.Sort(spacings)
		r.Spacing = spacings[len(spacings)/2]
	}
	return r
}
