package episode

import (
	"context"
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

const (
	// MaxVerdicts keeps an episode's record under Firestore's size limit. The
	// services past it, which were hit least, keep their count of lost Pods.
	MaxVerdicts = 1000
	// servicesPerRead bounds the Pod records in memory at once.
	servicesPerRead = 10
)

func rowKey(r workload.Row) string {
	return projection.WorkloadValue(r.Namespace, fact.Owner{Kind: r.Kind, Name: r.Name})
}

// RollUp counts the episode's hit Pods by workload, worst first. Services take
// their verdicts from the assessed rows.
func RollUp(e Episode, assessed []workload.Row) []workload.Row {
	known := !e.Impact().MayUndercount()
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

// workloads judges each service that the episode hit, from all of that service's Pods.
func (c *correlation) workloads(ctx context.Context, e Episode) ([]workload.Row, error) {
	first, last := e.Losses[0].At, e.Losses[len(e.Losses)-1].At
	complete := c.feed.CoverageGapAt(first) == "" && c.feed.CoverageGapAt(last) == "" && !c.feed.Lacks(fact.PodCreated)
	services := slices.DeleteFunc(RollUp(e, nil), func(r workload.Row) bool { return !r.Kind.IsService() })
	for chunk := range slices.Chunk(services, servicesPerRead) {
		keys := make([]string, len(chunk))
		for i := range chunk {
			keys[i] = rowKey(chunk[i])
		}
		pods, err := c.readReplicas(ctx, e, projection.ByWorkload, keys)
		if err != nil {
			return nil, err
		}
		related, err := c.readRelated(ctx, e, pods)
		if err != nil {
			return nil, err
		}
		for i, row := range chunk {
			own := keep(pods, func(p *placement.Pod) bool {
				return p.Owner.Name == row.Name && p.Namespace == row.Namespace && p.Owner.Kind == row.Kind
			})
			app := appOf(own)
			twins := keep(related, func(p *placement.Pod) bool {
				return p.Owner.App == app && app != "" && p.Namespace == row.Namespace && p.Owner.Name != row.Name
			})
			chunk[i].Complete = complete
			chunk[i].Service = workload.Assess(workload.Evidence{
				Episode: e.ID, Pods: own, Twins: twins, Nodes: c.nodes,
				BoundOnly: c.feed.LacksReadiness(), Newest: c.feed.Newest,
			}, c.Rules.Recovery)
		}
	}
	slices.SortFunc(services, workload.Compare)
	return RollUp(e, services[:min(len(services), MaxVerdicts)]), nil
}

// readRelated reads the Pods of the other Deployments that may share an app label with these Pods.
func (c *correlation) readRelated(ctx context.Context, e Episode, pods []*placement.Pod) ([]*placement.Pod, error) {
	apps, namedAfterApp := map[string]bool{}, map[string]bool{}
	for i, pod := range pods {
		if pod.Owner.App == "" || i > 0 && pod.Owner == pods[i-1].Owner && pod.Namespace == pods[i-1].Namespace {
			continue
		}
		apps[projection.AppValue(pod.Namespace, pod.Owner.App)] = true
		if pod.Owner.App != pod.Owner.Name {
			namedAfterApp[projection.WorkloadValue(pod.Namespace, fact.Owner{Kind: fact.Deployment, Name: pod.Owner.App})] = true
		}
	}
	byApp, err := c.readReplicas(ctx, e, projection.ByApp, slices.Collect(maps.Keys(apps)))
	if err != nil {
		return nil, err
	}
	byName, err := c.readReplicas(ctx, e, projection.ByWorkload, slices.Collect(maps.Keys(namedAfterApp)))
	return append(byApp, keep(byName, func(p *placement.Pod) bool { return p.Owner.App == p.Owner.Name })...), err
}

// readReplicas reads the Pods that were there at or after the episode's start, and their Nodes.
func (c *correlation) readReplicas(ctx context.Context, e Episode, index projection.PodIndex, values []string) ([]*placement.Pod, error) {
	pods, err := c.readPods(ctx, index, values, e.Losses[0].At.Add(-c.Rules.LookBack))
	if err != nil {
		return nil, err
	}
	nodes := make([]string, len(pods))
	for i, pod := range pods {
		nodes[i] = pod.Node
	}
	return pods, c.readNodes(ctx, nodes)
}

func keep(pods []*placement.Pod, wanted func(*placement.Pod) bool) []*placement.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *placement.Pod) bool { return !wanted(p) })
}

// appOf is a Deployment's app label, whatever order its Pods are in.
func appOf(pods []*placement.Pod) (app string) {
	for _, pod := range pods {
		app = max(app, pod.Owner.App)
	}
	return app
}
