package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/nodefall/nodefall/internal/text/timetext"
)

func whole(n int) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return whole(n) + " " + noun
}

// amount has a decimal only where that tells something.
func amount(value float64) string {
	if math.Abs(value) >= 100 {
		return whole(int(math.Round(value)))
	}
	if value != 0 && math.Abs(value) < 0.1 {
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
	return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
}

// share never rounds a part to none or to all.
func share(part, all float64) string {
	percent := math.Round(100 * part / all)
	if part > 0 && part < all {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}

func (r *Report) money(value float64) string {
	text := strconv.FormatFloat(value, 'f', 2, 64)
	if math.Abs(value) >= 100 {
		text = amount(value)
	}
	return strings.TrimSpace(text + " " + r.Currency)
}

func atLeast(complete bool, count string) string {
	if complete {
		return count
	}
	return "at least " + count
}

// maybe marks a figure that may be too high as well as too low.
func maybe(sure bool, count string) string {
	if sure {
		return count
	}
	return "maybe " + count
}

func instant(t time.Time, zone *time.Location) string {
	return timetext.In(t, zone).Format("2006-01-02 15:04 MST")
}

func (r *Report) instant(t time.Time) string { return instant(t, r.zone()) }

// span words seconds in its two largest units.
func span[N int | float64](seconds N) string {
	if seconds < 10 {
		return strconv.FormatFloat(math.Round(float64(seconds)*10)/10, 'f', -1, 64) + " s"
	}
	units := []struct {
		name string
		size int64
	}{{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}}
	left := int64(math.Round(float64(seconds)))
	for left < units[0].size {
		units = units[1:]
	}
	var parts []string
	for _, unit := range units[:min(len(units), 2)] {
		if left >= unit.size {
			parts = append(parts, fmt.Sprintf("%d %s", left/unit.size, unit.name))
		}
		left %= unit.size
	}
	return strings.Join(parts, " ")
}

// timeLost gives the time at zero or, if there was none, the time short.
func timeLost(atZero, short int) string {
	switch {
	case atZero > 0:
		return span(atZero) + " at zero"
	case short > 0:
		return span(short) + " short of Pods"
	}
	return "not timed"
}

// timed is "-" for a figure that has no cases.
func timed(seconds *float64) string {
	if seconds == nil {
		return "-"
	}
	return span(*seconds)
}
