package message

import (
	"fmt"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

func plural(noun string) func(int) string {
	return func(n int) string {
		if n == 1 {
			return "1 " + noun
		}
		return fmt.Sprintf("%d %ss", n, noun)
	}
}

var english = phrasebook{
	nodes: plural("Node"), pods: plural("Pod"),
	moreNodes: plural("more Node"), morePods: plural("more user Pod"), moreWorkloads: plural("more workload"),
	moreServices: plural("more service"), moreIncidents: plural("more incident"), moreLosses: plural("more time"),
	span: spanIn(" h", " min", " s"),

	ready: countPhrases{
		count:        "%d of %d ready",
		now:          "%d of %d ready now",
		fellTo:       "fell to %d of %d ready",
		fellFrom:     "fell from %d to %d of %d ready",
		stayedAt:     "stayed at %d of %d ready",
		atZero:       "none ready for %s",
		back:         "%s is back",
		partlyBack:   "%s is partly back",
		standardLeft: "%d of %d on standard Nodes stayed up",
		noneBefore:   "had none ready before",
		notYet:       "not back yet",
	},
	placed: countPhrases{
		count:        "%d of %d placed",
		now:          "%d of %d placed now",
		fellTo:       "fell to %d of %d placed",
		fellFrom:     "fell from %d to %d of %d placed",
		stayedAt:     "stayed at %d of %d placed",
		atZero:       "none placed for %s",
		back:         "%s has replacements scheduled",
		partlyBack:   "%s has some replacements scheduled",
		standardLeft: "%d of %d on standard Nodes stayed placed",
		noneBefore:   "had none placed before",
		notYet:       "not rescheduled yet",
	},
	incident: englishIncident, signals: englishSignals,
	response: englishResponse, report: englishReport,

	atLeast:          "at least %s",
	lost:             "%s lost %s",
	losing:           "%s is losing %s",
	lostBare:         "the bare Pod %s was hit",
	withReplacements: " (replacements included)",
	noVerdict:        "effect not known yet",
	stillDraining:    "%d still to be removed",
	scheduled:        "replacements are scheduled",
	rescheduled:      "replacements were scheduled (readiness unknown)",
	mayHaveRestarted: "may have restarted in place (readiness unknown)",
	overdue:          "recovery is overdue",
	noLongerWanted:   "then removed (no Pods wanted)",
	backAfter:        "back after %s",
	backWithin:       "back within %s",

	sharedNode: "The lost replicas of %s shared one Node, %s.",
	fix:        advice.Name.Fix,

	nodesLost:   "%s lost",
	calledOff:   "the drain of %s was called off",
	podsHit:     "%s hit",
	soFar:       "%s so far",
	noPods:      "no Pods hit",
	podsPending: "Pods not known yet",
	podsUnknown: "Pods unknown",
	split:       "%d user, %d system",
	splitKnown:  "%d user, %d system known",
	pool:        "pool %s",
	causes: map[fact.Cause]string{
		fact.SpotPreemption: "Spot preemption", fact.HostError: "Host error", fact.Consolidation: "Consolidation",
		fact.Empty: "Empty Node removal", fact.Drift: "Drift", fact.Expiry: "Expiry", fact.Unhealthy: "Unhealthy Node",
		fact.ScaleDown: "Autoscaler scale-down", fact.Upgrade: "Upgrade", fact.Manual: "Manual removal", fact.UnknownCause: "Cause unknown",
	},
	inferred: " (inferred)",
	impacts: map[episode.Impact]string{
		episode.Pending: "Pod list pending", episode.Provisional: "Pod list provisional",
		episode.Settled: "Pod list final", episode.Unknown: "Impact unknown",
	},
	pending:     "Still waiting to hear of %s; more Pods may have been hit.",
	provisional: "More may yet be heard of these Nodes, so the figures can change.",
	coverageGaps: map[projection.CoverageGap]string{
		projection.NotBootstrapped: "Pods may be missing for %s older than the feed. Run nodefall bootstrap to cover such Nodes.",
		projection.FeedGap:         "Pods may be missing for %s because the feed had a gap. Run nodefall bootstrap to restore trust.",
		projection.NoBodies:        "Pods may be missing for %s because the log lacks the bodies of Pod calls. Log pods and their subresources at level RequestResponse, and export the entries whole.",
		projection.NoPodCalls:      "Pods may be missing for %s because the log holds no Pod calls. See that the audit policy and the filter take them in.",
		projection.LogsEndEarly:    "Pods may be missing for %s because the logs end before the snapshot.",
		projection.LostBeforeLogs:  "Pods may be missing for %s already going down when the logs began.",
		projection.UnseenDelete:    "Pods may be missing for %s because some Pods went without a full entry in the logs.",
		episode.NotWatching:        "Pods may be missing for %s lost while nodefall was not watching the cluster.",
		episode.NoCluster:          "No known cluster has the name of %s, so the Pods cannot be told.",
		episode.Expired:            "The Pod records for %s had already expired.",
		projection.Unreadable:      "Pods may be missing for %s because a stored record could not be read. Run nodefall doctor.",
	},
	caveats: map[episode.Caveat]string{
		episode.NoStatusPatches:  "Less exact: the feed has no Pod status patches from kubelets, so finished Pods may be listed and readiness is unknown.",
		episode.NoPodCreates:     "Less exact: the feed has no Pod creates, so some Pods and their workloads may be missing.",
		episode.UnreadableRecord: "Less exact: the stored record of this episode could not be read. Run nodefall doctor.",
	},
	seeIncident: "See incident %s",
	nodesTitle:  "Nodes", podsTitle: "User Pods",
	and:  "and %s",
	logs: "Logs", workflow: "Workflow", dashboard: "Dashboard", runbook: "Runbook",
	continues: "continues %s",
	drain:     "Drain ", decided: "decided %s", started: "started %s", gone: "gone %s",
	draining: "still draining", abandoned: "called off",
	waiting:          "The drain of %s is waiting: %s",
	stuck:            "The drain of %s has been stuck for over %s, since %s",
	wasStuck:         "The drain of %s was stuck for %s, from %s",
	stuckHeadline:    "the drain of %s has been stuck for over %s",
	cordonedHeadline: "%s is cordoned, and a drain has been blocked for over %s",
	onlyCordoned:     "No eviction was seen, so it may be that nobody is draining it.",
	heldBy:           "%s is held by %s",
	holderUnknown:    "no PodDisruptionBudget or do-not-disrupt is known to hold it",
	deadline:         "Karpenter removes it regardless by %s.",
	noDeadline:       "It has no terminationGracePeriod, so Karpenter will wait for ever.",
	stillNotReady:    "Node still not ready", nodeBack: "Node back after %s", nodeRestarted: "Node restarted and is back",
	atOnce:         "%d of %s at once; ",
	defaultBudget:  "the default %s budget allowed %d",
	budget:         "the budget of %s allowed %d",
	budgetSchedule: " (schedule %s, UTC)",
	noBudget:       "no budget was in force, so there was no limit",
	brokenBudget:   "a budget's schedule could not be parsed, which allows 0",
	budgetExempt:   "Disruption budgets do not apply to this cause",

	heldUp:            "held up by %s",
	schedulerReported: " (the scheduler reported: %s)",
	incomplete:        " (counts incomplete)",
	incompleteBecause: "Counts are incomplete for %s: %s.",
	obstacles: map[fact.Obstacle]string{
		fact.Unschedulable:     "failed scheduling",
		fact.ImagePull:         "a failed image pull",
		fact.CrashLoop:         "a crash loop",
		fact.BadConfig:         "a container configuration error",
		fact.CreateRefused:     "a refused Pod create (quota or admission)",
		fact.OldPodTerminating: "the lost Pod's object staying in place, which blocks a replacement",
		fact.StaysNotReady:     "a replacement not becoming ready",
	},
	schedulingCauses: map[fact.SchedulingCause]string{
		fact.NoRoom:             "no room",
		fact.SelectorOrAffinity: "an unmet selector or affinity",
		fact.Taint:              "an untolerated taint",
		fact.VolumeZone:         "a volume in another zone",
	},
	doubts: map[projection.CoverageGap]string{
		"":                         "some Pods may be missing",
		projection.NotBootstrapped: "nodefall had no full list of the cluster's Pods",
		projection.FeedGap:         "the feed had a gap",
		projection.NoBodies:        "the log lacks the bodies of Pod calls",
		projection.NoPodCalls:      "the log holds no Pod calls",
		projection.LogsEndEarly:    "the logs end before the snapshot",
		projection.LostBeforeLogs:  "a Node was already going down when the logs began",
		projection.StatusGap:       "the logs lack Pod status patches for a time, so Pods may have been ready unseen",
		projection.UnseenDelete:    "some Pods went without a full entry in the logs",
		dip.FeedStalled:            "the feed has stalled",
		dip.NoPodCreates:           "the feed has no Pod creates",
		dip.NeedsRefresh:           "Pod records from before nodefall's upgrade had not been refreshed",
		dip.TooManyFlaps:           "a Pod's readiness changed too often to record",
		dip.MayHaveRestarted:       "its Pods may have restarted in place, which a feed without readiness does not show",
		episode.NotWatching:        "nodefall was not watching the cluster",
		episode.NoCluster:          "the Node belongs to no known cluster",
		episode.Expired:            "the Pod records had expired",
		projection.Unreadable:      "a stored record could not be read",
	},

	silent:       "%s: nothing heard from the cluster since %s",
	silentAdvice: "Lost Nodes cannot be reported while the feed is silent. Run nodefall doctor.",
	resumed:      "%s: the feed is arriving again, after a silence from %s that lasted %s",
}
