package alarm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/workload"
)

func service(namespace string, fewest int, state workload.State, complete bool) workload.Row {
	return workload.Row{Namespace: namespace, Class: workload.User, Complete: complete, Service: &workload.Service{Before: 2, Fewest: fewest, State: state}}
}

func TestWhoIsWokenAndWhy(t *testing.T) {
	policy := alarm.Policy{Mentions: []alarm.Mention{{Namespaces: []string{"pay*"}, Group: "S0PAY"}, {Namespaces: []string{"*"}, Group: "here"}}}
	down, back := service("payments", 0, workload.Waiting, true), service("shop", 0, workload.Ready, true)
	for name, c := range map[string]struct {
		rows []workload.Row
		want alarm.Decision
	}{
		"harmless":            {[]workload.Row{service("shop", 1, workload.Waiting, true)}, alarm.Decision{Reason: alarm.NoServiceHurt}},
		"counts may be short": {[]workload.Row{service("shop", 0, workload.Waiting, false)}, alarm.Decision{Reason: alarm.CountsMayBeShort}},
		"one of two is back": {[]workload.Row{back, down}, alarm.Decision{
			State: alarm.Raised, Reason: alarm.ServiceNotBack, Services: []workload.Row{down}, Groups: []string{"here", "S0PAY"},
		}},
		"all are back": {[]workload.Row{back, back}, alarm.Decision{
			State: alarm.Recovered, Reason: alarm.ServicesBack, Services: []workload.Row{back, back}, Groups: []string{"here"},
		}},
	} {
		assert.Equal(t, c.want, policy.Decide(episode.Episode{Workloads: c.rows}), name)
	}
}

func TestWhatIsPostedAndWhy(t *testing.T) {
	unknown := []episode.Loss{{Impact: episode.Unknown}}
	for why, c := range map[alarm.Reason]struct {
		episode episode.Episode
		// postedBy is the least that a policy needs to post it.
		postedBy alarm.Policy
	}{
		alarm.Severe:        {episode: episode.Episode{Pool: "spot", Workloads: []workload.Row{service("shop", 0, workload.Ready, true)}}},
		alarm.ImpactUnknown: {episode: episode.Episode{Losses: unknown}},
		alarm.Harmless:      {postedBy: alarm.Policy{PostHarmless: true}},
		alarm.RoutineDrain:  {episode: episode.Episode{Pool: "spot", Losses: unknown}, postedBy: alarm.Policy{PostRoutineDrains: true}},
	} {
		post, reason := c.postedBy.ShouldPost(c.episode)
		assert.True(t, post, why)
		assert.Equal(t, why, reason)
		post, _ = alarm.Policy{}.ShouldPost(c.episode)
		assert.Equal(t, why == alarm.Severe || why == alarm.ImpactUnknown, post, why)
	}
}
