package episode

import (
	"path"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// Rules are the settings that an answer depends on.
type Rules struct {
	LookBack     time.Duration
	SettleMargin time.Duration
	ClusterWait  time.Duration
	PodRetention time.Duration
	Recovery     workload.RecoveryLimits
	System       SystemPods
}

// SystemPods says which Pods are the platform's.
type SystemPods struct {
	// Namespaces holds names or patterns such as gke-*.
	Namespaces []string
	DaemonSets bool
	Mirrors    bool
}

// Describe gives a Pod its class and workload.
func (s SystemPods) Describe(pod *placement.Pod) Pod {
	class := workload.User
	if s.DaemonSets && pod.Owner.Kind == fact.DaemonSet || s.Mirrors && pod.Owner.Mirror || MatchNamespace(s.Namespaces, pod.Namespace) >= 0 {
		class = workload.System
	}
	return Pod{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Class: class, Workload: pod.Owner.Name, Kind: pod.Owner.Kind}
}

// MatchNamespace returns the index of the first name or pattern that matches, or -1.
func MatchNamespace(patterns []string, namespace string) int {
	return slices.IndexFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace) // Settings are checked when they are loaded.
		return matched
	})
}

// grade says how sure we are of a loss's Pods. With a zero now, every wait is over.
func (r Rules) grade(loss *Loss, feed *projection.Feed, now time.Time) (Impact, projection.CoverageGap) {
	if feed.Cluster.IsUnknown() {
		return Unknown, NoCluster
	}
	over := projection.Latest(loss.At, loss.Gone)
	if loss.Abandoned() {
		over = loss.Drain.Abandoned
	}
	caughtUp := !loss.Draining() && !feed.Newest.Before(over.Add(r.SettleMargin))
	if !loss.GradingFacts.NodeKnown {
		if !caughtUp && !now.IsZero() && now.Sub(loss.GradingFacts.WaitingSince) < r.ClusterWait {
			return Pending, ""
		}
		return Unknown, projection.NotBootstrapped
	}
	if gap := feed.NodeCoverageGapAt(loss.At, loss.GradingFacts.NodeCreated); gap != "" {
		if feed.Source == fact.FromWatch {
			gap = NotWatching
		}
		return Unknown, gap
	}
	if caughtUp {
		return Settled, ""
	}
	return Provisional, ""
}

// expired reports whether Pods that a loss at t hit may be gone from the projection.
func (r Rules) expired(t time.Time, feed *projection.Feed, now time.Time) bool {
	return t.Add(-r.LookBack).Before(feed.StaleBefore(now, r.PodRetention))
}
