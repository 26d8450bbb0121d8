package podquery

import (
	"cmp"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

var obstacleWords = map[fact.Obstacle]string{
	fact.Unschedulable: "The scheduler cannot place it",
	fact.ImagePull:     "Its image cannot be pulled",
	fact.CrashLoop:     "A container keeps crashing",
	fact.BadConfig:     "A container cannot be created from its configuration",
}

var causeWords = map[fact.SchedulingCause]string{
	fact.NoRoom:             "no room",
	fact.SelectorOrAffinity: "a selector or affinity",
	fact.Taint:              "a taint",
	fact.VolumeZone:         "a volume's zone",
}

// currentObstacle is the last that was reported of the Pod, unless the Pod has got past it or has ended.
func currentObstacle(pod *placement.Pod) (fact.Obstacle, fact.SchedulingCauses) {
	var last fact.Pod
	for _, e := range pod.Events {
		if e.Pod.Held != "" || e.Pod.Ready == fact.Ready || e.Pod.Running {
			last = *e.Pod
		}
	}
	placedSince := last.Held == fact.Unschedulable && pod.Node != ""
	if placedSince || !pod.Ended.Equal(projection.Forever) {
		return "", fact.SchedulingCauses{}
	}
	return last.Held, last.Causes
}

func describeObstacle(held fact.Obstacle, causes []fact.SchedulingCause) string {
	sentence := cmp.Or(obstacleWords[held], string(held))
	if len(causes) == 0 {
		return sentence
	}
	words := make([]string, len(causes))
	for i, cause := range causes {
		words[i] = causeWords[cause]
	}
	return sentence + ": " + strings.Join(words, ", ")
}
