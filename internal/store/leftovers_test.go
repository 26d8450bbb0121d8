package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

func TestTheLivePodsOfADamagedNodeDoNotExpire(t *testing.T) {
	for name, isRepaired := range map[string]bool{"damaged": false, "repaired": true} {
		t.Run(name, func(t *testing.T) {
			db := newPlace(t, "sqlite").db
			p := projectorOn(db)
			node := fact.Fact{
				Source: fact.FromSnapshot, Cluster: cluster, Name: "n",
				Event: fact.Event{ID: "node", UID: "node", Kind: fact.NodeSeen, At: origin, Node: &fact.Node{}},
			}
			// A list dates a Pod by its own age, and so before the trust time.
			listed := podFact("pod", fact.PodSeen, fact.Pod{Node: "n", NodeUID: "node", Owner: web})
			apply(t, p, node, listed)
			require.NoError(t, p.Store.UpdateFeed(t.Context(), cluster, func(feed *projection.Feed) {
				feed.Trust(origin.Add(time.Hour))
				feed.Newest = origin.AddDate(0, 0, 7)
			}))
			damage(t, db, document.Nodes, projection.NodeKey(cluster, "n"))
			if isRepaired {
				require.NoError(t, p.Store.Repair(t.Context(), inspect(t, p.Store).Damaged))
			}

			require.NoError(t, p.ExpireLeftovers(t.Context()))
			assert.Zero(t, get(t, db, document.Pods, projection.PodKey(listed)).Expires)
			assert.Zero(t, get(t, db, document.Nodes, projection.NodeKey(cluster, "n")).Expires)
		})
	}
}
