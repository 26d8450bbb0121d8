package message

import (
	"fmt"
	"time"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// phrasebook holds one language's wording. The strings are fmt formats, whose
// arguments are named beside them.
type phrasebook struct {
	nodes, pods                             func(n int) string
	moreNodes, morePods, moreWorkloads      func(n int) string
	moreServices, moreIncidents, moreLosses func(n int) string
	span                                    func(d time.Duration) string

	// ready words the counts of a feed that has readiness, and placed those of one that has none.
	ready, placed countPhrases
	incident      incidentPhrases
	signals       signalPhrases
	response      responsePhrases
	report        reportPhrases

	// A workload's sentence.
	atLeast                     string // a count
	lost, losing                string // workload, Pods
	lostBare                    string // Pod
	withReplacements, noVerdict string
	stillDraining               string // number
	mayHaveRestarted            string
	scheduled, rescheduled      string
	overdue, noLongerWanted     string
	backAfter, backWithin       string // span

	// What to change.
	sharedNode string // service, Node
	fix        func(advice.Name) string

	// The episode as a whole.
	nodesLost                              string // Nodes
	calledOff                              string // Nodes
	podsHit, soFar                         string // Pods
	noPods, podsPending, podsUnknown       string
	split, splitKnown                      string // user, system
	pool                                   string // name
	causes                                 map[fact.Cause]string
	inferred                               string
	impacts                                map[episode.Impact]string
	pending                                string // Nodes
	provisional                            string
	coverageGaps                           map[projection.CoverageGap]string // Nodes
	caveats                                map[episode.Caveat]string
	seeIncident                            string // links
	nodesTitle, podsTitle                  string
	and                                    string // what was left out
	logs, workflow, dashboard, runbook     string
	continues                              string // link
	decided, started, gone                 string // time
	drain, draining, abandoned             string
	waiting                                string // Node, what holds it
	stuck, wasStuck                        string // Node, how long, since when
	stuckHeadline, cordonedHeadline        string // Node, how long
	heldBy                                 string // Pod, what holds it
	holderUnknown, deadline, noDeadline    string
	onlyCordoned                           string
	stillNotReady, nodeBack, nodeRestarted string
	atOnce                                 string // disrupting, the pool's Nodes
	defaultBudget, budget                  string // the budget's nodes, its limit
	budgetSchedule                         string // schedule
	noBudget, brokenBudget, budgetExempt   string

	// Why a service is not back, and why its counts may be wrong.
	heldUp            string // obstacles
	schedulerReported string // causes
	incomplete        string
	incompleteBecause string // services, doubt
	obstacles         map[fact.Obstacle]string
	schedulingCauses  map[fact.SchedulingCause]string
	doubts            map[projection.CoverageGap]string

	// The notice of a silent feed.
	silent       string // cluster, time
	silentAdvice string
	resumed      string // cluster, time, span
}

// countPhrases are those that depend on what was counted.
type countPhrases struct {
	count, now         string // number, wanted
	fellTo, stayedAt   string // fewest, wanted
	fellFrom           string // before, fewest, wanted
	atZero             string // span
	back, partlyBack   string // service
	standardLeft       string // fewest, before
	noneBefore, notYet string
}

// incidentPhrases are those of an incident's message and its replies.
type incidentPhrases struct {
	replacements, moreEpisodes, earlierGaps func(n int) string

	// How the services are doing.
	down, degraded, slow, maybeOut, removed string // service
	allBack, allRescheduled, allOver        string // several services
	mayHaveRestarted                        string // service
	rescheduledOrOver                       string // several services
	moreOut, moreMaybeOut                   func(n int) string
	ofWhichOver, fellTimes                  string // number
	since                                   string // time
	otherChannels                           string

	// Why they are not back.
	wasHeldUp                            string // obstacles
	starting                             string // replacements
	unplaced                             string // number
	noneCreated, noMoreCreated, noneSeen string
	seeEpisode, seeEpisodes              string // links

	// What is not known.
	behind, someIncomplete, boundOnly string
	readinessUnknown, noMoreReminders string
	feedBehind, stalled               string // time
	gap                               string // range of times
	notNotified                       string // services

	// A message that has no outage left.
	falseAlarm, falseAlarmBecause string
	merged, mergedBecause         string // incident
	noneHere, noneHereBecause     string

	// Replies.
	reasons                       map[alarm.Reason]string
	othersOut, othersMaybeOut     func(n int) string
	goesOn, nothingOut            string
	noOutage, notHere             string // services
	theServices, withdrawnBecause string
}

// responsePhrases are those of acknowledgements and mutes.
type responsePhrases struct {
	acknowledged, muted string // who, time
	more                func(n int) string
	// The buttons.
	acknowledge string
	mute        string // span
}

// reportPhrases are those of the scheduled report.
type reportPhrases struct {
	clusters, outages, services func(n int) string
	atLeast, maybe              string // a count

	// The verdict.
	title               string
	titleFor            string // clusters
	noOutages, noneSeen string
	outagesIn           string // outages, services
	atZero              string // span
	before              string // verdict
	nothingBefore       string

	// The lists.
	servicesTitle, changesTitle string
	change                      func(ReportChange) string
	share                       string // number, outages
	onlyOutage                  string
	had                         string // outages

	// The Nodes.
	nodesLost                     string // forced, voluntary
	forced, voluntary             string // number
	noForcedSeen, noVoluntarySeen string
	saved                         string // amount
	hotspot                       string // dimension, name, its rate, the others' rate
	dimensions                    map[string]string

	mayBeShort           string
	whole, ofAllClusters string // command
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
