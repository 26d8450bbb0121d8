// Package dipplot draws a dip for an HTML page.
package dipplot

import (
	"cmp"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const (
	// maxTicks is as many labels as a phone has room for.
	maxTicks = 4
	day      = 24 * time.Hour
)

// Templates defines "dip", which draws a Plot, and "dip-style", which is its CSS.
// The page must set the colours --ink, --soft, --rule, --blue and --gap.
//
//go:embed plot.html
var Templates string

var timeSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// Plot shows a dip's ready and wanted Pods as steps. It is laid out in percent, so that its text keeps its size at any width.
type Plot struct {
	BoundOnly  bool
	Incomplete bool
	Zone       string
	// Ready, Wanted and Area are SVG paths in a box of 100 by 100.
	Ready, Wanted, Area string
	XTicks, YTicks      []tick
	Gaps                []band
}

type tick struct {
	At    percent
	Label string
}

type band struct{ X, Width percent }

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// scale places times and counts in a plot.
type scale struct {
	from, to time.Time
	top      int
}

func (s scale) x(t time.Time) percent {
	share := t.Sub(s.from).Seconds() / s.to.Sub(s.from).Seconds()
	return percent(100 * min(max(share, 0), 1))
}

func (s scale) y(count int) percent { return 100 - 100*percent(count)/percent(s.top) }

// Of draws a dip that lasts only as far as the feed has got.
func Of(d *dip.Dip, asOf time.Time, zone *time.Location) Plot {
	end := d.To
	if d.Open() {
		end = projection.Latest(asOf, d.From)
	}
	// The margins show the counts before the first hit, and those at the end.
	margin := max(end.Sub(d.From)/12, time.Second)
	// One offset holds for the whole axis, so that its steps are even.
	axisZone := time.FixedZone(timetext.In(d.From, zone).Zone())
	s := scale{from: d.From.Add(-margin).In(axisZone), to: end.Add(margin), top: 1}
	if !d.Open() {
		end = s.to
	}
	counts := append([]dip.Count{{At: s.from, Ready: d.Before, Wanted: d.Wanted}}, d.Counts...)
	for _, c := range counts {
		s.top = max(s.top, c.Ready, c.Wanted)
	}

	p := Plot{BoundOnly: d.BoundOnly, Incomplete: !d.Complete, Zone: s.from.Format("MST"), XTicks: s.timeTicks(), YTicks: s.countTicks()}
	p.Ready = s.steps(counts, end, func(c dip.Count) int { return c.Ready })
	p.Wanted = s.steps(counts, end, func(c dip.Count) int { return c.Wanted })
	p.Area = p.Ready + "V100H0Z"
	for _, gap := range d.Gaps {
		left, right := s.x(gap.From), s.x(cmp.Or(gap.To, s.to))
		p.Gaps = append(p.Gaps, band{X: left, Width: max(right-left, 0.5)})
	}
	return p
}

func (s scale) steps(counts []dip.Count, end time.Time, value func(dip.Count) int) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %.2f", s.y(value(counts[0])))
	for _, c := range counts[1:] {
		fmt.Fprintf(&path, "H%.2fV%.2f", s.x(c.At), s.y(value(c)))
	}
	fmt.Fprintf(&path, "H%.2f", s.x(end))
	return path.String()
}

func (s scale) countTicks() (ticks []tick) {
	counts := []int{0, s.top}
	if s.top > 1 {
		counts = append(counts, s.top/2)
	}
	for _, count := range counts {
		ticks = append(ticks, tick{s.y(count), strconv.Itoa(count)})
	}
	return ticks
}

func (s scale) timeTicks() (ticks []tick) {
	step := timeStep(s.to.Sub(s.from))
	for at := timetext.Truncate(s.from, step).Add(step); at.Before(s.to); at = at.Add(step) {
		layout := "15:04"
		switch {
		case at.Equal(timetext.Truncate(at, day)):
			layout = "2 Jan"
		case step < time.Minute:
			layout = time.TimeOnly
		}
		ticks = append(ticks, tick{s.x(at), at.Format(layout)})
	}
	return ticks
}

// timeStep is the shortest round step that gives a length at most maxTicks labels.
func timeStep(length time.Duration) time.Duration {
	for _, step := range timeSteps {
		if step*maxTicks >= length {
			return step
		}
	}
	return (length/maxTicks + day).Truncate(day)
}
