package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

func TestWhatWasWorkedOutFromAnOlderRevisionIsRefusedWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, db document.Database) {
		ctx, s := t.Context(), store.New(db, config.Defaults().StoreOptions())
		empty := episode.New(projection.EpisodeID{Cluster: cluster, Group: "z", Start: origin}, time.Minute)
		graded := func(impact episode.Impact) episode.Episode {
			e := empty
			e.Losses = []episode.Loss{{Loss: fact.Loss{ID: "a", At: origin}, Impact: impact}}
			return e
		}
		require.NoError(t, s.SaveEpisode(ctx, 0, empty, graded(episode.Settled)))
		require.ErrorIs(t, s.SaveEpisode(ctx, 0, empty, graded(episode.Pending)), store.ErrStaleRevision)
		_, err := s.UpdateEpisodeOutbox(ctx, empty.ID, 0, func(e *outbox.Entry) { e.Desired++ })
		require.ErrorIs(t, err, store.ErrStaleRevision)

		stored, _, err := s.Episode(ctx, empty.ID)
		require.NoError(t, err)
		assert.Equal(t, episode.Settled, stored.Impact())
		entry, err := s.UpdateEpisodeOutbox(ctx, empty.ID, 1, func(e *outbox.Entry) { e.Desired++ })
		require.NoError(t, err)
		assert.Equal(t, 1, entry.Desired)

		require.NoError(t, s.RaiseEpisodeRevision(ctx, empty.ID))
		assert.ErrorIs(t, s.SaveEpisode(ctx, 1, stored, graded(episode.Pending)), store.ErrStaleRevision)
	})
}
