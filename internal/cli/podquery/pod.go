package podquery

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// History lists every Pod that has borne one name, oldest first.
type History struct {
	Pods []Stay `json:"pods"`
}

// Stay is where one Pod lived.
type Stay struct {
	episode.Pod
	Cluster fact.Cluster `json:"cluster"`
	Node    string       `json:"node"`
	NodeUID string       `json:"nodeUID"`
	// Created is the first time at which the Pod is known to have existed.
	Created time.Time `json:"created,omitzero"`
	From    time.Time `json:"from,omitzero"`
	// To is when the Pod or its Node ended.
	To time.Time `json:"to,omitzero"`
	// Held is what keeps a Pod that has not ended from serving. Causes go with unschedulable.
	Held   fact.Obstacle          `json:"held,omitempty"`
	Causes []fact.SchedulingCause `json:"causes,omitempty"`
	Hits   []Hit                  `json:"hits"`
}

// Hit is a loss that hit a Pod.
type Hit struct {
	Episode string     `json:"episode"`
	ShortID string     `json:"shortID"`
	At      time.Time  `json:"at"`
	Cause   fact.Cause `json:"cause"`
}

// OfPod says where the Pods named namespace/name lived, and whether a loss hit them.
func (f Finder) OfPod(ctx context.Context, name string) (*History, error) {
	feeds, err := f.View.Feeds(ctx)
	if err != nil {
		return nil, err
	}
	history := &History{}
	for _, feed := range feeds {
		if only, err := fact.ParseCluster(f.Cluster); err == nil && !feed.Cluster.Matches(only) {
			continue
		}
		records, err := projection.FindPods(ctx, f.View, projection.PodQuery{Cluster: feed.Cluster, Index: projection.ByName, Values: []string{name}})
		if err != nil {
			return nil, err
		}
		for _, pod := range placement.Reduce(records) {
			stay, err := f.stay(ctx, pod)
			if err != nil {
				return nil, err
			}
			history.Pods = append(history.Pods, stay)
		}
	}
	if len(history.Pods) == 0 {
		return nil, fmt.Errorf("no Pod named %q is known", name)
	}
	slices.SortFunc(history.Pods, func(a, b Stay) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.UID, b.UID)) })
	return history, nil
}

func (f Finder) stay(ctx context.Context, pod *placement.Pod) (Stay, error) {
	stay := Stay{Pod: f.Rules.Describe(pod), Cluster: pod.Cluster, Node: pod.Node, To: orZero(pod.Ended), Hits: []Hit{}}
	stay.Created = orZero(pod.Created)
	held, causes := currentObstacle(pod)
	stay.Held, stay.Causes = held, causes.List()
	if pod.Node == "" {
		return stay, nil
	}
	records, err := f.View.Nodes(ctx, pod.Cluster, []string{pod.Node})
	if err != nil {
		return stay, err
	}
	// Whether a Pod was hit can depend on when its neighbours were shut down.
	neighbours, err := projection.FindPods(ctx, f.View, projection.PodQuery{Cluster: pod.Cluster, Index: projection.ByNode, Values: []string{pod.Node}, Since: pod.Placed.Add(-2 * f.Rules.LookBack)})
	node := placement.ReduceNode(records[pod.Node], f.Rules.LookBack)
	generation, _ := projection.GenerationAt(node.Generations, pod.Placed)
	for _, later := range node.Generations {
		if !pod.Arrival(later).Equal(projection.Forever) {
			generation = later
		}
	}
	stay.NodeUID, stay.From, stay.To = generation.UID, pod.Placed, orZero(projection.Earliest(pod.Ended, generation.Ended))
	if !stay.To.IsZero() {
		stay.Held = "" // It went with its Node.
	}
	for _, loss := range node.Losses {
		if slices.ContainsFunc(loss.Victims(placement.Reduce(neighbours)), func(v *placement.Pod) bool { return v.UID == pod.UID && v.Name == pod.Name }) {
			stay.Hits = append(stay.Hits, Hit{Episode: loss.Episode, ShortID: projection.ShortID(loss.Episode), At: loss.At, Cause: loss.Cause})
		}
	}
	return stay, err
}

// WriteText writes the answer for a person.
func (h *History) WriteText(w io.Writer) error {
	paragraphs := make([]string, len(h.Pods))
	for i, stay := range h.Pods {
		var text strings.Builder
		fmt.Fprintf(&text, "%s/%s (%s) in %s\n", stay.Namespace, stay.Name, cmp.Or(stay.UID, "UID unknown"), stay.Cluster)
		switch {
		case stay.Node == "" && stay.To.IsZero():
			fmt.Fprintf(&text, "  It has existed since %s, and has no Node.\n", stamp(stay.Created))
		case stay.Node == "":
			fmt.Fprintf(&text, "  It existed from %s to %s, and is not known to have been on a Node.\n", stamp(stay.Created), stamp(stay.To))
		default:
			fmt.Fprintf(&text, "  On %s (%s) from %s to %s.\n", stay.Node, cmp.Or(stay.NodeUID, "UID unknown"), stamp(stay.From), cmp.Or(stamp(stay.To), "now"))
		}
		if stay.Held != "" {
			fmt.Fprintf(&text, "  %s.\n", describeObstacle(stay.Held, stay.Causes))
		}
		for _, hit := range stay.Hits {
			fmt.Fprintf(&text, "  Hit by %s at %s, in episode %s.\n", hit.Cause, stamp(hit.At), hit.ShortID)
		}
		if len(stay.Hits) == 0 {
			text.WriteString("  No known loss hit it.\n")
		}
		paragraphs[i] = text.String()
	}
	_, err := io.WriteString(w, strings.Join(paragraphs, "\n"))
	return err
}
