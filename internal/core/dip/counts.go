package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// maxCounts bounds the course that a dip keeps.
const maxCounts = 300

// countUntil pairs ready with wanted from the start, up to the first count that is the last. It returns when that was, or Forever.
func countUntil(ready, wanted timeline, start time.Time, isLast func(Count) bool) ([]Count, time.Time) {
	now := Count{At: start, Ready: ready.at(start), Wanted: wanted.at(start)}
	ready, wanted = ready.after(start), wanted.after(start)
	counts := []Count{now}
	for !isLast(now) {
		now.At = projection.Forever
		for _, line := range []timeline{ready, wanted} {
			if len(line) > 0 {
				now.At = projection.Earliest(now.At, line[0].at)
			}
		}
		if now.At.Equal(projection.Forever) {
			break
		}
		if len(ready) > 0 && ready[0].at.Equal(now.At) {
			now.Ready, ready = ready[0].count, ready[1:]
		}
		if len(wanted) > 0 && wanted[0].at.Equal(now.At) {
			now.Wanted, wanted = wanted[0].count, wanted[1:]
		}
		if last := counts[len(counts)-1]; now.Ready != last.Ready || now.Wanted != last.Wanted {
			counts = append(counts, now)
		}
	}
	return counts, now.At
}

func fewestOf(counts []Count) int {
	return slices.MinFunc(counts, func(a, b Count) int { return a.Ready - b.Ready }).Ready
}

// secondsAtZero counts up to end, or as far as the feed has got.
func secondsAtZero(counts []Count, end time.Time, c clock) int {
	if end.Equal(projection.Forever) {
		end = c.now
	}
	var total time.Duration
	for _, stretch := range stretchesOf(counts, end, func(c Count) bool { return c.Ready == 0 }) {
		total += c.seen(stretch.From, projection.Earliest(stretch.To, end))
	}
	return wholeSeconds(total)
}

// thin keeps the first count, the last, and the lowest of each run between them.
func thin(counts []Count) []Count {
	if len(counts) <= maxCounts {
		return counts
	}
	middle := counts[1 : len(counts)-1]
	thinned := []Count{counts[0]}
	for run := range slices.Chunk(middle, len(middle)/(maxCounts/2)+1) {
		thinned = append(thinned, slices.MinFunc(run, func(a, b Count) int { return a.Ready - b.Ready }))
	}
	return append(thinned, counts[len(counts)-1])
}

// CatchUp adds the time that an open dip has spent at zero since it was last worked out.
func (d *Dip) CatchUp(feed *projection.Feed) {
	if !d.Open() || d.ReadyNow > 0 || !feed.Newest.After(d.Tracking.AsOf) {
		return
	}
	c := clock{now: feed.Newest, gaps: feed.Gaps()}
	if len(d.Counts) < maxCounts/2 {
		d.SecondsAtZero = secondsAtZero(d.Counts, projection.Forever, c)
	} else {
		d.SecondsAtZero += int(c.seen(d.Tracking.AsOf, c.now).Seconds())
	}
	d.Tracking.AsOf = c.now
}
