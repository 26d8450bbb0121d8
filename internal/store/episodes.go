package store

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/store/document"
)

// podsPerWrite keeps a transaction of losses near 2 MB, well under Firestore's request limit.
const podsPerWrite = 2000

// storedLoss is a record of its own, so that an episode of any size fits.
type storedLoss struct {
	Episode string        `json:"episode"`
	Loss    episode.Loss  `json:"loss"`
	Basis   episode.Basis `json:"basis"`
}

// episodes holds each episode without its losses, and with only its services' rows.
func (s *Store) episodes() table[episode.Episode] {
	return table[episode.Episode]{s, document.Episodes, func(e *episode.Episode) document.Document {
		return document.Document{
			Fields: document.Fields{document.Scope: everything, document.Name: e.ShortID},
			Until:  e.End, Expires: s.episodeExpiry(e.Start),
		}
	}}
}

// losses outlive their episode's record, which can be rewritten for as long as
// facts are accepted, so that an episode is never read with some missing.
func (s *Store) losses() table[storedLoss] {
	return table[storedLoss]{s, document.Losses, func(l *storedLoss) document.Document {
		return document.Document{Fields: document.Fields{document.Scope: l.Episode}, Expires: s.episodeExpiry(l.Loss.At).Add(s.settings.PodRetention.Get())}
	}}
}

func (s *Store) episodeExpiry(start time.Time) time.Time {
	return s.expiry(start, s.settings.EpisodeRetention.Get())
}

// Episode returns the episode with the given full ID, and whether it is stored.
func (s *Store) Episode(ctx context.Context, id string) (episode.Episode, bool, error) {
	found, err := s.episodes().get(ctx, id)
	if err != nil || len(found) == 0 {
		return episode.Episode{}, false, err
	}
	episodes, err := s.assemble(ctx, []episode.Episode{found[id]})
	if err != nil || len(episodes) == 0 {
		return episode.Episode{}, false, err
	}
	return episodes[0], true, nil
}

// Episodes returns the episodes whose bucket ended at or after since, oldest first.
func (s *Store) Episodes(ctx context.Context, since time.Time) ([]episode.Episode, error) {
	found, err := s.episodes().find(ctx, document.EpisodesSince, since, everything)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, episode.Compare)
	return s.assemble(ctx, found)
}

func (s *Store) assemble(ctx context.Context, episodes []episode.Episode) ([]episode.Episode, error) {
	ids := make([]string, len(episodes))
	for i := range episodes {
		ids[i] = episodes[i].ID
	}
	stored, err := s.losses().find(ctx, document.LossesOf, time.Time{}, ids...)
	if err != nil {
		return nil, err
	}
	losses := map[string][]episode.Loss{}
	for _, l := range stored {
		l.Loss.Basis = l.Basis
		losses[l.Episode] = append(losses[l.Episode], l.Loss)
	}
	for i := range episodes {
		e := &episodes[i]
		e.Losses = slices.SortedFunc(slices.Values(losses[e.ID]), episode.CompareLosses)
		e.Workloads = episode.RollUp(*e, e.Workloads)
	}
	return slices.DeleteFunc(episodes, func(e episode.Episode) bool { return len(e.Losses) == 0 }), nil
}

// FullID turns a full or short episode ID into the full ID of a stored episode.
func (s *Store) FullID(ctx context.Context, id string) (string, error) {
	short := strings.ToLower(strings.Trim(id, " `[]"))
	if strings.Contains(id, "/") {
		short = projection.ShortID(id)
	}
	found, err := s.episodes().find(ctx, document.EpisodesByName, time.Time{}, short)
	if err != nil {
		return "", err
	}
	ids := make([]string, len(found))
	for i := range found {
		ids[i] = found[i].ID
	}
	switch {
	case slices.Contains(ids, id):
		return id, nil
	case len(ids) == 0:
		return "", fmt.Errorf("no episode %q is stored; `nodefall episodes` lists them", id)
	case len(ids) > 1:
		return "", fmt.Errorf("%s is short for several episodes: %s", id, strings.Join(ids, ", "))
	}
	return ids[0], nil
}

// SaveEpisode writes what differs between two states of an episode. Only the
// episode's workflow may call it.
func (s *Store) SaveEpisode(ctx context.Context, previous, next episode.Episode) error {
	changed := map[string]storedLoss{}
	for _, loss := range next.Losses {
		changed[next.ID+"/"+loss.ID] = storedLoss{Episode: next.ID, Loss: loss, Basis: loss.Basis}
	}
	for _, loss := range previous.Losses {
		if key := next.ID + "/" + loss.ID; reflect.DeepEqual(changed[key].Loss, loss) {
			delete(changed, key)
		}
	}
	for keys := slices.Sorted(maps.Keys(changed)); len(keys) > 0; {
		n := 0
		for pods := 0; n < len(keys) && pods < podsPerWrite; n++ {
			pods += len(changed[keys[n]].Loss.Pods)
		}
		if err := s.losses().update(ctx, keys[:n], func(key string, l *storedLoss) bool { *l = changed[key]; return true }); err != nil {
			return err
		}
		keys = keys[n:]
	}
	head := summary(next)
	if len(previous.Losses) > 0 && reflect.DeepEqual(head, summary(previous)) {
		return nil
	}
	_, err := s.episodes().updateOne(ctx, next.ID, func(e *episode.Episode) bool { *e = head; return true })
	return err
}

func summary(e episode.Episode) episode.Episode {
	e.Losses, e.Workloads = nil, slices.DeleteFunc(slices.Clone(e.Workloads), func(r workload.Row) bool { return r.Service == nil })
	return e
}
