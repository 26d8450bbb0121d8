package check

import "github.com/nodefall/nodefall/internal/core/advice"

// consequences say why each rule matters. Code scanning shows them above an alert, after the rule's summary.
var consequences = map[advice.Name]string{
	advice.AllOnSpot:            "A cloud can take back many Spot Nodes at once, and neither a PodDisruptionBudget nor a spread can stop it.",
	advice.SingleReplica:        "Any drain or preemption of its Node takes the service down until a replacement is ready.",
	advice.SharedNode:           "Replicas on one Node go together. A preference, or a hostname spread without minDomains, does not keep them apart.",
	advice.ImageSkew:            "Two versions answer side by side, and a preemption moves all traffic to the one on standard Nodes.",
	advice.TwinDrift:            "When Spot goes, all traffic moves to Pods with another command, environment, configuration, probes or resources.",
	advice.GraceExceedsNotice:   "The machine stops when the notice ends, whatever the Pod asked for, so a longer shutdown is cut off.",
	advice.PreStopExceedsGrace:  "The grace includes the hook, and SIGTERM comes only after it, so the container is killed before it can shut down.",
	advice.JobFailsOnPreemption: "Kubernetes counts a preempted Pod as a failed one, so a Job that allows no retry ends without its work done.",
	advice.StatefulSetLostWhole: "Its members lose their quorum together, and a Pod with a zonal disk cannot start in another zone.",
	advice.SlowReadiness:        "Without a probe a replacement gets traffic too early. With a fixed delay it stays out of service, however fast it starts.",
	advice.RolloutGap:           "A rollout deletes Pods without asking any PodDisruptionBudget, and leaves only Spot Pods, or none, to serve.",
	advice.SpotCannotScale:      "The workload cannot add Pods when load rises or when other Pods are lost.",
	advice.PDBBlocksDrain:       "Drains of its Pods' Nodes stall, and on Spot the Pods stay until the machine dies.",
	advice.PDBSelectsNothing:    "Kubernetes accepts it without a warning, and a drain can evict all the Pods that it was meant for at once.",
	advice.ProtectionUnbounded:  "Karpenter cannot replace the Node for drift or expiry, so it misses its patches.",
	advice.BudgetBadSchedule:    "One schedule that cannot be parsed stops all consolidation and drift in the NodePool, at every hour.",
	advice.BudgetUnlimited:      "A budget only restricts. Where none is active, Karpenter does not fall back to 10%, and may take all eligible Nodes at once.",
	advice.BudgetAlwaysZero:     "Karpenter never consolidates and never acts on drift, while Nodes still expire outside the budget.",
	advice.BudgetNeverBinds:     "The lowest active budget wins, so a looser one, such as a window meant as permission, changes nothing.",
	advice.ConsolidationChurn:   "Karpenter can drain a Node whose Pods have only just arrived, again and again.",
	advice.MisplacedField:       "The NodePool is accepted, or refused under strict validation, and the setting never takes effect.",
	advice.InvalidField:         "The NodePool cannot be applied, so the cluster keeps the old one or has none.",
}
