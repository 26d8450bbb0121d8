package replay

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// lines say what the cluster's older Nodes and Pods are known from, and what is not known.
func (c Coverage) lines(spots []blindspot.Spot) []string {
	limits := c.Limits()
	extent := "in full"
	if len(limits) > 0 || slices.ContainsFunc(spots, func(spot blindspot.Spot) bool { return spot.Cluster == c.Cluster }) {
		extent = "in part"
	}
	switch rolled := c.RolledBack; {
	case rolled != nil:
		return slices.Insert(limits, 0, fmt.Sprintf("%s is known %s since %s, by rolling back its snapshot of %s.", c.Cluster, extent, stamp(rolled.To), takenAt(rolled)))
	case !c.TrustedSince.IsZero():
		return []string{fmt.Sprintf("%s is known %s from its snapshot at %s.", c.Cluster, extent, stamp(c.TrustedSince))}
	}
	return limits
}

func takenAt(rolled *snapshot.RolledBack) string {
	if rolled.Estimated {
		return stamp(rolled.SnapshotAt) + " or later"
	}
	return stamp(rolled.SnapshotAt)
}

// BeginsAfterSnapshot reports whether over a minute lies between the snapshot and the logs' first entry.
func (c Coverage) BeginsAfterSnapshot() bool {
	return c.RolledBack == nil && !c.TrustedSince.IsZero() && c.oldest.Sub(c.TrustedSince) > time.Minute
}

// Limits says why Pods older than the cluster's logs may be missing, and what to do about it.
func (c Coverage) Limits() (limits []string) {
	rolled := c.RolledBack
	if rolled == nil && c.TrustedSince.IsZero() {
		return []string{
			fmt.Sprintf("%s has no --snapshot, so Nodes and Pods older than the input are not known.", c.Cluster),
			"One from today will do: save the output of kubectl get nodes,pods -A -o json, and export the logs a minute after it.",
		}
	}
	if c.BeginsAfterSnapshot() {
		return []string{fmt.Sprintf("The logs of %s begin at %s, after its snapshot of %s. What changed in between is missing, so outages may be too long, or false. "+
			"Export from before the snapshot, or set --snapshot-at if it was taken later.", c.Cluster.Name, stamp(c.oldest), stamp(c.TrustedSince))}
	}
	if rolled == nil {
		return nil
	}
	if !rolled.LogsEnd.IsZero() {
		limits = append(limits, fmt.Sprintf("The logs of %s end at %s, before its snapshot. A Pod deleted in between is in neither, "+
			"so replica counts may be short. Save a snapshot, and export the logs a minute after it.", c.Cluster.Name, stamp(rolled.LogsEnd)))
	}
	if len(c.Gaps) > 0 && c.Gaps[0].From.Before(rolled.SnapshotAt) {
		limits = append(limits, fmt.Sprintf("Pods of %s that were deleted in a gap may be missing from the time before it.", c.Cluster.Name))
	}
	if gap := rolled.StatusGap; !gap.To.IsZero() {
		limits = append(limits, fmt.Sprintf("The logs of %s lack Pod status patches between %s and %s, so outages until then may be too long, or false. "+
			"On GKE, export a time in which the Data Access log was on throughout.", c.Cluster.Name, stamp(gap.From), stamp(gap.To)))
	}
	if rolled.UnseenDeletes > 0 {
		limits = append(limits, fmt.Sprintf("Pods of %s went without an entry that describes them (%s), so earlier answers may lack Pods. "+
			"A truncated delete does that, as does a namespace's.", c.Cluster.Name, counted(rolled.UnseenDeletes, "time")))
	}
	if rolled.OnlyInLogs > 0 {
		limits = append(limits, fmt.Sprintf("The snapshot of %s lacks %s that the logs never saw end. List all Pods, with no selector, and export with no --limit.",
			c.Cluster.Name, counted(rolled.OnlyInLogs, "Pod")))
	}
	if rolled.OnlyInSnapshot > 0 {
		limits = append(limits, fmt.Sprintf("The logs of %s lack the start of %s in the snapshot, so they may lack deletes too. Export them with nodefall's whole filter.",
			c.Cluster.Name, counted(rolled.OnlyInSnapshot, "Pod")))
	}
	return limits
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }
