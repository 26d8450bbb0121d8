package apicall

import (
	"cmp"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// DescribePod says when a whole Pod object was made, where it is, what owns it and whether it has stopped.
func (o *Object) DescribePod() *fact.Pod {
	pod := &fact.Pod{Node: o.Spec.NodeName, Created: o.Metadata.Created.Time(), Owner: o.Owner()}
	if pod.Node != "" {
		pod.Scheduled = o.Metadata.Created.Time()
		if scheduled := o.Status.Condition("PodScheduled"); scheduled.Status == "True" && scheduled.Since != "" {
			pod.Scheduled = scheduled.Since.Time()
		}
	}
	pod.Finished, pod.Stop = o.Status.finished(), o.Status.stop()
	if pod.Finished || pod.Stop != "" {
		pod.StoppedAt = o.Status.stoppedAt()
	}
	return pod
}

// DescribeStatus says what a Pod's status, or a patch to it, reports.
func (o *Object) DescribeStatus() *fact.Pod {
	pod := &fact.Pod{Running: o.Status.Phase == "Running", Finished: o.Status.finished(), Stop: o.Status.stop()}
	pod.Ready = o.Status.Condition("Ready").readiness()
	pod.Held, pod.Causes = o.Status.obstacle()
	return pod
}

func (c Condition) readiness() fact.Readiness {
	switch c.Status {
	case "True":
		return fact.Ready
	case "False", "Unknown":
		return fact.NotReady
	}
	return ""
}

// DescribeNode reads a Node's zone, pool, machine type and price class.
func (o *Object) DescribeNode() *fact.Node {
	labels := &o.Metadata.Labels
	return &fact.Node{
		Zone:        cmp.Or(labels.Zone, providerZone(o.Spec.ProviderID)),
		Pool:        cmp.Or(labels.KarpenterPool, labels.GKEPool, labels.EKSPool, labels.AKSPool),
		MachineType: labels.MachineType,
		Serverless:  labels.EKSCompute == "fargate",
		Spot: labels.GKESpot == "true" || labels.GKEPreemptible == "true" ||
			labels.KarpenterCapacity == "spot" || labels.EKSCapacity == "SPOT" || labels.AKSPriority == "spot",
	}
}

// providerZone reads gce://PROJECT/ZONE/NAME and aws:///ZONE/INSTANCE.
func providerZone(providerID string) string {
	parts := strings.Split(providerID, "/")
	if len(parts) == 5 && (parts[0] == "gce:" || parts[0] == "aws:") {
		return parts[3]
	}
	return ""
}

func (s *Status) finished() bool { return s.Phase == "Succeeded" || s.Phase == "Failed" }

func (s *Status) stop() fact.Stop {
	switch s.Reason {
	case "Terminated", "Shutdown":
		return fact.StopShutdown
	case "NodeShutdown":
		return fact.StopRefused
	case "":
		// Node-pressure eviction sets the same condition, with another message.
		target := s.Condition("DisruptionTarget")
		if target.Reason == "TerminationByKubelet" && (target.Message == "" || strings.Contains(target.Message, "shutdown")) {
			return fact.StopShutdown
		}
	}
	return ""
}

// stoppedAt is when the object says that the Pod stopped, or zero if it does not say.
func (s *Status) stoppedAt() time.Time {
	if target := s.Condition("DisruptionTarget"); target.Status == "True" {
		if s.stop() == fact.StopShutdown {
			return target.Since.Time()
		}
		return time.Time{}
	}
	var last time.Time
	for _, c := range s.Containers {
		if at := c.State.Terminated.FinishedAt.Time(); at.After(last) {
			last = at
		}
	}
	if ready := s.Condition("Ready"); last.IsZero() && (ready.Reason == "PodCompleted" || ready.Reason == "PodFailed") {
		return ready.Since.Time()
	}
	return last
}
