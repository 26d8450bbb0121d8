package dip

import (
	"slices"
	"sort"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// step is a count that holds from an instant on.
type step struct {
	at    time.Time
	count int
}

// timeline is a count of Pods over time, with one step for each instant.
type timeline []step

// countOver adds up the stretches in which each Pod counts.
func countOver(stretches []projection.Interval) timeline {
	changes := make([]step, 0, 2*len(stretches))
	for _, s := range stretches {
		changes = append(changes, step{s.From, +1})
		if !s.To.Equal(projection.Forever) {
			changes = append(changes, step{s.To, -1})
		}
	}
	slices.SortFunc(changes, func(a, b step) int { return a.at.Compare(b.at) })
	var line timeline
	count := 0
	for i, change := range changes {
		count += change.count
		if i+1 == len(changes) || !changes[i+1].at.Equal(change.at) {
			line = append(line, step{change.at, count})
		}
	}
	return line
}

// after returns the steps that come later than t.
func (l timeline) after(t time.Time) timeline {
	return l[sort.Search(len(l), func(i int) bool { return l[i].at.After(t) }):]
}

func (l timeline) until(t time.Time) timeline { return l[:len(l)-len(l.after(t))] }

func (l timeline) at(t time.Time) int {
	if past := l.until(t); len(past) > 0 {
		return past[len(past)-1].count
	}
	return 0
}

func (l timeline) justBefore(t time.Time) int { return l.at(t.Add(-time.Nanosecond)) }

// lowest is the lowest count from one time to another.
func (l timeline) lowest(from, to time.Time) int {
	fewest := l.at(from)
	for _, s := range l.after(from).until(to) {
		fewest = min(fewest, s.count)
	}
	return fewest
}
