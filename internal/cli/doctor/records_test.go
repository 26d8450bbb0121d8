package doctor

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/repair"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

func TestADamagedRecordIsNamedAndEachFixLeadsOn(t *testing.T) {
	in := install(t)
	add := func(kind fact.Kind) {
		f := fact.Fact{Cluster: prod, Namespace: "shop", Name: "web-0", Event: fact.Event{
			ID: string(kind), UID: "uid", Kind: kind, At: in.ago(0), Pod: &fact.Pod{Node: "n", Ready: fact.Ready, Owner: fact.Owner{Kind: fact.StatefulSet, Name: "web"}},
		}}
		require.NoError(t, in.db.UpdatePods(t.Context(), false, []string{projection.PodKey(f)}, func(_ string, pod *projection.Pod) bool {
			return pod.Add(f) == projection.Added
		}))
	}
	db, err := sql.Open("sqlite", in.Settings.Store.Path())
	require.NoError(t, err)
	defer db.Close()
	change := func(assignment string) {
		_, err := db.Exec("UPDATE documents SET " + assignment + " WHERE collection = 'pods'")
		require.NoError(t, err)
	}
	add(fact.PodCreated)

	change("body = '{'")
	in.expect(want{"records", Failed, "pods acme/asia-northeast3/prod/uid (its body is damaged)", "nodefall repair --project acme", carryOn})
	_, err = repair.Repair{Store: in.db}.Run(t.Context())
	require.NoError(t, err)
	in.expect(want{"records", Warning, "notify nobody: shop/web-0", "nodefall bootstrap", carryOn})
	add(fact.PodSeen)
	assert.Contains(t, text(t, in.Run(t.Context())), "ok       records: all 2 can be read")

	change("format = 99")
	in.expect(want{"records", Failed, "a newer nodefall wrote it", "go install", carryOn})
}
