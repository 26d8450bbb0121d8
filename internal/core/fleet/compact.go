package fleet

import (
	"cmp"
	"slices"

	"github.com/nodefall/nodefall/internal/core/bulk"
)

const (
	// maxGroups keeps a report over many days and clusters quick.
	maxGroups = 1000
	// maxStartTimes is how many different start times an hour keeps to the second.
	maxStartTimes = 500
)

// Compact bounds a day that is to be stored. It loses no Node-hour and no start, only some of their detail.
func (d *Day) Compact() {
	for i := range d.Starts {
		if starts := &d.Starts[i]; len(starts.Timed) > maxStartTimes {
			starts.Timed = roundedTimes(starts.Timed)
		}
	}
	slices.SortFunc(d.Groups, largestFirst)
	named := bulk.First(d.Groups, maxGroups, bulk.Record-bulk.Of(d.Starts))
	d.Groups = slices.Concat(named, withoutNames(d.Groups[len(named):]))
}

// roundedTimes rounds each time to two digits, which leaves at most 90 for each power of ten.
func roundedTimes(timed map[int]int) map[int]int {
	rounded := map[int]int{}
	for seconds, count := range timed {
		step := 1
		for seconds/step >= 100 {
			step *= 10
		}
		rounded[(seconds+step/2)/step*step] += count
	}
	return rounded
}

// withoutNames folds groups into one for each capacity.
func withoutNames(groups []GroupSeconds) (folded []GroupSeconds) {
	for _, group := range groups {
		i := slices.IndexFunc(folded, func(f GroupSeconds) bool { return f.Capacity == group.Capacity })
		if i < 0 {
			i = len(folded)
			folded = append(folded, GroupSeconds{Group: Group{Capacity: group.Capacity}})
		}
		for n, seconds := range group.Seconds {
			folded[i].Seconds[n] += seconds
		}
	}
	return folded
}

func largestFirst(a, b GroupSeconds) int {
	return cmp.Or(
		cmp.Compare(b.sum(), a.sum()),
		cmp.Compare(a.Zone, b.Zone),
		cmp.Compare(a.Pool, b.Pool),
		cmp.Compare(a.MachineType, b.MachineType),
		cmp.Compare(a.Capacity, b.Capacity),
	)
}

func (g GroupSeconds) sum() (sum int64) {
	for _, seconds := range g.Seconds {
		sum += seconds
	}
	return sum
}
