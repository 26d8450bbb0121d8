package projection

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	// keptRepeats is how many of a Pod's first deletes, evictions, terminal statuses or updates are kept, of each kind.
	keptRepeats = 10
	// refusalSlot is a stretch of which a workload's first and last refused creates are kept. It is well within a settle margin.
	refusalSlot = 10 * time.Second
	// repeatSlot is a stretch in which a name's repeats without a UID share one record.
	repeatSlot = 10 * time.Minute
)

// mayRepeat is true of the events that say the same when they come again: all but those of readiness, obstacles and refusals.
func mayRepeat(e fact.Event) bool {
	return e.Kind != fact.PodRefused && !tellsOfReadiness(e) && !tellsOnlyOfObstacle(e)
}

// dropRepeats keeps the first events of each kind, and the witnesses. While the Pod's end is open it
// keeps the last two as well: the last may date that end, and the one before says from when it was in doubt.
func (p *Pod) dropRepeats() {
	if len(p.Events) <= keptRepeats {
		return
	}
	isWitness, counts := p.witnesses(), map[fact.Kind]int{}
	all := p.Events
	p.Events = all[:0]
	for i, e := range all {
		if !mayRepeat(e) {
			p.Events = append(p.Events, e)
			continue
		}
		counts[e.Kind]++
		if counts[e.Kind] <= keptRepeats || isWitness[i] || i >= len(all)-2 && !p.isOverBy(len(p.Events)) {
			p.Events = append(p.Events, e)
		}
	}
	clear(all[len(p.Events):])
}

// dropRefusals keeps the first and the last of each slot.
func (p *Pod) dropRefusals() {
	for i := len(p.Events) - 2; i > 0; i-- {
		if p.Events[i-1].At.Truncate(refusalSlot).Equal(p.Events[i+1].At.Truncate(refusalSlot)) {
			p.Events = slices.Delete(p.Events, i, i+1)
		}
	}
}

// Repeat says what an event changes if it only says again what earlier ones of its Pod did.
type Repeat struct {
	// From is the time before which it changes no answer. It is Forever if it changes none at all, and zero if it is no repeat.
	From time.Time
	// OneOfMany is set if enough of its kind came before it.
	OneOfMany bool
}

// IsIdle reports whether the event changes no answer.
func (r Repeat) IsIdle() bool { return r.From.Equal(Forever) }

// RepeatOf judges an event that was added to the record, whether or not that kept it. It goes by
// the earlier events, and so a redelivery of one that changed an answer is never taken for idle.
func (p *Pod) RepeatOf(e fact.Event) Repeat {
	i, kept := slices.BinarySearchFunc(p.Events, e, fact.Compare)
	if i == 0 || !mayRepeat(e) || kept && p.witnesses()[i] {
		return Repeat{}
	}
	sameKind := 0
	for _, earlier := range p.Events[:i] {
		if earlier.Kind == e.Kind && mayRepeat(earlier) {
			sameKind++
		}
	}
	repeat := Repeat{From: p.Events[i-1].At, OneOfMany: sameKind >= keptRepeats}
	if p.isOverBy(i) {
		repeat.From = Forever
	}
	return repeat
}

// RepeatsAmong judges facts without a UID, which all give one name, as if they had been added to the Pods of that name.
// It also returns the Life of the Pod that each happened to.
func RepeatsAmong(sameName []Pod, facts []fact.Fact) ([]Repeat, []Life) {
	records := make([]Pod, len(facts))
	for i, f := range facts {
		records[i].Add(f)
	}
	pods := attachUIDlessEvents(slices.Clone(sameName), records)
	repeats, lives := make([]Repeat, len(facts)), make([]Life, len(facts))
	for _, pod := range pods {
		life := pod.Life()
		for i, f := range facts {
			if pod.holds(f.Event) {
				repeats[i], lives[i] = pod.RepeatOf(f.Event), life
			}
		}
	}
	return repeats, lives
}

func (p *Pod) holds(e fact.Event) bool {
	_, found := slices.BinarySearchFunc(p.Events, e, fact.Compare)
	return found
}

// RepeatKey identifies the record that a fact without a UID shares with the other repeats around its time.
func RepeatKey(f fact.Fact) string {
	f.ID = fact.NewID("repeats", f.Namespace, string(f.Kind), f.At.Truncate(repeatSlot).Format(time.RFC3339))
	return PodKey(f)
}

// AddRepeat is Add for the record under a RepeatKey. That holds one event: the latest, unless it is idle.
func (p *Pod) AddRepeat(f fact.Fact, repeat Repeat) Outcome {
	if len(p.Events) > 0 && (repeat.IsIdle() || fact.Compare(f.Event, p.Events[0]) <= 0) {
		return Duplicate
	}
	p.Events = nil
	return p.Add(f)
}
