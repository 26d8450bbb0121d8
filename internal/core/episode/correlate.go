package episode

import (
	"cmp"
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

const (
	// MaxPodsPerLoss keeps a loss's record under Firestore's size limit. A Node runs at most a few hundred.
	MaxPodsPerLoss = 1000
	// longestLossDelay is how long after its Node's deletion a VM's loss is still looked for.
	longestLossDelay = 24 * time.Hour
)

// Correlator answers from a projection.
type Correlator struct {
	View  projection.View
	Dips  dip.Records
	Rules Rules
	// Archive is set in a replay. It holds the Pods and Nodes of View, for the episode's cluster.
	Archive *placement.Archive
}

// Request says what may have changed since the last answer.
type Request struct {
	// Nodes have a new loss or a new fact. The Pods of other losses are not read again, unless All is set.
	Nodes []string
	All   bool
	// FindLosses reads all of the cluster's Nodes, for losses that Nodes has never named.
	FindLosses bool
	// Now is the wall time. It is zero in replay, where every wait is over.
	Now time.Time
}

// Answer is an episode brought up to date.
type Answer struct {
	Episode
	// Coverage is that of the feed which the answer rests on.
	Coverage projection.Coverage
	// Unrecorded are the families whose recorded dips lack some of the episode's hits.
	Unrecorded dip.Changes
	// UnrecordedNodes stand in for those of them that this correlation did not read.
	UnrecordedNodes []string
}

// Correlate leaves previous as it was.
func (c Correlator) Correlate(ctx context.Context, previous Episode, request Request) (Answer, error) {
	feed, err := c.View.Feed(ctx, previous.ClusterID())
	if err != nil {
		return Answer{}, err
	}
	run := correlation{
		Correlator: c, feed: &feed, now: request.Now,
		reader: placement.NewReader(c.View, feed.Cluster, c.Rules.LookBack), families: map[string]dip.Changes{},
	}
	if c.Archive != nil {
		run.reader = c.Archive.Reader()
	}
	next := Answer{Episode: previous, Coverage: feed.Coverage(c.Rules.PulseGap)}
	if next.Losses, err = run.losses(ctx, previous, request); err != nil || len(next.Losses) == 0 {
		return next, err
	}
	if c.Rules.expired(next.Losses[0].At, &feed, request.Now) {
		next.Caveats = slices.DeleteFunc(slices.Clone(next.Caveats), func(c Caveat) bool { return c == UnreadableRecord })
		err = run.judgeExpired(ctx, &next)
		return next, err
	}
	next.Caveats = caveatsOf(&feed)
	err = run.judge(ctx, &next)
	return next, err
}

func caveatsOf(feed *projection.Feed) (caveats []Caveat) {
	if feed.LacksAllBodies() {
		return nil // The calls are there, and each loss says that they cannot be read.
	}
	if feed.LacksReadiness() {
		caveats = append(caveats, NoStatusPatches)
	}
	if feed.Lacks(fact.PodCreated) {
		caveats = append(caveats, NoPodCreates)
	}
	return caveats
}

// correlation is one run of Correlate.
type correlation struct {
	Correlator
	feed   *projection.Feed
	now    time.Time
	reader *placement.Reader
	// families holds, by row, those of the hit Pods that this run has read.
	families map[string]dip.Changes
}

func (c *correlation) losses(ctx context.Context, previous Episode, request Request) ([]Loss, error) {
	byID := map[string]Loss{}
	names := slices.Clone(request.Nodes)
	for _, loss := range previous.Losses {
		byID[loss.ID] = loss
		if request.All {
			names = append(names, loss.Node)
		}
	}
	if request.FindLosses || hasUnknownNode(previous) {
		lost, err := c.lostNodes(ctx, previous)
		if err != nil {
			return nil, err
		}
		names = append(names, lost...)
	}
	slices.Sort(names)
	for chunk := range slices.Chunk(slices.Compact(names), placement.NodesPerRead) {
		found, err := c.lossesOn(ctx, chunk, previous.ID)
		if err != nil {
			return nil, err
		}
		for _, loss := range found {
			delete(byID, loss.observedID)
			delete(byID, hiddenLossID(loss.Node))
			byID[loss.ID] = c.revise(byID[loss.ID], loss.Loss)
		}
	}
	nodes, err := c.reader.Nodes(ctx, request.Nodes)
	if err != nil {
		return nil, err
	}
	addHiddenLosses(byID, request.Nodes, nodes, previous.Start)
	losses := slices.SortedFunc(maps.Values(byID), CompareLosses)
	for i := range losses {
		switch loss := &losses[i]; {
		case loss.CoverageGap == projection.Unreadable: // Only reading its records again can change that.
		case !c.Rules.expired(loss.At, c.feed, c.now):
			loss.Impact, loss.CoverageGap = c.Rules.grade(loss, c.feed, c.now)
		case loss.Impact != Settled && loss.Impact != Unknown:
			loss.Impact, loss.CoverageGap = Unknown, Expired
		}
	}
	return losses, nil
}

// revise returns what to say of a loss that has been read again. known is zero for a new one.
func (c *correlation) revise(known, found Loss) Loss {
	switch {
	case known.ID == "", known.Node == UnknownNode:
		return found
	case c.Rules.expired(known.At, c.feed, c.now):
		// What we said of its Pods while they were still stored is the better answer. The Node's story goes on.
		known.Drain, known.Back = found.Drain, found.Back
		known.Gone = projection.Sooner(known.Gone, found.Gone)
		return known
	}
	found.GradingFacts.WaitingSince = known.GradingFacts.WaitingSince
	return found
}

// lostNodes returns the names of the Nodes whose records have a loss in the episode.
func (c *correlation) lostNodes(ctx context.Context, e Episode) ([]string, error) {
	nodes, err := c.View.NodesSince(ctx, c.feed.Cluster, e.Start.Add(-longestLossDelay))
	var names []string
	for _, node := range nodes {
		for _, episode := range node.Episodes {
			if episode == e.ID {
				names = append(names, node.Name)
			}
		}
	}
	return names, err
}

// foundLoss is a loss, and the ID that it had until its notice came.
type foundLoss struct {
	Loss
	observedID string
}

// lossesOn finds the episode's losses on the named Nodes, and the Pods that each hit.
func (c *correlation) lossesOn(ctx context.Context, names []string, episode string) ([]foundLoss, error) {
	nodes, err := c.reader.Nodes(ctx, names)
	if err != nil {
		return nil, err
	}
	during := projection.Interval{From: projection.Forever}
	for _, name := range names {
		node := nodes[name]
		for _, loss := range node.LossesIn(episode) {
			during.From = projection.Earliest(during.From, loss.At.Add(-c.Rules.LookBack))
			during.To = projection.Latest(during.To, loss.Reach().To)
		}
	}
	pods, unreadable, err := c.reader.PodsAndUnreadable(ctx, projection.ByNode, names, during)
	if err != nil {
		return nil, err
	}
	byNode := map[string][]*placement.Pod{}
	for _, pod := range pods {
		byNode[pod.Node] = append(byNode[pod.Node], pod)
	}
	var losses []foundLoss
	for _, name := range names {
		node := nodes[name]
		for _, loss := range node.LossesIn(episode) {
			described := c.describe(name, loss, loss.Victims(byNode[name]))
			if mayHaveHit(loss, name, unreadable) {
				described.Impact, described.CoverageGap = Unknown, projection.Unreadable
			}
			losses = append(losses, foundLoss{Loss: described, observedID: loss.ObservedID})
		}
	}
	return losses, nil
}

func (c *correlation) describe(node string, placed placement.Loss, victims []*placement.Pod) Loss {
	generation := placed.Generation
	loss := Loss{Loss: placed.Loss.Loss, Node: node, NodeUID: generation.UID, Pods: []Pod{}}
	loss.GradingFacts = GradingFacts{NodeKnown: generation.SawCreation || generation.Node != nil, WaitingSince: c.now}
	if generation.SawCreation {
		loss.GradingFacts.NodeCreated = generation.Created
	}
	if machine := generation.Node; machine != nil {
		loss.Zone = cmp.Or(loss.Zone, machine.Zone)
		loss.Pool = cmp.Or(loss.Pool, machine.Pool)
		loss.MachineType = machine.MachineType
	}
	if (loss.Draining() || loss.StillNotReady()) && !generation.Ended.Equal(projection.Forever) {
		loss.Gone = generation.Ended
	}
	for i := range victims {
		pod := c.Rules.Describe(victims[i])
		loss.Pods = append(loss.Pods, pod)
		c.noteFamily(victims[i], loss.At)
		if pod.Class == workload.User {
			loss.UserPods++
		} else {
			loss.SystemPods++
		}
	}
	slices.SortFunc(loss.Pods, ComparePods)
	loss.Pods = bulk.First(loss.Pods, MaxPodsPerLoss, bulk.Record)
	return loss
}

// CompareLosses orders losses by time.
func CompareLosses(a, b Loss) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Node, b.Node), cmp.Compare(a.ID, b.ID))
}

// ComparePods orders user Pods before system Pods, then by namespace and name.
func ComparePods(a, b Pod) int {
	return cmp.Or(cmp.Compare(b.Class, a.Class), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
}
