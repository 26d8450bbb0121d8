// Package advice names the mistakes that nodefall recognises, so that `check`,
// the Slack message and the report call each by one name and give one fix.
package advice

import (
	"maps"
	"slices"
)

// Name is a rule's stable name. Users put it in annotations and CI filters.
type Name string

// The rules.
const (
	AllOnSpot           Name = "all-on-spot"
	SingleReplica       Name = "single-replica"
	SharedNode          Name = "shared-node"
	ImageSkew           Name = "image-skew"
	GraceExceedsNotice  Name = "grace-exceeds-notice"
	SlowReadiness       Name = "slow-readiness"
	RolloutGap          Name = "rollout-gap"
	SpotCannotScale     Name = "spot-cannot-scale"
	PDBBlocksDrain      Name = "pdb-blocks-drain"
	ProtectionUnbounded Name = "protection-unbounded"
	BudgetBadSchedule   Name = "budget-bad-schedule"
	BudgetUnlimited     Name = "budget-unlimited"
	BudgetAlwaysZero    Name = "budget-always-zero"
	BudgetNeverBinds    Name = "budget-never-binds"
	ConsolidationChurn  Name = "consolidation-churn"
	MisplacedField      Name = "misplaced-field"
	InvalidField        Name = "invalid-field"

	TwinDrift            Name = "twin-drift"
	PDBSelectsNothing    Name = "pdb-selects-nothing"
	PreStopExceedsGrace  Name = "prestop-exceeds-grace"
	JobFailsOnPreemption Name = "job-fails-on-preemption"
	StatefulSetLostWhole Name = "statefulset-lost-whole"
)

var texts = map[Name]struct{ summary, fix string }{
	AllOnSpot: {
		"Nothing, or less than the declared floor, is left without Spot.",
		"Keep a floor of replicas on standard Nodes, in a second Deployment with the same Pod labels.",
	},
	SingleReplica: {
		"One Pod is all that serves.",
		"Run at least 2 replicas, or raise the autoscaler's minimum to 2.",
	},
	SharedNode: {
		"All replicas may share a Node, or do.",
		"Add a required Pod anti-affinity on kubernetes.io/hostname, or a DoNotSchedule hostname spread with maxSkew: 1 and minDomains: 2.",
	},
	ImageSkew: {
		"The Spot and standard Deployments of one Service run different images.",
		"Set both images from one value, and roll them out together.",
	},
	GraceExceedsNotice: {
		"A Spot Pod's termination grace is longer than the platform gives.",
		"Make the Pod stop within the notice, and set terminationGracePeriodSeconds no higher.",
	},
	SlowReadiness: {
		"No readiness probe, or a long initial delay where a startup probe belongs.",
		"Use a readinessProbe with little or no initial delay, and a startupProbe to cover a slow start.",
	},
	RolloutGap: {
		"The rollout settings can take the standard floor to zero.",
		"Use the RollingUpdate strategy with maxUnavailable: 0 and a maxSurge of at least 1.",
	},
	SpotCannotScale: {
		"The Spot Deployment's HPA has no room to grow, or its metric lacks the requests it needs.",
		"Leave the HPA room to grow, and give every container a request for each resource that it scales on.",
	},
	PDBBlocksDrain: {
		"A PodDisruptionBudget never allows an eviction, or two cover one Pod.",
		"Cover each Pod with one PodDisruptionBudget that lets a Pod go, such as maxUnavailable: 1.",
	},
	ProtectionUnbounded: {
		"do-not-disrupt with no duration and no terminationGracePeriod can pin a Node for ever.",
		"Set spec.template.spec.terminationGracePeriod on the NodePool, or give do-not-disrupt a duration such as \"4h\" (Karpenter 1.12 or later).",
	},
	BudgetBadSchedule: {
		"A budget has a schedule that Karpenter cannot use.",
		"Write five cron fields in UTC, with weekdays 0-6 and no range that wraps (sat,sun rather than sat-sun), and a duration in hours or minutes.",
	},
	BudgetUnlimited: {
		"There are hours when no budget limits disruption.",
		"Add a budget with no schedule and no reasons, such as nodes: \"10%\".",
	},
	BudgetAlwaysZero: {
		"There is no hour that allows any disruption.",
		"Leave a window in which at least one Node may go.",
	},
	BudgetNeverBinds: {
		"A budget can never be the strictest.",
		"Remove it, or narrow the stricter budget's schedule or reasons: the lowest active budget always wins.",
	},
	ConsolidationChurn: {
		"consolidateAfter is 0 over workloads that start slowly.",
		"Set spec.disruption.consolidateAfter well above the slowest start, such as 10m.",
	},
	MisplacedField: {
		"A NodePool field is in a place where Kubernetes drops it.",
		"Move the field to where this API version has it, or remove it.",
	},
	InvalidField: {
		"A NodePool field has a value that the API server refuses.",
		"Correct the value; `kubectl apply --dry-run=server` confirms it.",
	},
	TwinDrift: {
		"The Spot and standard Deployments of one service are configured differently.",
		"Render both from one Pod template, and let only their placement differ.",
	},
	PDBSelectsNothing: {
		"A PodDisruptionBudget selects no Pod.",
		"Give it the namespace and the Pod labels of the workload that it should protect, or remove it.",
	},
	PreStopExceedsGrace: {
		"A preStop hook sleeps through the time that the Pod has to stop.",
		"Shorten the sleep, so that it and the shutdown fit in terminationGracePeriodSeconds and, on Spot, in the notice.",
	},
	JobFailsOnPreemption: {
		"One preemption fails a Job on Spot.",
		"With restartPolicy: Never, start podFailurePolicy with a rule that has action: Ignore for the Pod condition DisruptionTarget, or keep the Job off Spot.",
	},
	StatefulSetLostWhole: {
		"One zone, or Spot, can take every Pod of a StatefulSet.",
		"Spread it over zones with DoNotSchedule and minDomains, and keep enough members for a quorum off Spot.",
	},
}

// All returns every rule, sorted by name.
func All() []Name { return slices.Sorted(maps.Keys(texts)) }

// Summary says in one sentence when the rule applies.
func (n Name) Summary() string { return texts[n].summary }

// Fix says in one sentence what to change.
func (n Name) Fix() string { return texts[n].fix }
