package snapshot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Object names a Node or a Pod.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// StaleObject is an object that the projection holds for alive, and the cluster does not.
type StaleObject struct {
	Object
	// Explained is set when we know how its end was missed: the feed had a gap, or the Pod is listed as finished.
	Explained bool `json:"explained"`
	// EndsLater is set when the projection has an end for it, but a later one.
	EndsLater bool `json:"-"`
}

// Difference is how a projection and a snapshot disagree.
type Difference struct {
	OnlyInCluster    []Object      `json:"onlyInCluster"`
	OnlyInProjection []StaleObject `json:"onlyInProjection"`
}

// Empty reports whether they agree.
func (d Difference) Empty() bool { return len(d.OnlyInCluster)+len(d.OnlyInProjection) == 0 }

// comparison holds the UIDs that the projection has for alive around the snapshot's time.
type comparison struct {
	*Snapshot
	Difference
	gaps     []projection.Interval
	possible map[string]bool
}

// Compare compares UID sets as of the snapshot's time, leaving out what changed around then.
func (s *Snapshot) Compare(ctx context.Context, view projection.View, cluster fact.Cluster) (Difference, error) {
	feed, err := view.Feed(ctx, cluster)
	if err != nil {
		return Difference{}, err
	}
	c := &comparison{Snapshot: s, gaps: feed.Gaps(), possible: map[string]bool{}, Difference: Difference{[]Object{}, []StaleObject{}}}
	early := s.At.Add(-s.Blur)
	records, err := view.NodesSince(ctx, cluster, early)
	if err != nil {
		return Difference{}, err
	}
	nodes := map[string][]projection.Generation{}
	for _, record := range records {
		nodes[record.Name] = record.Generations()
		for _, g := range nodes[record.Name] {
			c.judge(Object{Kind: "Node", Name: record.Name, UID: g.UID}, g.Created, g.Ended, s.listsNode(record.Name, g), false)
		}
	}
	pods, err := projection.FindPods(ctx, view, projection.PodQuery{Cluster: cluster, Index: projection.ByCluster, Values: []string{""}, Since: early})
	if err != nil {
		return Difference{}, err
	}
	for _, p := range placement.Reduce(pods) {
		listed, ok := s.pods[p.UID]
		generations, nodeInUse := nodes[p.Node]
		generation, _ := projection.GenerationAt(generations, s.At)
		object := Object{Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID}
		alive := ok && !listed.seen.Pod.Finished
		switch {
		case p.Node == "" && !alive:
			// Its service would want it for ever. One that is alive goes by its binding, so that a missed one shows.
			c.judge(object, p.Created, p.Ended, false, ok)
		case ok || nodeInUse && !p.Arrival(generation).Equal(projection.Forever):
			c.judge(object, p.Placed, p.Ended, alive, ok)
		}
	}

	for _, node := range s.nodes {
		c.expect("Node", node)
	}
	for _, p := range s.pods {
		if p.seen.Pod.Node != "" && !p.seen.Pod.Finished && !p.terminating {
			c.expect("Pod", p.seen)
		}
	}
	slices.SortFunc(c.OnlyInCluster, compareObjects)
	slices.SortFunc(c.OnlyInProjection, func(a, b StaleObject) int { return compareObjects(a.Object, b.Object) })
	return c.Difference, nil
}

func (s *Snapshot) listsNode(name string, g projection.Generation) bool {
	node, listed := s.nodes[name]
	return listed && node.UID == g.UID
}

// judge notes one object of the projection.
func (c *comparison) judge(o Object, began, ended time.Time, listed, finished bool) {
	early, late := c.At.Add(-c.Blur), c.At.Add(c.Blur)
	if began.Before(late) && ended.After(early) {
		c.possible[o.UID] = true
	}
	if !listed && began.Before(early) && ended.After(late) {
		missed := slices.ContainsFunc(c.gaps, func(gap projection.Interval) bool { return gap.To.After(began) && gap.From.Before(c.At) })
		c.OnlyInProjection = append(c.OnlyInProjection, StaleObject{Object: o, Explained: finished || missed, EndsLater: !ended.Equal(projection.Forever)})
	}
}

// expect notes one object of the cluster.
func (c *comparison) expect(kind string, seen fact.Fact) {
	if !c.possible[seen.UID] {
		c.OnlyInCluster = append(c.OnlyInCluster, Object{Kind: kind, Namespace: seen.Namespace, Name: seen.Name, UID: seen.UID})
	}
}

func compareObjects(a, b Object) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
}

// DeletionFacts returns the facts that end stale objects at the snapshot's time.
func (s *Snapshot) DeletionFacts(cluster fact.Cluster, stale []StaleObject) []fact.Fact {
	facts := make([]fact.Fact, len(stale))
	for i, object := range stale {
		f := fact.Fact{Source: fact.FromSnapshot, Namespace: object.Namespace, Name: object.Name, Event: fact.Event{Kind: fact.NodeDeleted, At: s.At, UID: object.UID}}
		if object.Kind == "Pod" {
			f.Kind, f.Pod = fact.PodDeleted, &fact.Pod{}
		}
		facts[i] = identified(cluster, f)
	}
	return facts
}
