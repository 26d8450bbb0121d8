// Package podquery answers questions about the past: which Pods were on a
// Node at a time, and where a Pod lived.
package podquery

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// AheadOfFeed is the gap in coverage at a time that the feed has not reached.
const AheadOfFeed projection.CoverageGap = "ahead-of-feed"

var explanations = map[projection.CoverageGap]string{
	projection.NotBootstrapped: "the Node is older than the feed, and no bootstrap or snapshot covers that time",
	projection.LogsEndEarly:    "the logs end before the snapshot, so a Pod deleted in between is in neither",
	projection.LostBeforeLogs:  "the Node was already going down when the logs began",
	projection.UnseenDelete:    "some Pods went after that time without a full entry in the logs",
	projection.FeedGap:         "the feed had a gap",
	projection.NoBodies:        "the log lacks the bodies of Pod calls",
	projection.NoPodCalls:      "the log holds no Pod calls",
	episode.Expired:            "Pods that ended then have expired",
	projection.Unreadable:      "the stored record of a Pod or of the Node cannot be read",
	AheadOfFeed:                "the feed has not reached that time",
}

// Finder answers from a projection.
type Finder struct {
	View  projection.View
	Rules episode.Rules
	// Cluster is the value of --cluster, and may be empty.
	Cluster string
	// Now is the wall time, or zero when the view has no retention.
	Now time.Time
}

// Occupancy is who was on a Node name at one time.
type Occupancy struct {
	Cluster fact.Cluster `json:"cluster"`
	Node    string       `json:"node"`
	At      time.Time    `json:"at"`
	// NodeUID is empty when no known generation held the name.
	NodeUID     string                 `json:"nodeUID"`
	Created     time.Time              `json:"created,omitzero"`
	Ended       time.Time              `json:"ended,omitzero"`
	Trusted     bool                   `json:"trusted"`
	CoverageGap projection.CoverageGap `json:"doubt,omitempty"`
	Pods        []episode.Pod          `json:"pods"`
}

// OnNode says which generation held a name at a time, and which Pods were on it.
func (f Finder) OnNode(ctx context.Context, name string, at time.Time) (*Occupancy, error) {
	node, err := f.node(ctx, name)
	if err != nil {
		return nil, err
	}
	feed, err := f.View.Feed(ctx, node.Cluster)
	if err != nil {
		return nil, err
	}
	records, err := projection.FindPods(ctx, f.View, projection.PodQuery{Cluster: node.Cluster, Index: projection.ByNode, Values: []string{name}, Since: at})
	if err != nil {
		return nil, err
	}
	generation, known := projection.GenerationAt(node.Generations(), at)
	o := &Occupancy{Cluster: node.Cluster, Node: name, At: at.UTC(), Pods: []episode.Pod{}}
	var nodeCreated time.Time
	if known {
		o.NodeUID, o.Created, o.Ended = generation.UID, generation.Created, orZero(generation.Ended)
	}
	// Having seen the last generation end is as good as having seen this one begin.
	if generation.SawCreation || !known {
		nodeCreated = generation.Created
	}
	unreadable := node.Unreadable
	for _, pod := range placement.Reduce(records) {
		if pod.Node == name && pod.UnknownUntil(pod.Life).After(at) {
			unreadable = true
		} else if pod.Node == name && pod.On(generation, at) {
			o.Pods = append(o.Pods, f.Rules.Describe(pod))
		}
	}
	slices.SortFunc(o.Pods, episode.ComparePods)
	rolledBack := feed.Rollback.NodeGapAt(projection.NodeID{Name: name, UID: generation.UID}, at)
	o.CoverageGap = cmp.Or(feed.NodeCoverageGapAt(at, nodeCreated), rolledBack)
	switch {
	case !f.Now.IsZero() && at.Before(feed.StaleBefore(f.Now, f.Rules.PodRetention)):
		o.CoverageGap = episode.Expired
	case unreadable:
		o.CoverageGap = projection.Unreadable
	case o.CoverageGap == "" && at.After(projection.Latest(feed.Newest, feed.TrustedBy(projection.Forever))):
		o.CoverageGap = AheadOfFeed
	}
	o.Trusted = o.CoverageGap == ""
	return o, nil
}

func (f Finder) node(ctx context.Context, name string) (projection.Node, error) {
	nodes, err := f.View.NodesNamed(ctx, name)
	if err != nil {
		return projection.Node{}, err
	}
	var holders []projection.Feed
	for _, node := range nodes {
		if !node.Cluster.IsUnknown() {
			holders = append(holders, projection.Feed{Cluster: node.Cluster})
		}
	}
	cluster, err := projection.PickCluster(holders, f.Cluster)
	if err != nil && len(holders) > 0 {
		return projection.Node{}, fmt.Errorf("several clusters have a Node of that name, so %w", err)
	}
	i := slices.IndexFunc(nodes, func(n projection.Node) bool { return n.Cluster == cluster })
	if i < 0 {
		return projection.Node{}, fmt.Errorf("no Node named %q is known", name)
	}
	return nodes[i], nil
}

// WriteText writes the answer for a person.
func (o *Occupancy) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Node:\t%s in %s\nAt:\t%s\n", o.Node, o.Cluster, stamp(o.At))
	if o.NodeUID == "" && o.Created.IsZero() {
		fmt.Fprintln(table, "Generation:\tno known Node held the name then")
	} else {
		fmt.Fprintf(table, "Generation:\t%s, from %s to %s\n", cmp.Or(o.NodeUID, "UID unknown"), cmp.Or(stamp(o.Created), "before the feed"), cmp.Or(stamp(o.Ended), "now"))
	}
	if o.Trusted {
		fmt.Fprintf(table, "Trusted:\tyes\nPods:\t%d\n\n", len(o.Pods))
	} else {
		fmt.Fprintf(table, "Trusted:\tno, %s\nPods:\tat least %d\n\n", explanations[o.CoverageGap], len(o.Pods))
	}
	for _, pod := range o.Pods {
		fmt.Fprintf(table, "%s/%s\t%s\t%s %s\t%s\n", pod.Namespace, pod.Name, pod.Class, pod.Kind, pod.Workload, pod.UID)
	}
	return table.Flush()
}

func orZero(t time.Time) time.Time {
	if t.Equal(projection.Forever) {
		return time.Time{}
	}
	return t
}

// stamp is empty for a zero time.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}
