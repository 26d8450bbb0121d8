// Package replay builds a projection from exported logs, with no service and no credentials.
package replay

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/source/kube"
	"github.com/nodefall/nodefall/internal/source/logfile"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// Input names what to read.
type Input struct {
	Paths []string
	// Snapshot is a kubectl list of Nodes and Pods, taken at SnapshotAt.
	Snapshot   string
	SnapshotAt time.Time
	// Cluster is listed in place of Snapshot, if it is set.
	Cluster *kube.Client
	Stdin   io.Reader
	// Warnings gets a line for each thing that could not be read.
	Warnings io.Writer
	// Progress and ProgressDone are optional.
	Progress     func(done, total int64)
	ProgressDone func()
}

// Options are the settings that a replay depends on.
type Options struct {
	// Cluster is the value of --cluster, and may be empty.
	Cluster             string
	Router              route.Router
	Rules               episode.Rules
	Drains              drain.Options
	Bucket, QuietPeriod time.Duration
	Policy              alarm.Policy
	Renderer            message.Renderer
}

// Export is the projection of a whole input.
type Export struct {
	*projection.Memory
	options Options
	// auditCluster is the cluster of upstream audit events whose wrappers name none.
	auditCluster fact.Cluster

	mu       sync.Mutex
	read     Read
	skipped  map[fact.Reason]int
	problems problems
	logs     logs
	beats    beats
	// vms and sightings wait for the end of the input, when every Node is known.
	vms       []fact.Fact
	sightings sightings
	naming    naming
	// listed is nil without a snapshot. pasts are for rolling it back.
	listed        *snapshot.Snapshot
	listedCluster fact.Cluster
	pasts         map[string][]fact.Past
	rolledBack    map[fact.Cluster]*snapshot.RolledBack

	archives map[fact.Cluster]*placement.Archive
}

// Load reads the whole input.
func Load(ctx context.Context, options Options, input Input) (*Export, error) {
	x := &Export{
		Memory: projection.NewMemory(options.Bucket, options.Rules.PulseGap), options: options, logs: logs{}, sightings: sightings{},
		read: Read{Ignored: map[fact.Reason]int{}}, skipped: map[fact.Reason]int{},
	}
	if options.Cluster != "" {
		x.auditCluster, _ = fact.ParseCluster(options.Cluster) // Settings are checked when they are loaded.
	}
	// The snapshot comes first, so that a live list follows the export as closely as it can.
	if err := x.takeSnapshot(ctx, input); err != nil {
		return nil, err
	}
	reader := logfile.Reader{Stdin: input.Stdin, Progress: input.Progress, Entries: x.entries, Problem: x.problem, Note: x.note}
	err := reader.Read(ctx, input.Paths)
	if input.ProgressDone != nil {
		input.ProgressDone()
	}
	if err != nil {
		return nil, err
	}
	if err := x.settleClusters(input.Warnings); err != nil {
		return nil, err
	}
	if err := x.problems.report(input.Warnings); err != nil {
		return nil, err
	}
	if x.listed != nil {
		if err := x.seed(ctx); err != nil {
			return nil, err
		}
	}
	if err := x.placeVMs(ctx); err != nil {
		return nil, err
	}
	return x, x.findDrains(ctx)
}
