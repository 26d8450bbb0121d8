package report

import (
	"fmt"
	"slices"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/text/prose"
)

// evidenceLines is how many services a change names.
const evidenceLines = 2

// floorOfAnyKind is the fix of all-on-spot where a second Deployment would not do.
const floorOfAnyKind = "Keep some replicas on standard Nodes: in a second Deployment with the same Pod labels or, for another kind of workload, with a spread over the capacity type."

// changeWords has, for each kind, what to do, what was seen, and how to do it.
var changeWords = map[ChangeKind]struct{ title, seen, fix string }{
	SingleReplica: {"Run a second replica", "its only replica was hit", advice.SingleReplica.Fix()},
	SharedNode:    {"Put replicas on different Nodes", "the lost replicas shared a Node", advice.SharedNode.Fix()},
	AllOnSpot:     {"Keep a floor on standard Nodes", "every replica was on Spot", advice.AllOnSpot.Fix()},
	DrainedTogether: {
		"Slow the drains down", "drains took several replicas before one was replaced",
		"Cover the service with a PodDisruptionBudget of maxUnavailable: 1, or lower the NodePool's disruption budget.",
	},
	LostTogether: {
		"Spread replicas wider", "several of its Nodes went together",
		"Spread the replicas over zones and machine types, or keep more of them on standard Nodes.",
	},
	ChangeKind(fact.Unschedulable): {
		"Leave room for replacements", "replacements could not be scheduled",
		"Keep spare room, or let the Pods fall back to another pool, zone or machine type.",
	},
	ChangeKind(fact.ImagePull): {
		"Make images pullable on a new Node", "replacements could not pull their image",
		"Check that the tag still exists and that the pull secret works: a running Pod hides both faults.",
	},
	ChangeKind(fact.BadConfig): {
		"Mend the Pods' configuration", "replacements could not start with their configuration",
		"Check that every Secret and ConfigMap that the Pods refer to still exists.",
	},
	ChangeKind(fact.CrashLoop): {
		"Mend the start-up", "replacements crash-looped",
		"Read a replacement's logs with kubectl logs --previous, and check that a fresh Pod can start.",
	},
	ChangeKind(fact.CreateRefused): {
		"Let replacements be created", "a quota or an admission rule refused the replacements",
		"Leave room in the ResourceQuota for a terminating Pod and its replacement, and keep admission webhooks available.",
	},
	ChangeKind(fact.OldPodTerminating): {
		"Let old Pods go sooner", "the replacement waited for the old Pod to go",
		"Have a lost Node deleted or tainted out-of-service, and check the Pods' finalizers and termination grace.",
	},
	ChangeKind(fact.StaysNotReady): {
		"Get new Pods ready sooner", "replacements took over a minute to become ready",
		"Shorten the image pull and the start-up, and use a startupProbe in place of a long readiness delay.",
	},
}

func (r *Report) changesSection() section {
	s := section{Anchor: "changes", Title: "What to change"}
	for i, change := range r.FirstChanges() {
		s.Parts = append(s.Parts, r.changePart(i+1, change))
	}
	if len(r.Changes) > 1 && slices.ContainsFunc(r.FirstChanges(), func(c Change) bool { return !c.Kind.prevents() }) {
		s.Parts = append(s.Parts, part{Notes: []prose.Phrase{prose.Words("An outage can count for two changes: one that prevents it, and one that cuts it short.")}})
	}
	return s
}

func (r *Report) otherChangesSection() section {
	s := section{Anchor: "other-changes", Title: "Other changes"}
	first := r.FirstChanges()
	for _, change := range r.Changes {
		if !slices.ContainsFunc(first, func(shown Change) bool { return shown.Kind == change.Kind }) {
			s.Parts = append(s.Parts, r.changePart(len(first)+len(s.Parts)+1, change))
		}
	}
	return s
}

func (r *Report) changePart(rank int, change Change) part {
	p := part{Look: card, Notes: []prose.Phrase{prose.Words(change.Fix)}}
	p.Title = say("%d. %s (%s): %s, %s", rank, change.Title, change.Kind, plural(change.Outages, "outage"), timeLost(change.SecondsAtZero, change.SecondsShort))
	shown := change.Evidence[:min(len(change.Evidence), evidenceLines)]
	for _, evidence := range shown {
		p.Lines = append(p.Lines, r.linkedName(evidence.service).Words(": "+evidenceWords(change.Kind, evidence)))
	}
	var others []*Service
	for _, evidence := range change.Evidence[len(shown):] {
		others = append(others, evidence.service)
	}
	if len(others) > 0 {
		p.Lines = append(p.Lines, prose.Words("Also ").Then(r.nameServices(others, namedServices, func(*Service) string { return "" })).Words("."))
	}
	return p
}

func evidenceWords(kind ChangeKind, e *Evidence) string {
	seen := changeWords[kind].seen
	if kind == SharedNode && e.alwaysBoth {
		seen = "both replicas shared a Node"
	}
	how := fmt.Sprintf("%s of %s", whole(e.Outages), plural(e.OfOutages, "outage"))
	if e.OfOutages == 1 {
		how = "its one outage"
	}
	if !e.service.Complete {
		how += " seen"
	}
	text := fmt.Sprintf("%s in %s, %s", seen, how, timeLost(e.SecondsAtZero, e.SecondsShort))
	if e.Unsure > 0 {
		text += ", going by the Pods that are known"
	}
	return text + "."
}
