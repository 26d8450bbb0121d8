// Package route decides which cluster a lost VM belonged to. Compute Engine's
// entry names only project, zone and VM, and a GKE VM's name cannot be parsed back.
package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Prefix assigns VMs to a cluster by the start of their names.
type Prefix struct {
	Prefix  string
	Cluster fact.Cluster
}

// Router holds the settings that bear on routing.
type Router struct {
	Prefixes []Prefix
	// Only is the allow-list of clusters. If it is empty, all are ours.
	Only []fact.Cluster
}

// Decision is where a loss goes: to a cluster, or nowhere for a reason.
type Decision struct {
	Cluster fact.Cluster `json:"cluster,omitzero"`
	Skipped fact.Reason  `json:"skipped,omitempty"`
}

// Ours reports whether the allow-list admits the cluster.
func (r Router) Ours(cluster fact.Cluster) bool {
	return len(r.Only) == 0 || slices.ContainsFunc(r.Only, cluster.Matches)
}

// Owns is Ours, but includes the losses of no known cluster in our clusters' projects.
func (r Router) Owns(cluster fact.Cluster) bool {
	if cluster.IsUnknown() {
		return r.AdmitsProject(cluster.Project)
	}
	return r.Ours(cluster)
}

// CouldBeOurs reports whether the allow-list admits a cluster that could hold a lost VM.
func (r Router) CouldBeOurs(loss fact.Fact) bool {
	return len(r.Only) == 0 || slices.ContainsFunc(r.Only, func(c fact.Cluster) bool { return couldHold(c, loss) })
}

// AdmitsProject reports whether the allow-list admits any cluster of a project.
func (r Router) AdmitsProject(project string) bool {
	return len(r.Only) == 0 || slices.ContainsFunc(r.Only, func(c fact.Cluster) bool { return c.Project == fact.Absent || c.Project == project })
}

// NeedsFeeds reports whether a prefix names its cluster only in part, and so matches nothing until that has a feed.
func (r Router) NeedsFeeds() bool {
	return slices.ContainsFunc(r.Prefixes, func(p Prefix) bool { return !isWhole(p.Cluster) })
}

func isWhole(cluster fact.Cluster) bool {
	return cluster.Project != fact.Absent && cluster.Location != fact.Absent
}

// Route places a VM's loss, given the Nodes of its name in every cluster and the
// feeds that are known. It returns false if the VM matches nothing yet.
func (r Router) Route(loss fact.Fact, sameName []projection.Node, feeds []projection.Feed) (Decision, bool) {
	cluster, found := byNode(loss, sameName)
	if !found {
		cluster, found = r.byPrefix(loss, feeds)
	}
	if found && !r.Ours(cluster) {
		return Decision{Skipped: fact.NotOurCluster}, true
	}
	return Decision{Cluster: cluster}, found
}

// GiveUp places the loss of a VM that matched nothing before the wait ran out.
func (r Router) GiveUp(loss fact.Fact, feeds []projection.Feed) Decision {
	if !strings.HasPrefix(loss.Name, "gke-") && !strings.HasPrefix(loss.Name, "gk3-") {
		return Decision{Skipped: fact.NotAClusterVM}
	}
	if !r.CouldBeOurs(loss) {
		return Decision{Skipped: fact.NotOurCluster}
	}
	if onlyWatched(feeds) {
		return Decision{Skipped: fact.NotOurCluster}
	}
	return Decision{Cluster: fact.UnknownCluster(loss.Cluster.Project)}
}

// onlyWatched reports whether every cluster has a watcher. A watcher knows all of its
// Nodes, so a VM that none knows belongs to another of the project's clusters.
func onlyWatched(feeds []projection.Feed) bool {
	has := func(source fact.Source) bool {
		return slices.ContainsFunc(feeds, func(f projection.Feed) bool { return f.Source == source })
	}
	return has(fact.FromWatch) && !has(fact.FromLog)
}

func byNode(loss fact.Fact, sameName []projection.Node) (fact.Cluster, bool) {
	var best fact.Cluster
	bestScore := 0
	for _, node := range sameName {
		score := matchScore(loss, node)
		if score > bestScore || score == bestScore && node.Cluster.String() < best.String() {
			best, bestScore = node.Cluster, score
		}
	}
	return best, bestScore > 0
}

// matchScore says how well a Node of the VM's name matches it. Zero rules it out.
func matchScore(loss fact.Fact, node projection.Node) int {
	if node.Cluster.IsUnknown() || !couldHold(node.Cluster, loss) {
		return 0
	}
	score := 1
	if node.Cluster.Location == loss.Loss.Zone {
		score++
	}
	generation, alive := projection.GenerationAt(node.Generations(), loss.At)
	if alive {
		score += 2
	}
	if generation.Node != nil && generation.Node.Zone != "" {
		if generation.Node.Zone != loss.Loss.Zone {
			return 0
		}
		score += 4
	}
	return score
}

// byPrefix takes the longest prefix, and completes its cluster's identity from the known feeds.
func (r Router) byPrefix(loss fact.Fact, feeds []projection.Feed) (fact.Cluster, bool) {
	matches := slices.DeleteFunc(slices.Clone(r.Prefixes), func(p Prefix) bool {
		return !strings.HasPrefix(loss.Name, p.Prefix) || !couldHold(p.Cluster, loss)
	})
	if len(matches) == 0 {
		return fact.Cluster{}, false
	}
	cluster := slices.MaxFunc(matches, func(a, b Prefix) int { return cmp.Compare(len(a.Prefix), len(b.Prefix)) }).Cluster
	for _, feed := range feeds {
		if feed.Cluster.Matches(cluster) && couldHold(feed.Cluster, loss) {
			return feed.Cluster, true
		}
	}
	return cluster, isWhole(cluster)
}

// couldHold reports whether the VM is in the cluster's project and region. Zones are not compared,
// because even a zonal cluster can have Nodes in other zones.
func couldHold(cluster fact.Cluster, loss fact.Fact) bool {
	return (cluster.Project == fact.Absent || cluster.Project == loss.Cluster.Project) &&
		(cluster.Location == fact.Absent || region(cluster.Location) == region(loss.Loss.Zone))
}

// region cuts the last part off a zone such as europe-west1-b or us-central1-ai1a.
func region(location string) string {
	if strings.Count(location, "-") < 2 {
		return location
	}
	return location[:strings.LastIndexByte(location, '-')]
}
