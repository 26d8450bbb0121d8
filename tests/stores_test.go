package tests

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
)

var saveStore = flag.String("save-store", "", "save a store under this `name` in testdata/stores")

// TestSavedStoresOpenWhole reads what each released format wrote. Firestore holds the same bodies.
func TestSavedStoresOpenWhole(t *testing.T) {
	files, err := filepath.Glob("testdata/stores/*.sqlite")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		settings := config.Defaults()
		// Nothing has expired at the zero time.
		var now time.Time
		options := settings.StoreOptions()
		options.Address = store.SQLiteFile((&rig{tb: t, dir: t.TempDir()}).write("saved.db", content))
		options.Now = func() time.Time { return now }
		s, err := store.Open(t.Context(), options)
		require.NoError(t, err)
		defer s.Close()
		feeds, err := s.Feeds(t.Context())
		require.NoError(t, err)
		require.Len(t, feeds, 1)
		now = feeds[0].HeardAt

		listed, err := listing.Stored(t.Context(), s, settings.Renderer(), listing.Query{})
		require.NoError(t, err)
		var items []listing.Item
		require.NoError(t, listed.Each(func(item listing.Item) error {
			items = append(items, item)
			return nil
		}))
		require.Len(t, items, 1)
		saved := items[0]
		assert.Equal(t, outbox.Delivered, saved.Delivery.State)
		assert.NotEmpty(t, saved.Delivery.TS)
		assert.Len(t, saved.Pods(), 2)
		assert.Equal(t, []int{3, 1, 12}, []int{saved.Workloads[0].Before, saved.Workloads[0].Fewest, *saved.Workloads[0].RecoverySeconds})
		assert.True(t, saved.Workloads[0].Complete)

		pods, err := s.Pods(t.Context(), projection.PodQuery{Cluster: feeds[0].Cluster, Index: projection.ByCluster, Values: []string{""}})
		require.NoError(t, err)
		assert.Len(t, pods, 5, "the cluster's index has its Pods")

		again, err := episode.Correlator{View: s, Dips: s, Rules: settings.Rules()}.Correlate(t.Context(), saved.Episode, episode.Request{All: true, Now: now})
		require.NoError(t, err)
		assert.Equal(t, saved.Losses, again.Losses, "its Pods, Nodes and feed give the same answer")
		row := again.Workloads[0]
		assert.Equal(t, []int{3, 3, 1, 12}, []int{row.Wanted, row.Before, row.Fewest, *row.RecoverySeconds})
		assert.True(t, row.Complete)
	}
}

func TestAStoreOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	r := newRig(t, parts{})
	i := r.scene()
	r.run(t, "bootstrap", r.write("snapshot.json", i.Snapshot()), "--cluster", i.ID.String())
	p := r.serve("serve")
	i.preempt()
	i.recover()
	e := r.awaitEpisode(func(t *assert.CollectT, e listing.Item) {
		assert.False(t, e.Outstanding())
		r.requireChannelShows(t, []listing.Item{e})
	})
	require.NoError(t, p.Stop(patience))
	assert.Equal(t, e.Episode, r.episodes(t)[0].Episode)
	if *saveStore != "" {
		content, err := os.ReadFile(r.database())
		require.NoError(t, err)
		path := filepath.Join("testdata/stores", *saveStore+".sqlite")
		require.NoFileExists(t, path, "a saved store is never written over: choose a new name")
		require.NoError(t, os.WriteFile(path, content, 0o644))
	}
}
