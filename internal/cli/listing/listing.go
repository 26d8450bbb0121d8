// Package listing lists episodes: stored ones with the state of their delivery, or those of exported logs.
package listing

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/jsonstream"
)

// Item is an episode and its delivery. One from exported logs has no delivery.
type Item struct {
	episode.Episode
	FirstLoss time.Time     `json:"firstLoss"`
	Delivery  outbox.Status `json:"delivery,omitzero"`
}

// Listing is what `episodes` prints. It reads its episodes while it is written, and can be written once.
type Listing struct {
	// walk visits the items a page at a time, oldest first.
	walk    func(visit func([]Item) error) error
	skipped map[fact.Reason]int

	renderer  message.Renderer
	detailed  bool
	fromFiles bool
	query     Query

	// The rest is whole only after the walk.
	input Input
	// unsure holds the IDs of episodes that name no Pod of the query's namespaces, but may have hit one.
	unsure []string
	// otherNamespaces were hit by the episodes that only the query's namespaces left out.
	otherNamespaces map[string]bool
}

// Stored lists the store's episodes that the query picks. The store must stay open until the listing is written.
func Stored(ctx context.Context, s *store.Store, renderer message.Renderer, q Query) (*Listing, error) {
	feeds, err := s.Feeds(ctx)
	if err != nil {
		return nil, err
	}
	l := &Listing{renderer: renderer, query: q, input: InputOf(feeds, nil), otherNamespaces: map[string]bool{}}
	l.walk = func(visit func([]Item) error) error {
		return s.WalkEpisodes(ctx, q.Since, func(episodes []episode.Episode) error {
			l.input.addClustersOf(episodes)
			items := l.pick(episodes)
			if err := addDeliveries(ctx, s, items); err != nil {
				return err
			}
			return visit(items)
		})
	}
	l.skipped, err = skippedIn(ctx, s, q)
	return l, err
}

// OneStored lists one episode in detail, by its full or short ID or the start of one.
func OneStored(ctx context.Context, s *store.Store, renderer message.Renderer, id string) (*Listing, error) {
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
	items := []Item{itemOf(e)}
	return detailOf(items, renderer), addDeliveries(ctx, s, items)
}

// Exported is Stored for the episodes of exported logs. skipped counts over the whole input.
// Unlike Stored, it refuses a cluster that the input lacks.
func Exported(episodes []episode.Episode, skipped map[fact.Reason]int, input Input, renderer message.Renderer, q Query) (*Listing, error) {
	l := &Listing{skipped: skipped, renderer: renderer, fromFiles: true, query: q, input: input, otherNamespaces: map[string]bool{}}
	l.walk = onePage(l.pick(episodes))
	return l, input.checkCluster(q.Cluster)
}

// OneExported is OneStored for the episodes of exported logs.
func OneExported(episodes []episode.Episode, renderer message.Renderer, id string) (*Listing, error) {
	ids := make([]string, len(episodes))
	for i := range episodes {
		ids[i] = episodes[i].ID
	}
	full, err := store.MatchID(id, ids)
	if err != nil {
		return nil, err
	}
	if full == "" {
		return nil, fmt.Errorf("the input has no episode %q, and no file has that name; leave it out to list them", id)
	}
	l := detailOf([]Item{itemOf(episodes[slices.Index(ids, full)])}, renderer)
	l.fromFiles = true
	return l, nil
}

func detailOf(only []Item, renderer message.Renderer) *Listing {
	return &Listing{walk: onePage(only), skipped: map[fact.Reason]int{}, renderer: renderer, detailed: true}
}

func onePage(items []Item) func(func([]Item) error) error {
	return func(visit func([]Item) error) error { return visit(items) }
}

func itemOf(e episode.Episode) Item { return Item{Episode: e, FirstLoss: e.Losses[0].At} }

// Each visits the items, oldest first.
func (l *Listing) Each(visit func(Item) error) error {
	return l.walk(func(items []Item) error {
		for _, item := range items {
			if err := visit(item); err != nil {
				return err
			}
		}
		return nil
	})
}

// WriteJSON writes each episode as soon as it is read.
func (l *Listing) WriteJSON(w io.Writer) error {
	object := jsonstream.NewObject(w)
	jsonstream.List(object, "episodes", l.Each)
	object.Field("skipped", l.skipped)
	if len(l.unsure) > 0 {
		object.Field("unsure", l.unsure)
	}
	return object.Close()
}

func (l *Listing) pick(episodes []episode.Episode) (items []Item) {
	for _, e := range episodes {
		switch {
		case !l.query.covers(e):
		case l.query.namespacesHit(e):
			items = append(items, itemOf(e))
		case mayLackPods(e):
			l.unsure = append(l.unsure, e.ID)
		default:
			for _, pod := range e.Pods() {
				l.otherNamespaces[pod.Namespace] = true
			}
		}
	}
	return items
}

func addDeliveries(ctx context.Context, s *store.Store, items []Item) error {
	ids := make([]string, len(items))
	for i := range items {
		ids[i] = items[i].ID
	}
	entries, err := s.Outbox(ctx, ids...)
	for i, id := range ids {
		entry := entries[id]
		items[i].Delivery = entry.Status()
	}
	return err
}

func skippedIn(ctx context.Context, s *store.Store, q Query) (map[fact.Reason]int, error) {
	skipped, err := s.Skipped(ctx, q.Since)
	if err != nil || q.Until.IsZero() {
		return skipped, err
	}
	later, err := s.Skipped(ctx, q.Until.Add(time.Microsecond))
	for reason, count := range later {
		skipped[reason] -= count
	}
	maps.DeleteFunc(skipped, func(_ fact.Reason, count int) bool { return count <= 0 })
	return skipped, err
}
