package apicall

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// waitingObstacles translates a kubelet's reasons for a waiting container. Those of
// an ordinary start, ContainerCreating and PodInitializing, are no obstacle.
var waitingObstacles = map[string]fact.Obstacle{
	"ErrImagePull":               fact.ImagePull,
	"ImagePullBackOff":           fact.ImagePull,
	"InvalidImageName":           fact.ImagePull,
	"ErrImageNeverPull":          fact.ImagePull,
	"ImageInspectError":          fact.ImagePull,
	"RegistryUnavailable":        fact.ImagePull,
	"SignatureValidationFailed":  fact.ImagePull,
	"CrashLoopBackOff":           fact.CrashLoop,
	"RunContainerError":          fact.CrashLoop,
	"CreateContainerConfigError": fact.BadConfig,
	"CreateContainerError":       fact.BadConfig,
}

// WaitingReasons lists the reasons for a waiting container that a log feed must select.
func WaitingReasons() []string { return slices.Sorted(maps.Keys(waitingObstacles)) }

// obstacle says what keeps the Pod from serving, if the status or the patch to it shows that.
func (s *Status) obstacle() (fact.Obstacle, fact.SchedulingCauses) {
	if s.finished() {
		return "", fact.SchedulingCauses{}
	}
	scheduled := s.Condition("PodScheduled")
	// The scheduler's later patches hold only the message, which a scheduled Pod does not have.
	if scheduled.Status == "False" || scheduled.Status == "" && scheduled.Message != "" {
		return fact.Unschedulable, schedulingCauses(scheduled.Message)
	}
	if held := waitingObstacle(s.InitContainers); held != "" {
		return held, fact.SchedulingCauses{}
	}
	return waitingObstacle(s.Containers), fact.SchedulingCauses{}
}

func waitingObstacle(containers []Container) fact.Obstacle {
	for _, container := range containers {
		if held, ok := waitingObstacles[container.State.Waiting.Reason]; ok {
			return held
		}
	}
	return ""
}

// schedulingCauses reads a message such as "0/3 nodes are available: 1 Insufficient cpu,
// 2 node(s) had untolerated taint(s). preemption: 0/3 nodes are available: …".
func schedulingCauses(message string) (causes fact.SchedulingCauses) {
	// The rest says why evicting other Pods would not help.
	message, _, _ = strings.Cut(message, "preemption:")
	for reason := range strings.SplitSeq(message, ", ") {
		// The first match wins, since a taint's key can hold any word and a volume has an affinity too.
		switch {
		case containsAny(reason, "had untolerated taint", "had taint", "were unschedulable"):
			causes.Taint = true
		case containsAny(reason, "volume node affinity conflict", "PersistentVolume's node affinity", "no available volume zone"):
			causes.VolumeZone = true
		case containsAny(reason, "Insufficient ", "Too many pods", "no nodes available", "free ports"):
			causes.NoRoom = true
		case containsAny(reason, "affinity", "node selector", "topology spread"):
			causes.SelectorOrAffinity = true
		}
	}
	return causes
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
