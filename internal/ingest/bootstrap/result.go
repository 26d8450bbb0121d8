package bootstrap

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// listed is how many differences of each kind the text shows.
const listed = 50

// Result is what a bootstrap found and did.
type Result struct {
	Cluster fact.Cluster `json:"cluster"`
	At      time.Time    `json:"at"`
	Nodes   int          `json:"nodes"`
	Pods    int          `json:"pods"`
	Verify  bool         `json:"verify"`
	// Seeded counts new facts, and Ended the objects that were closed because the cluster no longer has them.
	Seeded int `json:"seeded"`
	Ended  int `json:"ended"`
	snapshot.Difference
	TrustedSince time.Time `json:"trustedSince,omitzero"`
	// NoFeed is set when no fact of the cluster has ever arrived.
	NoFeed bool `json:"noFeed,omitempty"`
	// Wake lists the episodes whose answer may have changed.
	Wake []string `json:"wake,omitempty"`
	// LostNodes are those episodes' Nodes. Naming them spares each episode a search of the whole cluster.
	LostNodes []ingest.Wake `json:"-"`
}

// wake notes wakes to send, and lists their episodes.
func (r *Result) wake(wakes ...ingest.Wake) {
	r.LostNodes = append(r.LostNodes, wakes...)
	for _, wake := range wakes {
		if wake.Node != "" {
			r.list(wake.Workflow)
		}
	}
}

func (r *Result) list(episode string) {
	if !slices.Contains(r.Wake, episode) {
		r.Wake = append(r.Wake, episode)
	}
}

// WriteText writes the result for a person.
func (r *Result) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s had %d Nodes and %d unfinished Pods at %s.\n", r.Cluster, r.Nodes, r.Pods, r.At.Format(time.RFC3339))
	if !r.Verify {
		fmt.Fprintf(&text, "Added %d facts, and ended %d objects that are gone.\n", r.Seeded, r.Ended)
	}
	stale := make([]snapshot.Object, len(r.OnlyInProjection))
	for i, object := range r.OnlyInProjection {
		stale[i] = object.Object
	}
	writeObjects(&text, "Only in the cluster", r.OnlyInCluster)
	writeObjects(&text, "Only in the projection", stale)
	switch {
	case !r.Empty():
		text.WriteString("The projection differs from the cluster, and no trust time was recorded.\n" +
			"Check that this is the right cluster, and run nodefall doctor to check its feed.\n")
		if len(stale) > 0 {
			text.WriteString("If the feed is sound now, nodefall bootstrap --prune ends what is only in the projection.\n")
		}
	case r.TrustedSince.IsZero():
		text.WriteString("The projection agrees with the cluster, but has no trust time: run nodefall bootstrap without --verify.\n")
	default:
		fmt.Fprintf(&text, "The projection agrees with the cluster, and is trusted from %s.\n", r.TrustedSince.Format(time.RFC3339))
	}
	if r.NoFeed {
		text.WriteString("No log entry of this cluster has arrived yet. If its sink was not already running, bootstrap again once it is.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func writeObjects(text *strings.Builder, title string, objects []snapshot.Object) {
	if len(objects) == 0 {
		return
	}
	fmt.Fprintf(text, "%s (%d):\n", title, len(objects))
	for _, o := range objects[:min(len(objects), listed)] {
		fmt.Fprintf(text, "  %-4s %s  %s\n", o.Kind, path.Join(o.Namespace, o.Name), o.UID)
	}
	if len(objects) > listed {
		fmt.Fprintf(text, "  and %d more; -o json lists them all\n", len(objects)-listed)
	}
}
