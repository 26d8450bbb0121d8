package report

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const (
	maxBars   = 90
	maxXTicks = 5
	maxYTicks = 4

	minute, hour, day = 60, 60 * 60, 24 * 60 * 60
)

var (
	timeSteps = []int64{minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day}
)

// plot is a bar chart. It is laid out in percent, so that its text keeps its size at any width.
type plot struct {
	Title, Zone    string
	XTicks, YTicks []tick
	Bars, Gaps     []bar
}

type tick struct {
	At    percent
	Label string
}

type bar struct {
	X, Y, Width, Height, Middle percent
	// Hint shows on hovering.
	Hint  string
	Alarm bool
}

type percent float64

func (p percent) String() string { return strconv.FormatFloat(100*float64(p), 'f', 2, 64) + "%" }

// Alarms reports whether any bar is marked.
func (p *plot) Alarms() bool { return slices.ContainsFunc(p.Bars, func(b bar) bool { return b.Alarm }) }

// draw gives each count a slot of the same width, and a round scale.
func (p *plot) draw(counts []int, describe func(slot int, b *bar)) {
	most, step := slices.Max(counts), 1
	for i := 0; step*maxYTicks < most; i++ {
		step = []int{2, 5, 10}[i%3] * int(math.Pow10(i/3))
	}
	top := (most + step - 1) / step * step
	for value := 0; value <= top; value += step {
		p.YTicks = append(p.YTicks, tick{1 - percent(value)/percent(top), strconv.Itoa(value)})
	}
	width := 1 / percent(len(counts))
	for slot, count := range counts {
		if count == 0 {
			continue
		}
		// A single loss must still show beside a storm.
		height, left := max(percent(count)/percent(top), 0.02), percent(slot)*width
		b := bar{X: left + width/10, Y: 1 - height, Width: width * 0.8, Height: height, Middle: left + width/2}
		describe(slot, &b)
		p.Bars = append(p.Bars, b)
	}
}

// timeStep is the shortest round number of seconds that cuts a length into at most so many parts.
func timeStep(length, parts int64) int64 {
	step := timeSteps[0]
	for i := 1; step*parts < length; i++ {
		if step *= 2; i < len(timeSteps) {
			step = timeSteps[i]
		}
	}
	return step
}

// lossesByMinute is all that the timeline needs, as its shortest step is a minute. It goes by the minute's Unix time.
type lossesByMinute map[int64]minuteOfLosses

type minuteOfLosses struct {
	count int32
	// hurt is set if one of them hit a service in an outage.
	hurt bool
}

func (m lossesByMinute) add(e episode.Episode) {
	inOutage := map[[2]string]bool{}
	for _, row := range e.Workloads {
		if row.Severe() {
			inOutage[[2]string{row.Namespace, row.Name}] = true
		}
	}
	wasInOutage := func(pod episode.Pod) bool {
		return inOutage[[2]string{pod.Namespace, pod.Workload}]
	}
	for _, loss := range e.Losses {
		start := loss.At.Truncate(time.Minute).Unix()
		m[start] = minuteOfLosses{count: m[start].count + 1, hurt: m[start].hurt || slices.ContainsFunc(loss.Pods, wasInOutage)}
	}
}

func (r *Report) timeline(kind string, minutes lossesByMinute) *plot {
	from, to := r.From.Unix(), r.To.Unix()
	step := timeStep(to-from, maxBars)
	// One offset holds for the whole axis, so that its steps are even.
	zoneName, seconds := timetext.In(r.To, r.zone()).Zone()
	offset := int64(seconds)
	from -= ((from+offset)%step + step) % step
	slots := (to-from)/step + 1
	place := func(second int64) percent { return percent(second-from) / percent(slots*step) }

	counts, hurt := make([]int, slots), make([]bool, slots)
	for start, losses := range minutes {
		slot := max(start-from, 0) / step
		counts[slot] += int(losses.count)
		hurt[slot] = hurt[slot] || losses.hurt
	}
	p := &plot{Zone: zoneName, Title: kind + " losses: Nodes per " + span(float64(step))}
	p.draw(counts, func(slot int, b *bar) {
		b.Hint, b.Alarm = plural(counts[slot], "Node")+" from "+r.instant(time.Unix(from+int64(slot)*step, 0)), hurt[slot]
	})
	every := timeStep(to-r.From.Unix(), maxXTicks)
	for at := from + (every-(from+offset)%every)%every; at <= from+slots*step; at += every {
		p.XTicks = append(p.XTicks, tick{place(at), tickLabel(at+offset, every)})
	}
	for _, gap := range r.Gaps {
		left, right := place(gap.From.Unix()), place(gap.To.Unix())
		right = max(right, left+0.002)
		if last := len(p.Gaps) - 1; last >= 0 && left <= p.Gaps[last].X+p.Gaps[last].Width {
			p.Gaps[last].Width = max(p.Gaps[last].Width, right-p.Gaps[last].X)
		} else {
			p.Gaps = append(p.Gaps, bar{X: left, Width: right - left})
		}
	}
	return p
}

// tickLabel takes seconds to which the zone's offset was added.
func tickLabel(second, every int64) string {
	layout := "15:04"
	switch {
	case every > 30*day:
		layout = "Jan 2006"
	case every == day:
		layout = "Mon 2"
	case second%day == 0:
		layout = "2 Jan"
	}
	return time.Unix(second, 0).UTC().Format(layout)
}
