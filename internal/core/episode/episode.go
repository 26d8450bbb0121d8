// Package episode works out what the losses of one cluster, zone and time bucket
// did. The live path and replay both get their answers here.
package episode

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// Episode is the answer for one episode ID. Its JSON form is part of the outward contract.
type Episode struct {
	ID       string `json:"id"`
	ShortID  string `json:"shortID"`
	Project  string `json:"project"`
	Location string `json:"location"`
	Cluster  string `json:"cluster"`
	// Zone is empty, and Pool is set, when the losses are voluntary.
	Zone  string    `json:"zone"`
	Pool  string    `json:"pool,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Continues is the ID of the previous bucket's episode, if there is one.
	Continues string         `json:"continues,omitempty"`
	Caveats   []Caveat       `json:"caveats,omitempty"`
	Losses    []Loss         `json:"losses"`
	Workloads []workload.Row `json:"workloads"`
}

// Caveat names something that the feed lacks, which makes the answer less exact.
type Caveat string

// The caveats.
const (
	NoStatusPatches Caveat = "no-status-patches"
	NoPodCreates    Caveat = "no-pod-creates"
	// UnreadableRecord stands until an episode whose own record is damaged has been worked out again.
	UnreadableRecord Caveat = "unreadable-record"
)

// Impact says how sure we are of the Pods that a loss hit.
type Impact string

// The grades of impact.
const (
	Pending     Impact = "pending"
	Provisional Impact = "provisional"
	Settled     Impact = "settled"
	Unknown     Impact = "unknown"
)

// MayUndercount reports whether the Pods that are named may be only some of those hit.
func (i Impact) MayUndercount() bool { return i == Pending || i == Unknown }

// Reasons for an unknown impact, beside those of the feed.
const (
	NoCluster projection.CoverageGap = "no-cluster"
	Expired   projection.CoverageGap = "expired"
	// NotWatching replaces the feed's reasons in a watched cluster, where no bootstrap is needed to mend them.
	NotWatching projection.CoverageGap = "not-watching"
)

// Loss is one lost Node and the Pods that it hit.
type Loss struct {
	fact.Loss
	Node        string `json:"node"`
	NodeUID     string `json:"nodeUID"`
	MachineType string `json:"machineType,omitempty"`
	// Gone is when a Node that was drained, or not ready, disappeared.
	Gone        time.Time              `json:"gone,omitzero"`
	Impact      Impact                 `json:"impact"`
	CoverageGap projection.CoverageGap `json:"doubt,omitempty"`
	// UserPods and SystemPods count every Pod hit, also those past the cap on Pods.
	UserPods   int   `json:"userPods"`
	SystemPods int   `json:"systemPods"`
	Pods       []Pod `json:"pods"`

	GradingFacts GradingFacts `json:"-"`
}

// GradingFacts are what it takes to grade a loss again without reading its Node.
type GradingFacts struct {
	// NodeKnown is set when the lost Node was seen being created, or in a list.
	NodeKnown bool `json:"described,omitempty"`
	// NodeCreated is when the feed saw it being created, if it did.
	NodeCreated time.Time `json:"created,omitzero"`
	// WaitingSince is the wall time at which the wait for the Node began.
	WaitingSince time.Time `json:"noticed,omitzero"`
}

// Pod is a Pod that was hit.
type Pod struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	UID       string         `json:"uid"`
	Class     workload.Class `json:"class"`
	// Workload and Kind are empty when the feed never showed the Pod's owner.
	Workload string         `json:"workload"`
	Kind     fact.OwnerKind `json:"kind,omitempty"`
}

// New returns an episode with no losses.
func New(id projection.EpisodeID, bucket time.Duration) Episode {
	e := Episode{
		ID: id.String(), ShortID: projection.ShortID(id.String()),
		Project: id.Cluster.Project, Location: id.Cluster.Location, Cluster: id.Cluster.Name,
		Start: id.Start, End: id.Start.Add(bucket),
	}
	if pool, voluntary := id.Pool(); voluntary {
		e.Pool = pool
	} else {
		e.Zone = id.Group
	}
	return e
}

// Compare orders episodes by start, then ID.
func Compare(a, b Episode) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) }

// ClusterID is the cluster's full identity.
func (e Episode) ClusterID() fact.Cluster {
	return fact.Cluster{Project: e.Project, Location: e.Location, Name: e.Cluster}
}

// PreviousID is the ID that an episode in the bucket before this one would have.
func (e Episode) PreviousID() string {
	id, _ := projection.ParseEpisodeID(e.ID) // New made it.
	id.Start = e.Start.Add(e.Start.Sub(e.End))
	return id.String()
}

// Voluntary reports whether the episode groups a Node pool's voluntary losses.
func (e Episode) Voluntary() bool { return e.Pool != "" }

// Count returns the number of losses with the given impact.
func (e Episode) Count(impact Impact) int {
	n := 0
	for i := range e.Losses {
		if e.Losses[i].Impact == impact {
			n++
		}
	}
	return n
}

// Impact is that of the least certain loss.
func (e Episode) Impact() Impact {
	for _, impact := range []Impact{Unknown, Pending, Provisional} {
		if e.Count(impact) > 0 {
			return impact
		}
	}
	return Settled
}

// Severe reports whether a service that it hit had an outage.
func (e Episode) Severe() bool { return slices.ContainsFunc(e.Workloads, workload.Row.Severe) }

// Outstanding reports whether more evidence is still expected.
func (e Episode) Outstanding() bool {
	return e.Count(Pending)+e.Count(Provisional) > 0 || slices.ContainsFunc(e.Workloads, workload.Row.Outstanding)
}

// Abandoned reports whether the loss was a drain that was called off.
func (l *Loss) Abandoned() bool { return l.Drain != nil && !l.Drain.Abandoned.IsZero() }

// Draining reports whether the loss is a drain that is still going on.
func (l *Loss) Draining() bool { return l.Drain != nil && l.Gone.IsZero() && l.Ended().IsZero() }

// StillNotReady reports whether the Node has neither come back nor been removed.
func (l *Loss) StillNotReady() bool {
	stopped := l.BeganDown() || l.Drain != nil && !l.Drain.Stopped.IsZero()
	return stopped && l.Ended().IsZero() && l.Gone.IsZero()
}

// DownFor is how long a Node that came back was down, and 0 for any other.
func (l *Loss) DownFor() time.Duration {
	down := l.At
	if l.Drain != nil {
		down = projection.Latest(down, l.Drain.Stopped)
	}
	return max(l.Back.Sub(down), 0)
}

// Stuck reports whether the loss is a drain that is overdue and getting nowhere.
func (l *Loss) Stuck() bool { return l.Draining() && l.Drain.Stuck != nil && !l.Drain.Stuck.Over }

// Pods returns the distinct Pods hit. A Pod that restarted in place can be hit twice.
func (e Episode) Pods() []Pod {
	var pods []Pod
	seen := map[Pod]bool{}
	for i := range e.Losses {
		for _, pod := range e.Losses[i].Pods {
			if !seen[pod] {
				seen[pod] = true
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// PodCounts counts the distinct Pods hit, with those that were too many to store.
func (e Episode) PodCounts() (user, system int) {
	add := func(pods []Pod, n int) {
		for _, pod := range pods {
			if pod.Class == workload.User {
				user += n
			} else {
				system += n
			}
		}
	}
	// A Pod can be listed under two losses, so the listed ones are taken out and counted once.
	for i := range e.Losses {
		user += e.Losses[i].UserPods
		system += e.Losses[i].SystemPods
		add(e.Losses[i].Pods, -1)
	}
	add(e.Pods(), +1)
	return user, system
}
