package dip

import (
	"math"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Phase is what a service that is short of Pods is waiting for.
type Phase int

// The phases, in the order in which a replacement goes through them.
const (
	NoReplacement  Phase = iota // none is on its way, as while an old Pod has yet to go
	WaitingForNode              // from its creation until it is scheduled
	Starting                    // until its containers run
	BecomingReady
	UnknownPhase
)

// Phases holds the time that was spent in each Phase.
type Phases [UnknownPhase + 1]time.Duration

// Cost is the time that a dip took from its service. It leaves out the feed's gaps.
type Cost struct {
	SecondsAtZero, SecondsShort int
	// Phases add up to the time short.
	Phases Phases
}

// CostWithin counts the part of the dip that is in a window. A dip that lasts counts as far as the feed has got.
func (d *Dip) CostWithin(window projection.Interval, feed *projection.Feed) (cost Cost) {
	if d.Doubt == TooManyFlaps {
		return cost // It lasts until readiness is known again, which can be days.
	}
	whole := projection.Interval{From: d.From, To: d.SeenUntil(feed)}
	part := projection.Interval{From: projection.Latest(whole.From, window.From), To: projection.Earliest(whole.To, window.To)}
	if !part.From.Before(part.To) {
		return cost
	}
	c := clock{gaps: feed.Gaps()}
	cost.SecondsShort = wholeSeconds(c.seen(part.From, part.To))
	cost.SecondsAtZero = d.SecondsAtZero
	if part != whole {
		cost.SecondsAtZero = min(d.SecondsAtZero, wholeSeconds(d.atZeroWithin(part, c)))
	}
	turns := d.turnsWithin(part)
	for i, from := range turns[:len(turns)-1] {
		cost.Phases[d.phaseAt(from)] += c.seen(from, turns[i+1])
	}
	return cost
}

// SeenUntil is the dip's end or, while it lasts, how far the feed has got.
func (d *Dip) SeenUntil(feed *projection.Feed) time.Time {
	if d.Open() {
		return projection.Latest(d.From, projection.Latest(feed.Newest, d.Tracking.AsOf))
	}
	return d.To
}

func wholeSeconds(length time.Duration) int { return int(math.Ceil(length.Seconds())) }

func (d *Dip) atZeroWithin(part projection.Interval, c clock) (total time.Duration) {
	for _, zero := range stretchesOf(d.Counts, part.To, func(c Count) bool { return c.Ready == 0 }) {
		if zero.Overlaps(part) {
			total += c.seen(projection.Latest(zero.From, part.From), projection.Earliest(zero.To, part.To))
		}
	}
	return total
}

// turnsWithin returns a stretch's two ends, and the times between them at which the phase may change.
func (d *Dip) turnsWithin(part projection.Interval) []time.Time {
	var turns []time.Time
	for _, r := range d.Replacements {
		turns = append(turns, r.Created, r.Scheduled, r.Running, r.Ready, r.Gone)
	}
	turns = slices.DeleteFunc(turns, func(t time.Time) bool { return !part.Contains(t) })
	turns = append(turns, part.From, part.To)
	slices.SortFunc(turns, time.Time.Compare)
	return slices.CompactFunc(turns, time.Time.Equal)
}

// phaseAt goes by the replacement that has got the least far, since the dip cannot end without it.
func (d *Dip) phaseAt(t time.Time) Phase {
	if d.ReplacementsOmitted > 0 && !t.Before(d.Replacements[len(d.Replacements)-1].Created) {
		return UnknownPhase
	}
	least := NoReplacement
	for _, r := range d.Replacements {
		phase := r.phaseAt(t)
		if d.BoundOnly && phase > WaitingForNode {
			continue // It counts from its binding.
		}
		if phase != NoReplacement && (least == NoReplacement || phase < least) {
			least = phase
		}
	}
	return least
}

// phaseAt is NoReplacement before the Pod was created, and once it is ready or gone.
func (r Replacement) phaseAt(t time.Time) Phase {
	hasPassed := func(step time.Time) bool { return !step.IsZero() && !t.Before(step) }
	switch {
	case !hasPassed(r.Created), hasPassed(r.Ready), hasPassed(r.Gone):
		return NoReplacement
	case !hasPassed(r.Scheduled):
		return WaitingForNode
	case r.Running.IsZero() && !r.Ready.IsZero():
		return UnknownPhase
	case !hasPassed(r.Running):
		return Starting
	}
	return BecomingReady
}

// MainObstacle is what held the dip up for the longest, if that was half of it or more.
func (d *Dip) MainObstacle(feed *projection.Feed) (main fact.Obstacle, found bool) {
	whole := projection.Interval{From: d.From, To: d.SeenUntil(feed)}
	held := map[fact.Obstacle]time.Duration{}
	for _, r := range d.Replacements {
		for i, hold := range r.Held {
			held[hold.Obstacle] = max(held[hold.Obstacle], r.lengthOfHold(i, whole.To))
		}
	}
	// These two keep a replacement from being made at all.
	unreplaced := d.CostWithin(whole, feed).Phases[NoReplacement]
	held[fact.OldPodTerminating], held[fact.CreateRefused] = unreplaced, unreplaced

	longest := whole.To.Sub(whole.From) / 2
	for _, obstacle := range d.Stuck {
		if held[obstacle] >= longest {
			main, longest, found = obstacle, held[obstacle], true
		}
	}
	return main, found
}

// lengthOfHold runs until the Pod got past the obstacle, met another, or went.
func (r Replacement) lengthOfHold(i int, dipEnd time.Time) time.Duration {
	hold, end := r.Held[i], projection.Sooner(projection.Sooner(r.Ready, r.Gone), dipEnd)
	if i+1 < len(r.Held) {
		end = projection.Earliest(end, r.Held[i+1].At)
	}
	switch hold.Obstacle {
	case fact.Unschedulable:
		end = projection.Sooner(end, r.Scheduled)
	case fact.ImagePull, fact.BadConfig:
		if r.Running.After(hold.At) {
			end = projection.Earliest(end, r.Running)
		}
	case fact.StaysNotReady:
		return end.Sub(hold.At) + patience // It is noted only once patience has run out.
	default:
	}
	return end.Sub(hold.At)
}
