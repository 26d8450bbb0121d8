package episode

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/bulk"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// MaxVerdicts keeps an episode's record under Firestore's size limit. The
// services past it, which were hit least, keep their count of lost Pods.
const MaxVerdicts = 1000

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

func (c *correlation) noteFamily(pod *placement.Pod, at time.Time) {
	key := projection.WorkloadValue(pod.Namespace, pod.Owner)
	if c.families[key] == nil {
		c.families[key] = dip.Changes{}
	}
	c.families[key].Add(dip.FamilyOf(pod.Namespace, pod.Owner), at)
}

// judge reads each service's verdict from its recorded dips. Where those have not caught up
// with the episode's hits, it works them out itself, so that the first message need not wait.
func (c *correlation) judge(ctx context.Context, answer *Answer) error {
	rows, lacking, err := c.judgeFromRecords(ctx, answer.Episode)
	if err != nil {
		return err
	}
	answer.Unrecorded = dip.Changes{}
	unread := map[string]bool{}
	for _, i := range lacking {
		families, read := c.families[rowKey(rows[i])]
		for family, at := range families {
			// From the first loss on, since the row must account for all of the episode's hits.
			answer.Unrecorded.Add(family, projection.Earliest(at, answer.Losses[0].At))
		}
		if !read && rows[i].Kind.IsService() {
			unread[rowKey(rows[i])] = true
		}
	}
	answer.UnrecordedNodes = nodesOf(answer.Episode, unread)

	var fresh []dip.Dip
	finder := dip.Finder{Reader: c.reader, Records: c.Dips, Rules: c.Rules.Rules, Feed: c.feed, Now: c.now}
	err = finder.Revise(ctx, answer.Unrecorded, func(revisions []dip.Revision) error {
		for _, revision := range revisions {
			fresh = append(fresh, revision.After...)
		}
		return nil
	})
	byRow := dipsByRow(fresh)
	for _, i := range lacking {
		rows[i], _ = workload.Judge(rows[i], answer.ID, byRow[rowKey(rows[i])])
	}
	answer.Workloads = keepWorst(answer.Episode, rows)
	return err
}

// judgeExpired can only read the records, which go on being kept for a dip that lasts.
func (c *correlation) judgeExpired(ctx context.Context, answer *Answer) error {
	rows, _, err := c.judgeFromRecords(ctx, answer.Episode)
	answer.Workloads = keepWorst(answer.Episode, rows)
	return err
}

// judgeFromRecords also returns the indexes of the rows whose hits the records lack. Those keep their last verdict.
func (c *correlation) judgeFromRecords(ctx context.Context, e Episode) (rows []workload.Row, lacking []int, err error) {
	recorded, err := c.Dips.DipsSince(ctx, c.feed.Cluster, e.Losses[0].At.Add(-c.Rules.Reach()))
	byRow := dipsByRow(recorded)
	rows = RollUp(e, e.Workloads)
	for i, row := range rows {
		judged, pods := workload.Judge(row, e.ID, byRow[rowKey(row)])
		if pods >= row.Lost {
			rows[i] = judged
		} else if row.Kind.MayBeService() {
			lacking = append(lacking, i)
		}
	}
	return rows, lacking, err
}

func dipsByRow(dips []dip.Dip) map[string][]dip.Dip {
	slices.SortFunc(dips, dip.Compare)
	byRow := map[string][]dip.Dip{}
	for _, d := range dips {
		for _, w := range d.Workloads {
			key := projection.WorkloadValue(d.Namespace, fact.Owner{Kind: w.Kind, Name: w.Name})
			byRow[key] = append(byRow[key], d)
		}
	}
	return byRow
}

// nodesOf names the lost Nodes that held Pods of the given rows.
func nodesOf(e Episode, rows map[string]bool) (nodes []string) {
	inRows := func(p Pod) bool {
		return rows[projection.WorkloadValue(p.Namespace, fact.Owner{Kind: p.Kind, Name: p.Workload})]
	}
	for _, loss := range e.Losses {
		if len(rows) > 0 && slices.ContainsFunc(loss.Pods, inRows) {
			nodes = append(nodes, loss.Node)
		}
	}
	return nodes
}

func keepWorst(e Episode, rows []workload.Row) []workload.Row {
	rows = slices.DeleteFunc(rows, func(r workload.Row) bool { return r.Service == nil })
	slices.SortFunc(rows, workload.Compare)
	return RollUp(e, bulk.First(rows, MaxVerdicts, bulk.Record))
}
