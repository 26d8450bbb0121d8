package budget

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The values of each cron field, as the cron library's bit sets.
const (
	everyMinute  = 1<<60 - 1
	everyHour    = 1<<24 - 1
	everyDay     = 1<<32 - 2
	everyMonth   = 1<<13 - 2
	everyWeekday = 1<<7 - 1
	// starBit is how the library marks a field written as * or ?.
	starBit = 1 << 63
)

// weekly reports whether the budget is the same in every week.
func (e entry) weekly() bool {
	return e.schedule == nil || e.schedule.Dom&everyDay == everyDay && e.schedule.Month&everyMonth == everyMonth
}

// Weekly reports whether the budget at an index is the same in every week.
func (p Policy) Weekly(index int) bool { return p.entries[index].weekly() }

// AsLocalTime rewrites the schedule at an index so that it fires at the times
// it names on a clock that is offset ahead of UTC. That can take several
// schedules. There are none if cron cannot say it, as for the day before the 1st.
func (p Policy) AsLocalTime(index int, offset time.Duration) []string {
	e := p.entries[index]
	if e.schedule == nil || e.neverComes() {
		return nil
	}
	const minutesPerDay = 24 * 60
	type slot struct {
		days string
		hour int
	}
	minutesAt := map[slot]uint64{}
	for _, hour := range members(e.schedule.Hour & everyHour) {
		for _, minute := range members(e.schedule.Minute & everyMinute) {
			utc := hour*60 + minute - int(offset/time.Minute) + minutesPerDay
			days, ok := e.shiftDays(utc/minutesPerDay - 1)
			if !ok {
				return nil
			}
			minutesAt[slot{days, utc % minutesPerDay / 60}] |= 1 << (utc % 60)
		}
	}
	type line struct {
		days    string
		minutes uint64
	}
	hoursOf := map[line]uint64{}
	for s, minutes := range minutesAt {
		hoursOf[line{s.days, minutes}] |= 1 << s.hour
	}
	var schedules []string
	for _, l := range slices.SortedFunc(maps.Keys(hoursOf), func(a, b line) int {
		return cmp.Or(cmp.Compare(hoursOf[a], hoursOf[b]), cmp.Compare(a.days, b.days), cmp.Compare(a.minutes, b.minutes))
	}) {
		schedules = append(schedules, cronField(l.minutes, everyMinute, nil)+" "+cronField(hoursOf[l], everyHour, nil)+" "+l.days)
	}
	return schedules
}

var weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// shiftDays writes the last three cron fields, moved by -1, 0 or 1 days.
func (e entry) shiftDays(by int) (string, bool) {
	days, months, week := e.schedule.Dom&everyDay, e.schedule.Month&everyMonth, e.schedule.Dow&everyWeekday
	// When both day fields are restricted either may match, so a full one is every day.
	if either := (e.schedule.Dom|e.schedule.Dow)&starBit == 0; either && (days == everyDay || week == everyWeekday) {
		days, week = everyDay, everyWeekday
	}
	if by != 0 && !e.weekly() {
		// Only the 2nd to the 27th have both neighbours in the same month, in every month.
		const inner = 1<<28 - 4
		if days&^inner != 0 || week != everyWeekday && months != everyMonth {
			return "", false
		}
		days = bits.RotateLeft64(days, by)
	}
	turn := (by + 7) % 7
	week = (week<<turn | week>>(7-turn)) & everyWeekday
	return cronField(days, everyDay, nil) + " " + cronField(months, everyMonth, nil) + " " + cronField(week, everyWeekday, weekdays), true
}

func members(set uint64) []int {
	var values []int
	for ; set != 0; set &= set - 1 {
		values = append(values, bits.TrailingZeros64(set))
	}
	return values
}

// cronField writes a set as *, or as values and ranges.
func cronField(set, every uint64, names []string) string {
	if set == every {
		return "*"
	}
	name := func(value int) string {
		if names != nil {
			return names[value]
		}
		return strconv.Itoa(value)
	}
	var parts []string
	for set != 0 {
		first := bits.TrailingZeros64(set)
		run := bits.TrailingZeros64(^(set >> first))
		if run < 3 {
			parts, run = append(parts, name(first)), 1
		} else {
			parts = append(parts, name(first)+"-"+name(first+run-1))
		}
		set &^= (1<<run - 1) << first
	}
	return strings.Join(parts, ",")
}
