package replay

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
)

// Read counts what the input held.
type Read struct {
	Entries    int                 `json:"entries"`
	Facts      int                 `json:"facts"`
	Duplicates int                 `json:"duplicates"`
	Ignored    map[fact.Reason]int `json:"ignored"`
	// Truncated counts the entries without bodies. SplitParts of them are parts of split entries.
	Truncated  int `json:"truncated"`
	SplitParts int `json:"splitParts"`
}

func (r *Read) count(parsed fact.Parsed) {
	if parsed.Ignored != "" {
		r.Ignored[parsed.Ignored]++
	}
	if parsed.Truncated {
		r.Truncated++
	}
	if parsed.Split {
		r.SplitParts++
	}
}

// Coverage says how far one cluster's answers can be trusted.
type Coverage struct {
	Cluster      fact.Cluster          `json:"cluster"`
	Newest       time.Time             `json:"newest,omitzero"`
	TrustedSince time.Time             `json:"trustedSince,omitzero"`
	Gaps         []projection.Interval `json:"gaps,omitempty"`
}

// Result is what replay prints.
type Result struct {
	Episodes []episode.Episode   `json:"episodes"`
	Skipped  map[fact.Reason]int `json:"skipped"`
	Read     Read                `json:"read"`
	Clusters []Coverage          `json:"clusters"`

	renderer message.Renderer
}

// Episodes correlates every episode in the input, oldest first.
func (x *Export) Episodes(ctx context.Context) ([]episode.Episode, error) {
	correlator := episode.Correlator{View: x, Rules: x.options.Rules}
	lost, episodes := x.LostNodes(), []episode.Episode{}
	for text := range lost {
		id, err := projection.ParseEpisodeID(text)
		if err != nil {
			return nil, err
		}
		if x.options.Router.Ours(id.Cluster) || id.Cluster.IsUnknown() {
			episodes = append(episodes, episode.New(id, x.options.Bucket))
		}
	}
	slices.SortFunc(episodes, episode.Compare)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, e := range episodes {
		if lost[e.PreviousID()] != nil {
			e.Continues = e.PreviousID()
		}
		group.Go(func() (err error) {
			episodes[i], err = correlator.Correlate(ctx, e, episode.Request{Nodes: lost[e.ID]})
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(episodes, func(e episode.Episode) bool { return len(e.Losses) == 0 }), err
}

// Result returns the episodes, and what was read, skipped and not covered.
func (x *Export) Result(ctx context.Context) (*Result, error) {
	episodes, err := x.Episodes(ctx)
	if err != nil {
		return nil, err
	}
	feeds, err := x.Feeds(ctx)
	result := &Result{Episodes: episodes, Skipped: x.skipped, Read: x.read, Clusters: []Coverage{}, renderer: x.options.Renderer}
	for _, feed := range feeds {
		result.Clusters = append(result.Clusters, Coverage{Cluster: feed.Cluster, Newest: feed.Newest, TrustedSince: feed.TrustedBy(projection.Forever), Gaps: feed.Gaps()})
	}
	return result, err
}

// WriteText writes each episode as on-call would have seen it, then the tally.
func (r *Result) WriteText(w io.Writer) error {
	var text strings.Builder
	losses, unknown := 0, 0
	for _, e := range r.Episodes {
		fmt.Fprintf(&text, "%s   %s  %s\n\n", r.renderer.Text(e), e.ShortID, e.ID)
		losses, unknown = losses+len(e.Losses), unknown+e.Count(episode.Unknown)
	}
	if len(r.Episodes) == 0 {
		text.WriteString("This input shows no lost Node of a cluster.\n\n")
	}
	fmt.Fprintf(&text, "Episodes:    %d; Nodes lost: %d\n", len(r.Episodes), losses)
	fmt.Fprintf(&text, "Entries:     %d; facts: %d; duplicates: %d\n", r.Read.Entries, r.Read.Facts, r.Read.Duplicates)
	if r.Read.Truncated > 0 {
		fmt.Fprintf(&text, "Truncated:   %d, of which %d are parts of split entries\n", r.Read.Truncated, r.Read.SplitParts)
	}
	fmt.Fprintf(&text, "Ignored:     %s\nSkipped:     %s\n", listing.Counts(r.Read.Ignored), listing.Counts(r.Skipped))
	fmt.Fprintf(&text, "Not covered: %d of %d losses\n", unknown, losses)
	for _, c := range r.Clusters {
		for _, gap := range c.Gaps {
			fmt.Fprintf(&text, "  %s has a gap from %s to %s.\n", c.Cluster, gap.From.Format(time.RFC3339), gap.To.Format(time.RFC3339))
		}
		if c.TrustedSince.IsZero() {
			fmt.Fprintf(&text, "  %s has no --snapshot, so Nodes and Pods older than the input are not known.\n", c.Cluster)
		} else {
			fmt.Fprintf(&text, "  %s is known in full from its snapshot at %s.\n", c.Cluster, c.TrustedSince.Format(time.RFC3339))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
