package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

func (x *Export) takeSnapshot(ctx context.Context, input Input) (err error) {
	switch {
	case input.Cluster != nil:
		x.listed, err = snapshot.List(ctx, input.Cluster)
	case input.Snapshot != "":
		x.listed, err = snapshot.ReadFile(input.Snapshot, input.Stdin, input.SnapshotAt)
	}
	x.pasts = map[string][]fact.Past{}
	return err
}

func (x *Export) keepPasts(pasts []fact.Past) {
	for _, past := range pasts {
		x.pasts[past.UID] = append(x.pasts[past.UID], past)
	}
}

// seed adds the Nodes and Pods that are older than the logs.
func (x *Export) seed(ctx context.Context) error {
	feeds, err := x.Feeds(ctx)
	if err != nil {
		return err
	}
	cluster, err := projection.PickCluster(feeds, x.options.Cluster)
	if err != nil {
		return fmt.Errorf("the snapshot belongs to one cluster, so %w", err)
	}
	if len(feeds) > 0 && !slices.ContainsFunc(feeds, func(f projection.Feed) bool { return f.Cluster == cluster }) {
		return fmt.Errorf("the input has no entry of %s, but has some of %s, so %w", cluster.Name, feeds[0].Cluster, projection.ErrWhichCluster)
	}
	feed, err := x.Feed(ctx, cluster)
	if err != nil {
		return err
	}
	x.listedCluster = cluster
	x.sightings.of(cluster) // The snapshot may show a loss in logs that show none.
	if feed.Oldest.IsZero() || !x.listed.TakenAfter(feed.Oldest) {
		return x.rollForward(ctx, cluster)
	}
	return x.rollBack(ctx, cluster)
}

func (x *Export) rollBack(ctx context.Context, cluster fact.Cluster) error {
	logs := snapshot.Logs{
		Memory: x.Memory, Cluster: cluster, Pasts: x.pasts, Notices: map[string][]time.Time{},
		LookBack: x.options.Rules.LookBack, PulseGap: x.options.Rules.PulseGap,
	}
	for _, vm := range x.vms {
		logs.Notices[vm.Name] = append(logs.Notices[vm.Name], vm.At)
	}
	rolledBack, err := x.listed.RollBack(ctx, logs)
	x.rolledBack, x.pasts = map[fact.Cluster]*snapshot.RolledBack{cluster: rolledBack}, nil
	return err
}

// rollForward does with a snapshot from before the logs what bootstrap does, and takes the user's word for it.
func (x *Export) rollForward(ctx context.Context, cluster fact.Cluster) error {
	listed := x.listed
	for _, f := range listed.Facts(cluster) {
		x.Add(f)
	}
	difference, err := listed.Compare(ctx, x, cluster)
	if err != nil {
		return err
	}
	// Where the log has an end of its own, that is the better witness.
	stale := slices.DeleteFunc(difference.OnlyInProjection, func(g snapshot.StaleObject) bool { return g.EndsLater && !g.Explained })
	for _, f := range listed.DeletionFacts(cluster, stale) {
		x.Add(f)
	}
	x.Trust(cluster, listed.At)
	return nil
}
