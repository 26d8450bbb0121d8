package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/route"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

const crowd = 160

var (
	crowded = fact.Cluster{Project: "acme", Location: "europe-west1", Name: "prod"}
	// plainScope is what releases without shards store a Pod of that cluster under, and look for.
	plainScope = fact.NewID(crowded.String())[:12] + "/"
)

// addToCrowd gives each of a crowd of Pods without a Node one fact, a second apart.
func addToCrowd(t *testing.T, s *store.Store, kind fact.Kind, from time.Time) (keys []string) {
	facts := map[string]fact.Fact{}
	for n := range crowd {
		f := fact.Fact{Cluster: crowded, Namespace: "shop", Name: fmt.Sprint("web-", n)}
		f.ID, f.UID, f.Kind = fact.NewID(f.Name, string(kind)), fact.NewID(f.Name), kind
		f.At, f.Pod = from.Add(time.Duration(n)*time.Second), &fact.Pod{}
		facts[projection.PodKey(f)], keys = f, append(keys, projection.PodKey(f))
	}
	require.NoError(t, s.UpdatePods(t.Context(), false, keys, func(key string, pod *projection.Pod) bool {
		return pod.Add(facts[key]) == projection.Added
	}))
	return keys
}

// countByValue reads how many of the documents have each value of a field.
func countByValue(t *testing.T, db document.Database, index document.Index, keys []string) map[string]int {
	docs, err := db.Get(t.Context(), index.Collection, keys)
	require.NoError(t, err)
	counts := map[string]int{}
	for _, doc := range docs {
		counts[doc.Fields[index.Field]]++
	}
	return counts
}

func assertSpread(t *testing.T, counts map[string]int) {
	assert.Less(t, len(counts), document.ValuesPerQuery, "one query takes them, and the plain value")
	for value, count := range counts {
		assert.Less(t, count, crowd/6, value)
	}
}

// storeWithoutShards writes documents as earlier releases did.
func storeWithoutShards(t *testing.T, db document.Database, collection document.Collection, keys []string, plain map[document.Field]string) {
	found, err := db.Get(t.Context(), collection, keys)
	require.NoError(t, err)
	var docs []document.Document
	for _, doc := range found {
		for field, value := range plain {
			doc.Fields[field] = value
		}
		docs = append(docs, doc)
	}
	put(t, db, collection, docs...)
}

func TestEndedPodsAreSpreadOverShardsAndFoundWithThoseOfEarlierReleases(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			p := newPlace(t, kind)
			s := store.New(p.db, p.Options)
			keys := addToCrowd(t, s, fact.PodCreated, origin.Add(-time.Hour))
			assert.Equal(t, map[string]int{plainScope: crowd}, countByValue(t, p.db, document.PodsByCluster, keys), "earlier releases find live Pods")
			assert.Equal(t, map[string]int{plainScope + projection.Unbound: crowd}, countByValue(t, p.db, document.PodsByNode, keys))

			addToCrowd(t, s, fact.PodDeleted, origin)
			assertSpread(t, countByValue(t, p.db, document.PodsByCluster, keys))
			assertSpread(t, countByValue(t, p.db, document.PodsByNode, keys))

			storeWithoutShards(t, p.db, document.Pods, keys[:40], map[document.Field]string{document.Scope: plainScope, document.Node: plainScope + projection.Unbound})
			for index, value := range map[projection.PodIndex]string{projection.ByCluster: "", projection.ByNode: projection.Unbound} {
				query := projection.PodQuery{Cluster: crowded, Index: index, Values: []string{value}, Since: origin.Add(10 * time.Second)}
				pods, err := s.Pods(t.Context(), query)
				require.NoError(t, err)
				assert.Len(t, pods, crowd-10, index)

				query.Cluster.Name = "other"
				pods, err = s.Pods(t.Context(), query)
				require.NoError(t, err)
				assert.Empty(t, pods, index)
			}
		})
	}
}

func TestSkippedVMsAreSpreadOverShardsAndCountedWithThoseOfEarlierReleases(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			p := newPlace(t, kind)
			s := store.New(p.db, p.Options)
			var ids []string
			lostAt := map[string]time.Time{}
			for n := range crowd {
				id := fmt.Sprint("loss-", n)
				ids, lostAt[id] = append(ids, id), origin.Add(time.Duration(n)*time.Second)
			}
			require.NoError(t, s.UpdateRoutes(t.Context(), ids, func(id string, r *store.Route) bool {
				*r = store.Route{At: lostAt[id], Decision: route.Decision{Skipped: fact.NotAClusterVM}}
				return true
			}))
			assertSpread(t, countByValue(t, p.db, document.SkippedRoutes, ids))

			storeWithoutShards(t, p.db, document.Routes, ids[:40], map[document.Field]string{document.Scope: "all"})
			skipped, err := s.Skipped(t.Context(), origin.Add(10*time.Second))
			require.NoError(t, err)
			assert.Equal(t, map[fact.Reason]int{fact.NotAClusterVM: crowd - 10}, skipped)
		})
	}
}
