package episode

import (
	"context"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/fact"
	"github.com/nodefall/nodefall/internal/placement"
	"github.com/nodefall/nodefall/internal/projection"
	"github.com/nodefall/nodefall/internal/workload"
)

// servicesPerRead bounds the Pod records in memory at once.
const servicesPerRead = 10

func rowKey(r workload.Row) string {
	return projection.WorkloadValue(r.Namespace, fact.Owner{Kind: r.Kind, Name: r.Name})
}

// RollUp counts the episode's hit Pods by workload, worst first. Services take
// their verdicts from the assessed rows.
func RollUp(e Episode, assessed []workload.Row) []workload.Row {
	known := !e.Impact().Short()
	byKey := map[string]workload.Row{}
	for _, pod := range e.Pods() {
		if pod.Kind == "" {
			continue
		}
		row := workload.Row{Namespace: pod.Namespace, Kind: pod.Kind, Name: pod.Workload, Class: pod.Class, Complete: known && !pod.Kind.IsService()}
		row.Lost = byKey[rowKey(row)].Lost + 1
		byKey[rowKey(row)] = row
	}
	for _, verdict := range assessed {
		if row, hit := byKey[rowKey(verdict)]; hit && verdict.Service != nil {
			row.Service, row.Complete = verdict.Service, verdict.Complete && known
			byKey[rowKey(row)] = row
		}
	}
	rows := slices.AppendSeq(make([]workload.Row, 0, len(byKey)), maps.Values(byKey))
	slices.SortFunc(rows, workload.Compare)
	return rows
}

// workloads is a step of its own: it reads the hit Pods and never changes them.
func (c *correlation) workloads(ctx context.Context, e Episode) ([]workload.Row, error) {
	first, last := e.Losses[0].At, e.Losses[len(e.Losses)-1].At
	complete := c.feed.DoubtAt(first, projection.Unwatched) == "" && c.feed.DoubtAt(last, projection.Unwatched) == "" && !c.feed.Lacks(fact.PodCreated)
	services := slices.DeleteFunc(RollUp(e, nil), func(r workload.Row) bool { return !r.Kind.IsService() })
	for chunk := range slices.Chunk(services, servicesPerRead) {
		keys := make([]string, len(chunk))
		for i := range chunk {
			keys[i] = rowKey(chunk[i])
		}
		byWorkload, err := c.readGroups(ctx, e, projection.ByWorkload, keys)
		if err != nil {
			return nil, err
		}
		apps := map[string]bool{}
		for _, pods := range byWorkload {
			if app := appOf(pods); app != "" {
				apps[app] = true
			}
		}
		byApp, err := c.readGroups(ctx, e, projection.ByApp, slices.Collect(maps.Keys(apps)))
		if err != nil {
			return nil, err
		}
		for i, key := range keys {
			pods := byWorkload[key]
			twins := slices.DeleteFunc(slices.Clone(byApp[appOf(pods)]), func(p placement.Pod) bool { return p.Owner.Name == chunk[i].Name })
			chunk[i].Complete = complete
			chunk[i].Service = workload.Assess(workload.Evidence{
				Episode: e.ID, Pods: pods, Twins: twins, Nodes: c.nodes,
				BoundOnly: c.feed.Lacks(fact.PodStatus), Newest: c.feed.Newest,
			}, c.Rules.Patience)
		}
	}
	return RollUp(e, services), nil
}

// readGroups reads the Pods with the given index values, by value, and their Nodes.
func (c *correlation) readGroups(ctx context.Context, e Episode, index projection.PodIndex, values []string) (map[string][]placement.Pod, error) {
	pods, err := c.readPods(ctx, index, values, e.Losses[0].At.Add(-c.Rules.LookBack))
	if err != nil {
		return nil, err
	}
	groups, nodes := map[string][]placement.Pod{}, make([]string, len(pods))
	for i, pod := range pods {
		value := projection.WorkloadValue(pod.Namespace, pod.Owner)
		if index == projection.ByApp {
			value = projection.AppValue(pod.Namespace, pod.Owner.App)
		}
		groups[value], nodes[i] = append(groups[value], pod), pod.Node
	}
	return groups, c.readNodes(ctx, nodes)
}

// appOf is a Deployment's value in the app index, whatever order its Pods are in.
func appOf(pods []placement.Pod) string {
	app := ""
	for i := range pods {
		app = max(app, pods[i].Owner.App)
	}
	if app == "" {
		return ""
	}
	return projection.AppValue(pods[0].Namespace, app)
}
