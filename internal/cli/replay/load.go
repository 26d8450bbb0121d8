// Package replay builds a projection from exported logs, with no service and no credentials.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/source/auditlog"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/source/logfile"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// Input names what to read.
type Input struct {
	Paths []string
	// Snapshot is a kubectl list of Nodes and Pods, taken at SnapshotAt.
	Snapshot   string
	SnapshotAt time.Time
	Stdin      io.Reader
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
	Bucket, QuietPeriod time.Duration
	Policy              alarm.Policy
	Renderer            message.Renderer
}

// Export is the projection of a whole input.
type Export struct {
	*projection.Memory
	options Options
	// auditCluster is the cluster of upstream audit events, which name none.
	auditCluster fact.Cluster

	mu       sync.Mutex
	read     Read
	skipped  map[fact.Reason]int
	problems problems
	// vms and sightings wait for the end of the input, when every Node is known.
	vms          []fact.Fact
	sightings    []auditlog.Sighting
	needsCluster bool
}

// Load reads the whole input.
func Load(ctx context.Context, options Options, input Input) (*Export, error) {
	x := &Export{
		Memory: projection.NewMemory(options.Bucket, options.Rules.PulseGap), options: options,
		read: Read{Ignored: map[fact.Reason]int{}}, skipped: map[fact.Reason]int{}, problems: problems{usable: map[string]bool{}},
	}
	if options.Cluster != "" {
		x.auditCluster, _ = fact.ParseCluster(options.Cluster) // Settings are checked when they are loaded.
	}
	var listed *snapshot.Snapshot
	if input.Snapshot != "" {
		var err error
		if listed, err = snapshot.ReadFile(input.Snapshot, input.Stdin, input.SnapshotAt); err != nil {
			return nil, err
		}
	}
	reader := logfile.Reader{Stdin: input.Stdin, Progress: input.Progress, Entry: x.entry, Problem: x.problem}
	err := reader.Read(ctx, input.Paths)
	if input.ProgressDone != nil {
		input.ProgressDone()
	}
	if err != nil {
		return nil, err
	}
	if x.needsCluster {
		return nil, fmt.Errorf("upstream audit events do not name their cluster, so %w NAME", projection.ErrWhichCluster)
	}
	if err := x.problems.report(input.Warnings); err != nil {
		return nil, err
	}
	if listed != nil {
		if err := x.seed(ctx, listed); err != nil {
			return nil, err
		}
	}
	if err := x.placeVMs(ctx); err != nil {
		return nil, err
	}
	return x, x.findDrains(ctx)
}

// entry runs on every core. Only adding to the projection is serial.
func (x *Export) entry(entry logfile.Entry) {
	parsed, sightings, err := x.parse(entry.JSON)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.read.Entries++
	if err != nil {
		x.needsCluster = x.needsCluster || errors.Is(err, projection.ErrWhichCluster)
		x.skip(entry.Position, fact.Malformed, err)
		return
	}
	x.problems.saw(entry.File, parsed.Ignored != fact.NotAudit)
	x.read.count(parsed)
	x.sightings = append(x.sightings, sightings...)
	for _, f := range parsed.Facts {
		switch {
		case f.Source == fact.FromCompute:
			x.vms = append(x.vms, f)
		case x.add(f) == projection.Conflict:
			x.skip(entry.Position, fact.Conflict, errors.New("an earlier entry has the same ID and other content"))
		}
	}
}

func (x *Export) parse(data []byte) (fact.Parsed, []auditlog.Sighting, error) {
	if !auditlog.IsEvent(data) {
		parsed, err := gkelog.Parse(data)
		return parsed, nil, err
	}
	if x.options.Cluster == "" {
		return fact.Parsed{}, nil, projection.ErrWhichCluster
	}
	call, err := auditlog.Decode(data, x.auditCluster)
	if err != nil {
		return fact.Parsed{}, nil, err
	}
	parsed, err := call.Parse()
	return parsed, auditlog.Sightings(call, data), err
}

// add also keeps the facts of clusters outside the allow-list, whose Nodes tell their VMs from unknown ones.
func (x *Export) add(f fact.Fact) projection.Outcome {
	outcome := x.Add(f)
	switch {
	case outcome == projection.Duplicate:
		x.read.Duplicates++
	case f.Source == fact.FromLog && !x.options.Router.Ours(f.Cluster):
		x.skipped[fact.NotOurCluster]++
	case outcome == projection.Added:
		x.read.Facts++
	}
	return outcome
}

func (x *Export) problem(p logfile.Problem) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.skip(p.Position, fact.Malformed, p.Err)
}

func (x *Export) skip(at logfile.Position, reason fact.Reason, err error) {
	x.skipped[reason]++
	x.problems.add(logfile.Problem{Position: at, Err: err})
}

// seed does with a snapshot what bootstrap does, and takes the user's word for it.
func (x *Export) seed(ctx context.Context, listed *snapshot.Snapshot) error {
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

// placeVMs gives each lost VM its cluster. Every wait ends with the input.
func (x *Export) placeVMs(ctx context.Context) error {
	feeds, err := x.Feeds(ctx)
	if err != nil {
		return err
	}
	skipped := map[string]fact.Reason{}
	for _, loss := range x.vms {
		sameName, err := x.NodesNamed(ctx, loss.Name)
		if err != nil {
			return err
		}
		decision, ok := x.options.Router.Route(loss, sameName, feeds)
		if !ok {
			decision = x.options.Router.GiveUp(loss)
		}
		if loss.Cluster = decision.Cluster; decision.Skipped != "" {
			skipped[loss.ID] = decision.Skipped
		} else if x.add(loss) == projection.Conflict {
			x.skipped[fact.Conflict]++
		}
	}
	for reason := range maps.Values(skipped) {
		x.skipped[reason]++
	}
	return nil
}
