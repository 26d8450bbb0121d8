package projection

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// View reads a projection: the store's, or the one that replay builds in memory.
// Callers own the slices that it returns, but not the events in them.
type View interface {
	Feeds(ctx context.Context) ([]Feed, error)
	// Feed returns an empty record for a cluster that was never heard of.
	Feed(ctx context.Context, cluster fact.Cluster) (Feed, error)
	// Nodes returns the records, by name, of those names that are known.
	Nodes(ctx context.Context, cluster fact.Cluster, names []string) (map[string]Node, error)
	// NodesNamed returns the records of the names in every cluster that has them.
	NodesNamed(ctx context.Context, names ...string) ([]Node, error)
	// NodesSince returns the records of the names that were in use at or after a time.
	NodesSince(ctx context.Context, cluster fact.Cluster, since time.Time) ([]Node, error)
	Pods(ctx context.Context, query PodQuery) ([]Pod, error)
}

// PodIndex is a way to look Pods up.
type PodIndex string

// The Pod indexes, and the form of their values.
const (
	ByNode              PodIndex = "node"         // the Node's name, or Unbound
	ByWorkload          PodIndex = "workload"     // WorkloadValue
	ByApp               PodIndex = "app"          // AppValue; only for Deployments that are not named after their app
	ByName              PodIndex = "name"         // namespace/name
	ByCluster           PodIndex = "cluster"      // the empty string
	UIDlessEventsByNode PodIndex = "uidless-node" // the Node's name
	UIDlessEventsByName PodIndex = "uidless-name" // namespace/name
)

// Unbound stands in the ByNode index for the Node of a Pod that has none yet. No Node can have this name.
const Unbound = "-"

// PodQuery asks for the Pods of a cluster that have one of the values in an index.
type PodQuery struct {
	Cluster fact.Cluster
	Index   PodIndex
	Values  []string
	// Since leaves out Pods that ended earlier. It must be zero for lookups by name and of events without a UID.
	Since time.Time
}

// WorkloadValue is a workload's value in the ByWorkload index.
func WorkloadValue(namespace string, owner fact.Owner) string {
	return namespace + "/" + string(owner.Kind) + "/" + owner.Name
}

// AppValue is an app label's value in the ByApp index.
func AppValue(namespace, app string) string { return namespace + "/" + app }

// Indexes gives the record's value in each index that holds it.
func (p *Pod) Indexes(life Life) map[PodIndex]string {
	if p.UID == "" {
		values := map[PodIndex]string{UIDlessEventsByName: p.QualifiedName()}
		if p.Events[0].Kind == fact.PodBound {
			values[UIDlessEventsByNode] = life.Node
		}
		return values
	}
	values := map[PodIndex]string{}
	for _, index := range []PodIndex{ByCluster, ByName, ByNode, ByWorkload, ByApp} {
		if value, indexed := p.ValueIn(index, &life); indexed {
			values[index] = value
		}
	}
	return values
}

// ValueIn gives a Pod's value in one index of Pods, or false if that does not hold it.
func (p *Pod) ValueIn(index PodIndex, life *Life) (string, bool) {
	switch {
	case index == ByWorkload && life.Owner.IsService():
		return WorkloadValue(p.Namespace, life.Owner), true
	// Pods whose app label is their Deployment's name, as most are, can be found by that name.
	case index == ByApp && life.Owner.App != "" && life.Owner.App != life.Owner.Name:
		return AppValue(p.Namespace, life.Owner.App), true
	case p.IsRefusal():
	case index == ByName:
		return p.QualifiedName(), true
	case index == ByNode:
		return cmp.Or(life.Node, Unbound), true
	case index == ByCluster:
		return "", true
	}
	return "", false
}

// Until is the end time that queries and expiry go by.
func (p *Pod) Until(life Life) time.Time {
	if p.UID == "" {
		return p.Events[0].At
	}
	return life.Ended
}

// FindPods answers a query with the events that lack a UID joined to their Pods.
func FindPods(ctx context.Context, view View, query PodQuery) ([]Pod, error) {
	lookUp := func(index PodIndex, values []string) ([]Pod, error) {
		return view.Pods(ctx, PodQuery{Cluster: query.Cluster, Index: index, Values: values})
	}
	pods, err := view.Pods(ctx, query)
	if err != nil {
		return nil, err
	}
	names := make(map[string]bool, len(pods))
	if query.Index == ByName {
		for _, name := range query.Values {
			names[name] = true
		}
	}
	if query.Index == ByNode {
		// A Pod that was bound without its UID is missing from the Node's index.
		bindings, err := lookUp(UIDlessEventsByNode, query.Values)
		if err != nil {
			return nil, err
		}
		for _, binding := range bindings {
			names[binding.QualifiedName()] = true
		}
		sameName, err := lookUp(ByName, slices.Collect(maps.Keys(names)))
		if err != nil {
			return nil, err
		}
		if len(bindings) > 0 {
			pods = append(slices.DeleteFunc(pods, func(p Pod) bool { return names[p.QualifiedName()] }), sameName...)
		}
	}
	for i := range pods {
		names[pods[i].QualifiedName()] = true
		if i == 0 || pods[i].Namespace != pods[i-1].Namespace {
			names[pods[i].Namespace+"/"] = true
		}
	}
	uidlessEvents, err := lookUp(UIDlessEventsByName, slices.Collect(maps.Keys(names)))
	if err != nil {
		return nil, err
	}
	return attachUIDlessEvents(pods, uidlessEvents), nil
}
