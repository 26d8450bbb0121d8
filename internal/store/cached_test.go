package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

func TestAServiceOnFirestoreSeesWhatAnotherProcessWrote(t *testing.T) {
	p := newPlace(t, "firestore")
	writer, reader := store.New(p.db, p.Options), store.New(p.db, p.Options)
	reader.CacheReads()
	cluster := fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: "prod"}
	require.NoError(t, writer.UpdateFeed(t.Context(), cluster, func(*projection.Feed) {}))

	var names, keys []string
	for n := range 500 { // With its log, this is the largest transaction.
		names = append(names, fmt.Sprint("node-", n))
		keys = append(keys, projection.NodeKey(cluster, names[n]))
	}
	for _, count := range []int{0, 2, 500} {
		require.NoError(t, writer.UpdateNodes(t.Context(), keys[:count], func(key string, node *projection.Node) bool {
			node.Cluster, node.Name = cluster, key[len(cluster.String())+1:]
			return true
		}))
		nodes, err := reader.Nodes(t.Context(), cluster, names)
		require.NoError(t, err)
		assert.Len(t, nodes, count)
	}
	logs, err := p.db.Get(t.Context(), document.ChangeLogs, []string{cluster.String() + "/nodes"})
	require.NoError(t, err)
	assert.Len(t, logs, 1)
}

func TestAServiceSeesWhatAReleaseWithoutLogsWroteBesideIt(t *testing.T) {
	db := newPlace(t, "sqlite").db
	options := config.Defaults().StoreOptions()
	options.Now = func() time.Time { return origin }
	worker := store.New(db, options)
	worker.CacheReads()
	oldStarter, newStarter := projectorOn(db), projectorOn(db)
	options.BilledByRead = false // It writes the same formats, and no log.
	oldStarter.Store = store.New(db, options)

	for n, starter := range []ingest.Projector{newStarter, oldStarter, oldStarter, newStarter, oldStarter} {
		pod := created(fmt.Sprint("pod-", n))
		pod.At = origin.Add(time.Duration(n) * time.Minute)
		apply(t, starter, pod)

		_, err := worker.Feed(t.Context(), cluster)
		require.NoError(t, err)
		require.Len(t, unknownUntil(t, worker), n+1)
	}
}
