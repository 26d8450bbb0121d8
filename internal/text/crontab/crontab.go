// Package crontab reads a schedule of five cron fields, and says when it fires.
package crontab

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/nodefall/nodefall/internal/text/timetext"
)

// longestPause is over the 8 years that can lie between two leap days.
const longestPause = 16 * 366 * 24 * time.Hour

var (
	zonePrefix = regexp.MustCompile(`^(?:CRON_)?TZ=(\S*)`)
	fieldNames = []string{"minute (0-59)", "hour (0-23)", "day of the month (1-31)", "month (1-12 or JAN-DEC)", "day of the week (0-6 or SUN-SAT)"}

	errForm     = errors.New("use five cron fields, such as 0 9 * * MON for Mondays at 09:00, or @hourly, @daily, @weekly or @monthly")
	errTooOften = errors.New("it would fire more than once an hour: give one minute in the first field, as in 0 9 * * MON")
	errNever    = errors.New("it would never fire: no month of it has such a day")
	errZone     = errors.New("its CRON_TZ is not a zone: use a name such as Asia/Seoul")
)

// Schedule fires at most once an hour.
type Schedule struct{ spec *cron.SpecSchedule }

// Parse reads the fields in the zone, unless they follow a CRON_TZ of their own.
// Its errors do not quote the text, which may be a secret in the wrong place.
func Parse(text string, zone *time.Location) (Schedule, error) {
	text = strings.TrimSpace(text)
	if prefix := zonePrefix.FindStringSubmatch(text); prefix != nil {
		var err error
		if zone, err = timetext.ParseZone(prefix[1]); err != nil || prefix[1] == "" {
			return Schedule{}, errZone
		}
		text = strings.TrimSpace(text[len(prefix[0]):])
	}
	spec, err := parseFields(text)
	if err != nil {
		return Schedule{}, err
	}
	spec.Location = zone
	schedule := Schedule{spec}
	if len(values(spec.Minute)) > 1 {
		return Schedule{}, errTooOften
	}
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return Schedule{}, errNever
	}
	return schedule, nil
}

func parseFields(text string) (*cron.SpecSchedule, error) {
	fields := strings.Fields(text)
	// The library panics at a zone that nothing follows.
	if zonePrefix.MatchString(text) {
		return nil, errForm
	}
	if len(fields) == len(fieldNames) {
		for i, field := range fields {
			if !isValid(i, field) {
				return nil, fmt.Errorf("field %d is not a valid %s", i+1, fieldNames[i])
			}
		}
	}
	parsed, err := cron.ParseStandard(text)
	spec, hasFields := parsed.(*cron.SpecSchedule) // @every has none.
	if err != nil || !hasFields {
		return nil, errForm
	}
	return spec, nil
}

// isValid tries one field among stars.
func isValid(position int, field string) bool {
	alone := slices.Repeat([]string{"*"}, len(fieldNames))
	alone[position] = field
	_, err := cron.ParseStandard(strings.Join(alone, " "))
	return err == nil && strings.Trim(field, ",") != ""
}

// Zone is the one in which the fields are read.
func (s Schedule) Zone() *time.Location { return s.spec.Location }

// Before returns the last firing that is earlier than t.
// It reads the clock at each step, since the library's search skips a day whose clocks change at midnight.
func (s Schedule) Before(t time.Time) time.Time {
	at := t.Add(-time.Nanosecond).Truncate(time.Minute).UTC()
	// Clocks change by whole quarters of an hour, so these steps pass no firing.
	const quarter = 15
	minute := values(s.spec.Minute)[0]
	at = at.Add(-time.Duration((at.In(s.Zone()).Minute()+60-minute)%quarter) * time.Minute)
	for ; t.Sub(at) < longestPause; at = at.Add(-quarter * time.Minute) {
		if s.FiresAt(at) {
			return at
		}
	}
	return time.Time{}
}

// FiresAt reports whether t is a firing.
func (s Schedule) FiresAt(t time.Time) bool {
	t = t.In(s.Zone())
	isDay, isWeekday := has(s.spec.Dom, t.Day()), has(s.spec.Dow, int(t.Weekday()))
	isDate := isDay && isWeekday || s.takesEitherDay() && (isDay || isWeekday)
	return isDate && has(s.spec.Month, int(t.Month())) &&
		has(s.spec.Hour, t.Hour()) && has(s.spec.Minute, t.Minute()) && t.Second() == 0 && t.Nanosecond() == 0
}

// takesEitherDay is true if the schedule names both days of the month and days of the week.
func (s Schedule) takesEitherDay() bool { return s.spec.Dom&star == 0 && s.spec.Dow&star == 0 }

// Pattern matches the times at which each of its lists holds the clock's value. Sunday is 0.
type Pattern struct {
	Minutes, Hours, Days, Months, Weekdays []int
}

// Patterns lists what the schedule fires at. There are two if it names both days of the month
// and days of the week, since cron then takes either.
func (s Schedule) Patterns() []Pattern {
	whole := Pattern{
		Minutes: values(s.spec.Minute), Hours: values(s.spec.Hour),
		Days: values(s.spec.Dom), Months: values(s.spec.Month), Weekdays: values(s.spec.Dow),
	}
	if !s.takesEitherDay() {
		return []Pattern{whole}
	}
	byDay, byWeekday := whole, whole
	byDay.Weekdays = values(everyWeekday)
	byWeekday.Days = values(everyDay)
	return []Pattern{byDay, byWeekday}
}

// The library keeps a field as a set of bits, whose highest says that it was a star.
const (
	star         = 1 << 63
	everyWeekday = 1<<7 - 1
	everyDay     = 1<<32 - 2
)

func has(field uint64, value int) bool { return field&(1<<value) != 0 }

func values(field uint64) (list []int) {
	for rest := field &^ star; rest != 0; rest &= rest - 1 {
		list = append(list, bits.TrailingZeros64(rest))
	}
	return list
}
