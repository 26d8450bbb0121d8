package store

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	// podsPerWrite keeps a transaction of losses near 2 MB, well under Firestore's request limit.
	podsPerWrite = 2000
	// lossesPerWrite leaves room for the episode's own record and its revision.
	lossesPerWrite = keysPerCall - 2
)

// storedLoss is a record of its own, so that an episode of any size fits.
type storedLoss struct {
	Episode      string               `json:"episode"`
	Loss         episode.Loss         `json:"loss"`
	GradingFacts episode.GradingFacts `json:"basis"`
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
		return document.Document{Fields: document.Fields{document.Scope: l.Episode}, Expires: s.episodeExpiry(l.Loss.At).Add(s.options.PodRetention)}
	}}
}

func (s *Store) episodeExpiry(start time.Time) time.Time {
	return s.expiry(start, s.options.EpisodeRetention)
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

// Episodes is WalkEpisodes for a stretch that is known to be short.
func (s *Store) Episodes(ctx context.Context, since time.Time) (all []episode.Episode, err error) {
	err = s.WalkEpisodes(ctx, since, func(episodes []episode.Episode) error {
		all = append(all, episodes...)
		return nil
	})
	return all, err
}

// EpisodesWithoutLosses is Episodes at one read for each.
func (s *Store) EpisodesWithoutLosses(ctx context.Context, since time.Time) ([]episode.Episode, error) {
	found, err := s.episodes().find(ctx, document.EpisodesSince, since, everything)
	slices.SortFunc(found, episode.Compare)
	return found, err
}

// HasEpisodes says which of the IDs are those of stored episodes.
func (s *Store) HasEpisodes(ctx context.Context, ids []string) (map[string]bool, error) {
	found, err := s.episodes().get(ctx, ids...)
	has := make(map[string]bool, len(found))
	for id := range found {
		has[id] = true
	}
	return has, err
}

// EpisodeIDs is Episodes for one cluster, and reads none of their losses.
func (s *Store) EpisodeIDs(ctx context.Context, cluster fact.Cluster, since time.Time) ([]string, error) {
	var ids []string
	err := s.WalkEpisodesWithoutLosses(ctx, since, func(episodes []episode.Episode) error {
		for _, e := range episodes {
			if e.ClusterID() == cluster {
				ids = append(ids, e.ID)
			}
		}
		return nil
	})
	return ids, err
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
		l.Loss.GradingFacts = l.GradingFacts
		losses[l.Episode] = append(losses[l.Episode], l.Loss)
	}
	for i := range episodes {
		e := &episodes[i]
		e.Losses = slices.SortedFunc(slices.Values(losses[e.ID]), episode.CompareLosses)
		e.Workloads = episode.RollUp(*e, e.Workloads)
	}
	return slices.DeleteFunc(episodes, func(e episode.Episode) bool { return len(e.Losses) == 0 }), nil
}

// SaveEpisode writes what differs between two states of an episode. It fails with
// ErrStaleRevision unless the episode is still as it was when the guard was taken.
func (s *Store) SaveEpisode(ctx context.Context, guard Guard, previous, next episode.Episode) error {
	var transactions [][]edit
	for _, losses := range s.lossEdits(previous, next) {
		transactions = append(transactions, []edit{losses})
	}
	if head := withoutLosses(next); len(previous.Losses) == 0 || !reflect.DeepEqual(head, withoutLosses(previous)) {
		saveHead := s.episodes().edit([]string{next.ID}, func(_ string, e *episode.Episode) bool {
			*e = head
			return true
		})
		// The episode's own record goes with its last losses, so that it is never read without some.
		if len(transactions) == 0 {
			transactions = append(transactions, nil)
		}
		last := len(transactions) - 1
		transactions[last] = append(transactions[last], saveHead)
	}
	for _, edits := range transactions {
		if err := s.transact(ctx, append(edits, s.advance(guard, 1))...); err != nil {
			return fmt.Errorf("save episode %s: %w", next.ID, err)
		}
		guard.revision++
	}
	return nil
}

// lossEdits writes the losses that changed. Each edit is small enough for one transaction.
func (s *Store) lossEdits(previous, next episode.Episode) []edit {
	changed := map[string]storedLoss{}
	for _, loss := range next.Losses {
		changed[next.ID+"/"+loss.ID] = storedLoss{Episode: next.ID, Loss: loss, GradingFacts: loss.GradingFacts}
	}
	for _, loss := range previous.Losses {
		key := next.ID + "/" + loss.ID
		switch now, stays := changed[key]; {
		case !stays:
			changed[key] = storedLoss{} // It goes by its notice's ID now. Without an episode, its record is never read again.
		case reflect.DeepEqual(now.Loss, loss):
			delete(changed, key)
		}
	}
	var edits []edit
	for keys := slices.Sorted(maps.Keys(changed)); len(keys) > 0; {
		n := 0
		for pods := 0; n < min(len(keys), lossesPerWrite) && pods < podsPerWrite; n++ {
			pods += len(changed[keys[n]].Loss.Pods)
		}
		edits = append(edits, s.losses().edit(keys[:n], func(key string, l *storedLoss) bool {
			*l = changed[key]
			return true
		}))
		keys = keys[n:]
	}
	return edits
}

// withoutLosses is what the episode's own record holds.
func withoutLosses(e episode.Episode) episode.Episode {
	e.Losses = nil
	e.Workloads = slices.DeleteFunc(slices.Clone(e.Workloads), func(r workload.Row) bool { return r.Service == nil })
	return e
}
