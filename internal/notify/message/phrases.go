package message

import (
	"fmt"
	"time"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// phrasebook holds one language's wording. The strings are fmt formats, whose
// arguments are named beside them.
type phrasebook struct {
	nodes, pods, knownPods             func(n int) string
	moreNodes, morePods, moreWorkloads func(n int) string
	span                               func(d time.Duration) string

	// A workload's sentence.
	number                  string // a bare number of Pods
	atLeast                 string // a count
	lostOf, losingOf        string // workload, number lost, Pods before
	lostMore                string // workload, Pods lost, number before
	lostSomeUnready         string // likewise
	lostUnready, lost       string // workload, Pods lost
	lostBare                string // Pod
	noneBack, neverShort    string
	stillDraining, readyNow string // number
	placedNow               string // number
	scheduled, rescheduled  string
	overdue                 string
	backIn, emptiedBackIn   string // span
	sharedNode              string // Node
	standardLeft            string // fewest, before
	fix                     func(advice.Name) string

	// The episode as a whole.
	nodesLost                            string // Nodes
	calledOff                            string // Nodes
	podsHit, soFar                       string // Pods
	noPods, podsPending, podsUnknown     string
	split, splitKnown                    string // user, system
	pool                                 string // name
	causes                               map[fact.Cause]string
	inferred                             string
	impacts                              map[episode.Impact]string
	pending                              string // Nodes
	provisional                          string
	coverageGaps                         map[projection.CoverageGap]string // Nodes
	caveats                              map[episode.Caveat]string
	incomplete                           string
	nodesTitle, podsTitle                string
	and                                  string // what was left out
	logs, workflow, dashboard, runbook   string
	continues                            string // link
	decided, started, gone               string // time
	drain, draining, abandoned           string
	stuck                                string // Node, Pod, what holds it
	atOnce                               string // disrupting, the pool's Nodes
	defaultBudget, budget                string // the budget's nodes, its limit
	budgetSchedule                       string // schedule
	noBudget, brokenBudget, budgetExempt string

	// Why a service is not back, and why its counts may be wrong.
	obstacles        map[fact.Obstacle]string
	schedulingCauses map[fact.SchedulingCause]string
	doubts           map[projection.CoverageGap]string

	// Replies and notices.
	alert, allClear, falseAlarm string
	silent                      string // cluster, time
	silentAdvice                string
	resumed                     string // cluster, time, span
}

func phrasebookFor(language string) *phrasebook {
	if language == "ko" {
		return &korean
	}
	return &english
}

// spanIn words a duration in its two largest units.
func spanIn(hours, minutes, seconds string) func(time.Duration) string {
	return func(d time.Duration) string {
		large, largeUnit, small, smallUnit := d/time.Minute, minutes, d%time.Minute/time.Second, seconds
		if d >= time.Hour {
			large, largeUnit, small, smallUnit = d/time.Hour, hours, d%time.Hour/time.Minute, minutes
		}
		switch {
		case large == 0:
			return fmt.Sprintf("%d%s", small, smallUnit)
		case small == 0:
			return fmt.Sprintf("%d%s", large, largeUnit)
		}
		return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
	}
}
