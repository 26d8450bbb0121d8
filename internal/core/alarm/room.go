package alarm

import "slices"

const (
	// maxKnown is how many services one group knows of. One past it is not noticed to fall again.
	maxKnown = 1000
	// toldBytes bounds what all the groups of one message know. Its record holds that twice while a notification is on its way.
	toldBytes = 300_000
	// knownBytes and mutedBytes are what a list's item takes beside its names, and longestItem the most that it takes in all.
	knownBytes  = 160
	mutedBytes  = 45
	longestItem = 1000
)

func (s Subject) bytes() int { return len(s.Service) + len(s.Kind) + len(s.FirstTwin) }

func (a *Audience) items() int { return len(a.Known) + len(a.Muted) }

func bytesOf(told []Audience) (total int) {
	for _, a := range told {
		for _, known := range a.Known {
			total += knownBytes + known.bytes()
		}
		for _, muted := range a.Muted {
			total += mutedBytes + muted.bytes()
		}
	}
	return total
}

// fullest returns the group that knows the most.
func fullest(told []Audience) *Audience {
	most := &told[0]
	for i := range told {
		if told[i].items() > most.items() {
			most = &told[i]
		}
	}
	return most
}

// fit has the groups that know the most forget what they learnt last, until all fit in one record. Each keeps one service.
func fit(told []Audience) {
	for excess := bytesOf(told) - toldBytes; excess > 0; {
		switch a := fullest(told); {
		case a.items() <= 1:
			return
		case len(a.Muted) >= len(a.Known):
			excess -= mutedBytes + a.Muted[len(a.Muted)-1].bytes()
			a.Muted = slices.Clip(a.Muted[:len(a.Muted)-1])
		default:
			excess -= knownBytes + a.Known[len(a.Known)-1].bytes()
			a.Known = slices.Clip(a.Known[:len(a.Known)-1])
		}
	}
}

// roomIn returns whether a group could learn of a further service. One that could not
// must not be notified of it, or it would be again and again.
func roomIn(told []Audience) func(*Audience) bool {
	if bytesOf(told)+longestItem <= toldBytes {
		return func(a *Audience) bool { return len(a.Known) < maxKnown }
	}
	most := fullest(told).items()
	return func(a *Audience) bool { return len(a.Known) < maxKnown && a.items()+1 < most }
}
