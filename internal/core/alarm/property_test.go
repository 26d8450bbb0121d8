package alarm_test

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/dev/simulate/churn"
)

var origin = time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// blur is how many seconds the story's account and the log may differ by.
const blur = 2

// shortfall is a dip as the story's own account has it, in seconds from the origin.
type shortfall struct {
	from, to int
	// mayBeOutAt and mustBeOutAt are when it broke the default rule, by a lenient and by a strict reading. They are -1 for never.
	mayBeOutAt, mustBeOutAt int
}

func shortfallsOf(seconds []churn.State) (all []shortfall) {
	for from := 1; from < len(seconds); from++ {
		if !seconds[from].Hit {
			continue
		}
		target := min(seconds[from-1].Ready, seconds[from-1].Wanted)
		s := shortfall{from: from, to: from, mayBeOutAt: -1, mustBeOutAt: -1}
		atZero, underHalf, sinceHit := 0, 0, 0
		for ; s.to < len(seconds); s.to++ {
			now := seconds[s.to]
			if s.mayBeOutAt < 0 && now.Fewest == 0 && now.Wanted > 1 {
				s.mayBeOutAt = s.to
			}
			if now.Ready >= min(target, now.Wanted) {
				break
			}
			atZero, underHalf, sinceHit = countIf(now.Ready == 0, atZero), countIf(2*now.Ready < now.Wanted && now.Wanted > 1, underHalf), countIf(!now.Hit, sinceHit)
			isDown := now.Ready == 0 && now.Wanted > 1
			if s.mayBeOutAt < 0 && (atZero > 120-blur || underHalf > 60-blur || s.to-from > 300-blur) {
				s.mayBeOutAt = s.to
			}
			if s.mustBeOutAt < 0 && (isDown && atZero > 5+blur || atZero > 120+blur || underHalf > 60+blur || sinceHit > 300+blur) {
				s.mustBeOutAt = s.to
			}
		}
		all, from = append(all, s), s.to
	}
	return all
}

func countIf(condition bool, count int) int {
	if condition {
		return count + 1
	}
	return 0
}

func TestPeopleHearOfEveryOutageAndOfNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		story, err := churn.Play(origin, func(name string, n int) int { return rapid.IntRange(0, n-1).Draw(t, name) })
		require.NoError(t, err)
		settings := config.Defaults()
		settings.RemindAfter = 0
		for _, service := range story.Services {
			settings.Mentions = append(settings.Mentions, config.Mention{Namespaces: []string{service.Namespace}, Group: service.Namespace})
		}
		dips, err := story.Dips(t.Context(), settings.Rules().Rules)
		require.NoError(t, err)
		var sent []alarm.Sent
		for _, group := range incident.Regroup(dip.Outages(dips), nil, settings.QuietPeriod.Get()) {
			sent = append(sent, settings.AlarmPolicy().WouldHaveSent(group, origin.Add(churn.Length))...)
		}
		for _, service := range story.Services {
			own := slices.DeleteFunc(slices.Clone(sent), func(s alarm.Sent) bool { return !slices.Contains(s.Groups, service.Namespace) })
			checkNotifications(t, service.Seconds, own)
		}
	})
}

func checkNotifications(t *rapid.T, seconds []churn.State, sent []alarm.Sent) {
	shortfalls := shortfallsOf(seconds)
	secondOf := func(s alarm.Sent) int { return int(s.At.Sub(origin).Seconds()) }
	for i, s := range sent {
		at := secondOf(s)
		if s.RaisesAlarm() {
			require.True(t, slices.ContainsFunc(shortfalls, func(f shortfall) bool { return f.mayBeOutAt >= 0 && f.mayBeOutAt <= at+blur && at <= f.to }),
				"a notification without an outage: %+v, with %+v", s, shortfalls)
			continue
		}
		require.True(t, i > 0 && sent[i-1].RaisesAlarm(), "an all-clear without an alarm: %+v", s)
		require.False(t, slices.ContainsFunc(shortfalls, func(f shortfall) bool { return f.mustBeOutAt >= 0 && f.mustBeOutAt <= at && at < f.to }),
			"an all-clear while the service is out: %+v, with %+v", s, shortfalls)
	}
	for _, f := range shortfalls {
		alarms := slices.DeleteFunc(slices.Clone(sent), func(s alarm.Sent) bool {
			return s.Reason != alarm.Affected && s.Reason != alarm.FellAgain || secondOf(s) < f.from || secondOf(s) >= f.to
		})
		if f.mustBeOutAt >= 0 {
			require.NotEmpty(t, alarms, "the outage %+v, with %+v", f, sent)
			require.LessOrEqual(t, secondOf(alarms[0]), f.mustBeOutAt, "the outage %+v", f)
		}
		for i := 1; i < len(alarms); i++ {
			between := seconds[secondOf(alarms[i-1]) : secondOf(alarms[i])+1]
			require.True(t, slices.ContainsFunc(between, func(s churn.State) bool { return s.Hit }), "the same news twice: %+v", alarms)
		}
	}
}
