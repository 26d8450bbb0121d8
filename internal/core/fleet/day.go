package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	hoursInDay = 24
	// DayLength is that of a day in UTC.
	DayLength = hoursInDay * time.Hour
)

// Day is a cluster's usage in one day in UTC, hour by hour.
type Day struct {
	// Covers is the part of the day in which the feed ran.
	Covers projection.Interval `json:"covers"`
	Groups []GroupSeconds      `json:"groups,omitempty"`
	// Starts has an item for each hour in which Nodes were created.
	Starts []HourStarts `json:"starts,omitempty"`
	// Unreadable counts the Node records that were damaged.
	Unreadable int `json:"unreadable,omitempty"`
}

// GroupSeconds is how long a group's Nodes ran in each hour of a day.
type GroupSeconds struct {
	Group
	Seconds [hoursInDay]int64 `json:"seconds"`
}

// HourStarts is Usage's Starts and Untimed for the Nodes that were created in one hour of a day.
type HourStarts struct {
	Hour    int         `json:"hour"`
	Timed   map[int]int `json:"timed,omitempty"`
	Untimed int         `json:"untimed,omitempty"`
}

// DayOf returns the day in UTC that contains t.
func DayOf(t time.Time) projection.Interval {
	start := t.UTC().Truncate(DayLength)
	return projection.Interval{From: start, To: start.Add(DayLength)}
}

// IsWhole reports whether the day has the parts that its readers take for granted.
func (d *Day) IsWhole() bool {
	if Length(d.Covers) <= 0 || d.Covers.To.After(DayOf(d.Covers.From).To) {
		return false
	}
	return !slices.ContainsFunc(d.Starts, func(s HourStarts) bool { return s.Hour < 0 || s.Hour >= hoursInDay })
}

// hour is the part of one of its hours that the day covers.
func (d *Day) hour(n int) projection.Interval {
	start := DayOf(d.Covers.From).From.Add(time.Duration(n) * time.Hour)
	return Overlap(d.Covers, projection.Interval{From: start, To: start.Add(time.Hour)})
}

// AddDay adds the part of a day that lies in a window. An hour that the window cuts gives its share of the
// Node-hours. Its starts go to the window that has its middle, so two windows that meet never share one.
func (u *Usage) AddDay(day *Day, window projection.Interval) {
	if !day.Covers.Overlaps(window) {
		return
	}
	var shares [hoursInDay]float64
	for n := range shares {
		if hour := day.hour(n); Length(hour) > 0 {
			shares[n] = Length(Overlap(hour, window)).Seconds() / Length(hour).Seconds()
		}
	}
	for i := range day.Groups {
		var seconds float64
		for n, share := range shares {
			seconds += share * float64(day.Groups[i].Seconds[n])
		}
		if seconds > 0 {
			u.Hours[day.Groups[i].Group] += seconds / time.Hour.Seconds()
		}
	}
	for _, starts := range day.Starts {
		hour := day.hour(starts.Hour)
		if !window.Contains(hour.From.Add(Length(hour) / 2)) {
			continue
		}
		for seconds, count := range starts.Timed {
			u.Starts[seconds] += count
		}
		u.Untimed += starts.Untimed
	}
	u.Unreadable = max(u.Unreadable, day.Unreadable) // Each day counts the same records.
}

// WithStartsOf returns the day with an earlier total's start times for the hours whose Pods may have expired since.
func (d *Day) WithStartsOf(earlier *Day, podsKeptFrom time.Time) Day {
	merged := *d
	merged.Starts = slices.Clone(d.Starts)
	for _, old := range earlier.Starts {
		i := slices.IndexFunc(d.Starts, func(s HourStarts) bool { return s.Hour == old.Hour })
		if i < 0 || !d.hour(old.Hour).From.Before(podsKeptFrom) {
			continue
		}
		starts := &merged.Starts[i]
		if gained := old.timedNodes() - starts.timedNodes(); gained > 0 {
			starts.Timed = maps.Clone(old.Timed)
			starts.Untimed = max(0, starts.Untimed-gained)
		}
	}
	return merged
}

func (s HourStarts) timedNodes() (nodes int) {
	for _, count := range s.Timed {
		nodes += count
	}
	return nodes
}

// DayCounter adds runs up to a Day.
type DayCounter struct {
	covers  projection.Interval
	seconds map[Group]*[hoursInDay]int64
	starts  [hoursInDay]HourStarts
}

// NewDayCounter returns a counter for all or a part of one day in UTC.
func NewDayCounter(covers projection.Interval) *DayCounter {
	return &DayCounter{covers: covers, seconds: map[Group]*[hoursInDay]int64{}}
}

// Add counts the part of a run that the counter covers.
func (c *DayCounter) Add(run Run) {
	if run.IsNew && c.covers.Contains(run.From) {
		c.addStart(run)
	}
	ran := Overlap(run.Interval, c.covers)
	if Length(ran) == 0 {
		return
	}
	seconds := c.seconds[run.Group]
	if seconds == nil {
		seconds = new([hoursInDay]int64)
		c.seconds[run.Group] = seconds
	}
	const hour = int64(time.Hour / time.Second)
	midnight := DayOf(c.covers.From).From.Unix()
	from, to := ran.From.Unix()-midnight, ran.To.Unix()-midnight
	for n := from / hour; n*hour < to; n++ {
		seconds[n] += min(to, (n+1)*hour) - max(from, n*hour)
	}
}

func (c *DayCounter) addStart(run Run) {
	starts := &c.starts[run.From.UTC().Hour()]
	if !run.IsTimed {
		starts.Untimed++
		return
	}
	if starts.Timed == nil {
		starts.Timed = map[int]int{}
	}
	starts.Timed[run.StartSeconds]++
}

// Day returns what was counted, the largest group first.
func (c *DayCounter) Day() Day {
	day := Day{Covers: c.covers}
	for group, seconds := range c.seconds {
		day.Groups = append(day.Groups, GroupSeconds{Group: group, Seconds: *seconds})
	}
	slices.SortFunc(day.Groups, largestFirst)
	for n, starts := range c.starts {
		if starts.Untimed > 0 || len(starts.Timed) > 0 {
			starts.Hour = n
			day.Starts = append(day.Starts, starts)
		}
	}
	return day
}
