// Package listing reads stored episodes with the state of their delivery.
package listing

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
)

// Item is an episode and its delivery.
type Item struct {
	episode.Episode
	Delivery outbox.Status `json:"delivery"`
}

// Listing is what `episodes` prints.
type Listing struct {
	Episodes []Item              `json:"episodes"`
	Skipped  map[fact.Reason]int `json:"skipped"`

	renderer message.Renderer
	detailed bool
}

// Since lists the episodes since a time: all, or those of the cluster that is named.
func Since(ctx context.Context, s *store.Store, renderer message.Renderer, cluster string, since time.Time) (*Listing, error) {
	episodes, err := s.Episodes(ctx, since)
	if err != nil {
		return nil, err
	}
	if only, err := fact.ParseCluster(cluster); err == nil {
		episodes = slices.DeleteFunc(episodes, func(e episode.Episode) bool { return !e.ClusterID().Matches(only) })
	}
	l := &Listing{renderer: renderer}
	if l.Skipped, err = s.Skipped(ctx, since); err != nil {
		return nil, err
	}
	return l, l.fill(ctx, s, episodes)
}

// One lists one episode in detail, by its full or short ID.
func One(ctx context.Context, s *store.Store, renderer message.Renderer, id string) (*Listing, error) {
	id, err := s.FullID(ctx, id)
	if err != nil {
		return nil, err
	}
	e, stored, err := s.Episode(ctx, id)
	if err != nil {
		return nil, err
	}
	if !stored {
		return nil, fmt.Errorf("episode %s has expired", id)
	}
	l := &Listing{renderer: renderer, detailed: true, Skipped: map[fact.Reason]int{}}
	return l, l.fill(ctx, s, []episode.Episode{e})
}

func (l *Listing) fill(ctx context.Context, s *store.Store, episodes []episode.Episode) error {
	ids := make([]string, len(episodes))
	for i := range episodes {
		ids[i] = episodes[i].ID
	}
	entries, err := s.Outbox(ctx, ids...)
	l.Episodes = make([]Item, len(episodes))
	for i, e := range episodes {
		entry := entries[e.ID]
		l.Episodes[i] = Item{Episode: e, Delivery: entry.Status()}
	}
	return err
}

// WriteText writes a line for each episode, or all there is about one.
func (l *Listing) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	switch {
	case l.detailed:
		l.writeDetail(table, l.Episodes[0])
	case len(l.Episodes) == 0:
		fmt.Fprintln(table, "No episodes.")
	default:
		fmt.Fprintln(table, "ID\tSTART (UTC)\tWHERE\tNODES\tIMPACT\tDELIVERY\tREVISION\tLAST ERROR\tWORST")
		for _, e := range l.Episodes {
			d := e.Delivery
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%d/%d\t%s\t%s\n", e.ShortID, e.Start.Format("2006-01-02 15:04"), cmp.Or(e.Zone, "pool "+e.Pool),
				len(e.Losses), e.Impact(), d.State, d.DeliveredRevision, d.DesiredRevision, cmp.Or(d.LastError, "-"), l.renderer.Headline(e.Episode))
		}
	}
	if len(l.Skipped) > 0 {
		fmt.Fprintf(table, "\nLost VMs skipped: %s\n", Counts(l.Skipped))
	}
	return table.Flush()
}

func (l *Listing) writeDetail(w io.Writer, e Item) {
	d := e.Delivery
	fmt.Fprintf(w, "%s\nEpisode:\t%s (%s)\n", l.renderer.Text(e.Episode), e.ID, e.ShortID)
	fmt.Fprintf(w, "Delivery:\t%s; revision %d of %d delivered; last error: %s\n", d.State, d.DeliveredRevision, d.DesiredRevision, cmp.Or(d.LastError, "none"))
	for _, loss := range e.Losses {
		cause := string(loss.Cause)
		if loss.Evidence != "" {
			cause += " (" + loss.Evidence + ")"
		}
		fmt.Fprintf(w, "\n%s at %s: %s, impact %s\n", loss.Node, loss.At.Format(time.RFC3339), cause, loss.Impact)
		for _, pod := range loss.Pods {
			fmt.Fprintf(w, "  %s/%s\t%s\t%s %s\n", pod.Namespace, pod.Name, pod.Class, pod.Kind, pod.Workload)
		}
		if omitted := loss.UserPods + loss.SystemPods - len(loss.Pods); omitted > 0 {
			fmt.Fprintf(w, "  and %d more, which were counted but not stored\n", omitted)
		}
	}
}

// Counts words a tally, such as "3 dry-run, 1 malformed".
func Counts(byReason map[fact.Reason]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		parts = append(parts, fmt.Sprintf("%d %s", byReason[reason], reason))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// shownNames is how many names of a list are given on one line.
const shownNames = 3

// Names words a list, of which some more were left out before, such as "a, b, c and 2 more".
func Names(names []string, omitted int) string {
	shown := names[:min(len(names), shownNames)]
	if more := len(names) - len(shown) + omitted; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}
