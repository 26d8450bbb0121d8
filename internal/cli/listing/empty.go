package listing

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/text/termtext"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// Input is what a listing was picked from. It tells a quiet time from a mistaken question.
type Input struct {
	Span     projection.Interval
	Clusters []fact.Cluster
}

// InputOf spans the feeds, and has their clusters and those of the episodes.
func InputOf(feeds []projection.Feed, episodes []episode.Episode) (in Input) {
	for _, feed := range feeds {
		in.Span.From = projection.Sooner(in.Span.From, feed.Oldest)
		in.Span.To = projection.Latest(in.Span.To, feed.Newest)
		in.addCluster(feed.Cluster)
	}
	in.addClustersOf(episodes)
	return in
}

func (in *Input) addClustersOf(episodes []episode.Episode) {
	for _, e := range episodes {
		in.addCluster(e.ClusterID())
	}
}

func (in *Input) addCluster(cluster fact.Cluster) {
	if !cluster.IsUnknown() && !slices.Contains(in.Clusters, cluster) {
		in.Clusters = append(in.Clusters, cluster)
	}
}

// checkCluster refuses a value of --cluster that fits none of the input's, if it has any.
func (in Input) checkCluster(given string) error {
	only, err := fact.ParseCluster(given)
	isMeant := func(c fact.Cluster) bool { return c.Matches(only) }
	if isNamed := err == nil; !isNamed || len(in.Clusters) == 0 || slices.ContainsFunc(in.Clusters, isMeant) {
		return nil
	}
	var names []string
	for _, c := range in.Clusters {
		names = append(names, c.String())
	}
	return fmt.Errorf("no cluster %q is known, so %w: %s", given, projection.ErrWhichCluster, listOnce(names))
}

// writeWhyEmpty says how the question was read, and what there was to pick from.
func (l *Listing) writeWhyEmpty(w io.Writer) {
	q, span, zone := l.query, l.input.Span, l.renderer.TextZone
	since, until := timetext.Format(q.Since, zone), timetext.Format(q.Until, zone)
	switch {
	case !q.Since.IsZero() && !q.Until.IsZero():
		fmt.Fprintf(w, "Looked from %s to %s.\n", since, until)
	case !q.Since.IsZero():
		fmt.Fprintf(w, "Looked from %s on.\n", since)
	case !q.Until.IsZero():
		fmt.Fprintf(w, "Looked up to %s.\n", until)
	}
	from, to := timetext.Format(span.From, zone), timetext.Format(span.To, zone)
	switch {
	case span.From.IsZero():
		fmt.Fprintln(w, "Nothing has come from a cluster's own log or watcher.")
	case l.fromFiles:
		fmt.Fprintf(w, "The files run from %s to %s.\n", from, to)
	default:
		fmt.Fprintf(w, "The feed runs from %s to %s.\n", from, to)
	}
	if err := l.input.checkCluster(q.Cluster); err != nil {
		fmt.Fprintf(w, "But %v.\n", err)
	}
	if len(l.otherNamespaces) > 0 {
		fmt.Fprintf(w, "Episodes of that time hit these namespaces: %s.\n", listOnce(slices.Collect(maps.Keys(l.otherNamespaces))))
	}
}

// listOnce sorts the names, and gives each once.
func listOnce(names []string) string {
	const shown = 30
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if more := len(names) - shown; more > 0 {
		names = append(names[:shown], fmt.Sprintf("and %d more", more))
	}
	return termtext.Line(strings.Join(names, ", "))
}
