package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// storeWithIncident returns the address of a store in which payments/api was down three hours ago, and the incident's short ID.
func storeWithIncident(t *testing.T) (address, id string) {
	options := config.Defaults().StoreOptions()
	options.Address = store.SQLiteFile(filepath.Join(t.TempDir(), "nodefall.db"))
	s, err := store.Open(t.Context(), options)
	require.NoError(t, err)
	defer s.Close()

	from := time.Now().UTC().Add(-3 * time.Hour)
	d := dip.Dip{
		Project: "acme", Location: "asia-northeast3", Cluster: "prod", Namespace: "payments", Service: "api",
		Workloads: []dip.Workload{{Kind: fact.Deployment, Name: "api"}},
		From:      from, To: from.Add(time.Minute), End: dip.Recovered, Outage: dip.Down, Complete: true,
	}
	i := incident.Regroup([]dip.Dip{d}, nil, time.Minute)[0].Incident
	d.Tracking = dip.Tracking{ID: "api", Family: "payments/app/api", Incident: i.ID, Until: d.To}
	guard, err := s.Guard(t.Context(), i.ID)
	require.NoError(t, err)
	require.NoError(t, s.UpdateFeed(t.Context(), d.ClusterID(), func(f *projection.Feed) { f.Source = fact.FromLog }))
	require.NoError(t, s.SaveDips(t.Context(), guard, []dip.Dip{d}, nil))
	require.NoError(t, s.SaveIncident(t.Context(), guard, i))
	return options.Address.String(), i.ShortID
}

func TestIncidentsListsAndFilters(t *testing.T) {
	address, id := storeWithIncident(t)
	list := func(args ...string) string {
		got := nodefall(t, append([]string{"incidents", "--store", address}, args...)...)
		require.Equal(t, 0, got.code, got.stderr)
		return got.stdout
	}
	assert.Contains(t, list(), id)
	assert.Contains(t, list("--since", "1d", "--cluster", "prod", "-o", "json"), `"service": "api"`)
	assert.Equal(t, "No incidents.\n", list("--cluster", "staging"))
	assert.Contains(t, list("--since", time.Now().Add(-4*time.Hour).Format("15:04"), "--until", "2h"), id)
	assert.JSONEq(t, `{"incidents": [], "dips": [], "notifications": []}`, list("--until", "4h", "-o", "json"))
	assert.JSONEq(t, `{"incidents": [], "dips": [], "notifications": []}`, list("--since", "1h", "-o", "json"))
}

func TestIncidentsTellsOneInEachFormat(t *testing.T) {
	address, id := storeWithIncident(t)
	starts := map[string]string{"text": "Incident " + id, "json": `\{`, "md": "# Incident", "markdown": "# Incident", "html": "<!DOCTYPE html>"}
	for format, start := range starts {
		got := nodefall(t, "incidents", id, "--store", address, "-o", format)
		assert.Regexp(t, "^"+start, got.stdout, got.stderr)
		assert.Contains(t, got.stdout, "payments/api")
	}
	got := nodefall(t, "incidents", "0123456789", "--store", address)
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, `no incident "0123456789" is stored`)
}

func TestIncidentsRefusesWrongCallsAndAMissingStore(t *testing.T) {
	missing := "sqlite:" + filepath.Join(t.TempDir(), "typo.db")
	for _, args := range [][]string{{"-o", "html"}, {"-o", "markdown"}, {"-o", "pdf"}, {"--since", "soon"}, {"one", "two"}} {
		assert.Equal(t, 2, nodefall(t, append([]string{"incidents", "--store", missing}, args...)...).code, args)
	}
	assert.Contains(t, nodefall(t, "incidents", "--store", missing, "-o", "html").stderr, "give its ID")
	got := nodefall(t, "incidents", "--store", missing)
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stderr, "no store at")
}
