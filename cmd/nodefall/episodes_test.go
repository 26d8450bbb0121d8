package main

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/cli/listing"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

const outageLogs = "../../tests/testdata/outages/gke.jsonl.gz"

func openStore(t *testing.T, address string) *store.Store {
	options := config.Defaults().StoreOptions()
	require.NoError(t, options.Address.UnmarshalText([]byte(address)))
	s, err := store.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// addEpisodes stores one for each past hour, with a loss at 3 minutes past, and returns their short IDs, newest first.
// The first hit shop, the second has an unknown impact, and the rest hit nothing.
func addEpisodes(t *testing.T, address string, count int) (ids []string) {
	s := openStore(t, address)
	cluster := fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: "prod"}
	for n := range count {
		start := time.Now().UTC().Truncate(time.Hour).Add(-time.Duration(n+1) * time.Hour)
		e := episode.New(projection.EpisodeID{Cluster: cluster, Group: "asia-northeast3-a", Start: start}, 10*time.Minute)
		loss := episode.Loss{Loss: fact.Loss{ID: "loss", At: start.Add(3 * time.Minute)}, Node: "spot-1", Impact: episode.Settled}
		switch n {
		case 0:
			loss.UserPods, loss.Pods = 1, []episode.Pod{{Namespace: "shop", Name: "web-1"}}
		case 1:
			loss.Impact = episode.Unknown
		}
		e.Losses = []episode.Loss{loss}
		guard, err := s.Guard(t.Context(), e.ID)
		require.NoError(t, err)
		require.NoError(t, s.SaveEpisode(t.Context(), guard, episode.Episode{}, e))
		ids = append(ids, e.ShortID)
	}
	return ids
}

// episodesJSON is what `episodes -o json` prints.
type episodesJSON struct {
	Episodes []listing.Item
	Skipped  map[fact.Reason]int
	Unsure   []string
}

func listEpisodes(t *testing.T, args ...string) (l episodesJSON, ids []string) {
	t.Helper()
	got := nodefall(t, append([]string{"episodes", "-o", "json"}, args...)...)
	require.Equal(t, 0, got.code, got.stderr)
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &l))
	for _, e := range l.Episodes {
		ids = append(ids, e.ShortID)
	}
	return l, ids
}

func TestStoredEpisodesArePickedByTimeAndNamespace(t *testing.T) {
	address, _ := storeWithIncident(t)
	ids := addEpisodes(t, address, 4)
	all, _ := listEpisodes(t, "--store", address)
	second := all.Episodes[2].FirstLoss.In(time.FixedZone("", 9*3600))

	_, got := listEpisodes(t, "--store", address, "--timezone", "Asia/Seoul", "--since", second.Format("15:04"), "--until", second.Add(time.Minute).Format("3:04pm"))
	assert.Equal(t, ids[1:2], got)
	_, got = listEpisodes(t, "--store", address, "--since", second.Add(time.Minute).Format(time.RFC3339))
	assert.Equal(t, ids[:1], got)
	_, got = listEpisodes(t, "--store", address, "--since", time.Since(second.Add(time.Minute)).String())
	assert.Equal(t, []string{ids[1], ids[0]}, got, "a duration lists whole buckets")

	inShop, got := listEpisodes(t, "--store", address, "-n", "Shop")
	assert.Equal(t, ids[:1], got)
	assert.Equal(t, []string{all.Episodes[2].ID}, inShop.Unsure)
	assert.Regexp(t, `(?s)^No episode is known.*may have hit.*`+ids[1], nodefall(t, "episodes", "--store", address, "-n", "mail").stdout)
}

func TestTheStartOfAnIDWillDo(t *testing.T) {
	address, incidentID := storeWithIncident(t)
	ids := addEpisodes(t, address, 17)
	_, got := listEpisodes(t, "--store", address, strings.ToUpper(ids[3][:8]))
	assert.Equal(t, ids[3:4], got)
	assert.Contains(t, nodefall(t, "incidents", incidentID[:3], "--store", address).stdout, "Incident "+incidentID)
	assert.Contains(t, nodefall(t, "incidents", "incident/acme", "--store", address).stdout, "Incident "+incidentID)
	assert.Equal(t, 1, nodefall(t, "incidents", "", "--store", address).code)

	// Of 17 IDs, two start with the same digit.
	byDigit := map[string][]string{}
	for _, id := range ids {
		byDigit[id[:1]] = append(byDigit[id[:1]], id)
	}
	for digit, sharing := range byDigit {
		if len(sharing) > 1 {
			refused := nodefall(t, "episodes", digit, "--store", address)
			assert.Equal(t, 1, refused.code)
			assert.Contains(t, refused.stderr, sharing[0]+"  acme/")
			assert.Contains(t, refused.stderr, sharing[1]+"  acme/")
		}
	}
	assert.Contains(t, nodefall(t, "episodes", "acme/asia-northeast3", "--store", address).stderr, "and 7 more")
}

func TestRecorrelateWeighsEpisodesAndIncidentsTogether(t *testing.T) {
	address, incidentID := storeWithIncident(t)
	ids := addEpisodes(t, address, 1)
	s := openStore(t, address)
	for _, id := range []string{incidentID, ids[0]} {
		full, err := episodeOrIncident(t.Context(), s, id[:8])
		require.NoError(t, err)
		assert.Equal(t, id, projection.ShortID(full))
	}

	twin := projection.EpisodeID{Cluster: fact.Cluster{Project: "incident", Location: "acme", Name: "prod"}, Group: "a", Start: time.Now().UTC().Truncate(time.Hour)}
	e := episode.New(twin, time.Minute)
	e.Losses = []episode.Loss{{Loss: fact.Loss{ID: "loss", At: twin.Start}}}
	guard, err := s.Guard(t.Context(), e.ID)
	require.NoError(t, err)
	require.NoError(t, s.SaveEpisode(t.Context(), guard, episode.Episode{}, e))
	_, err = episodeOrIncident(t.Context(), s, "incident/acme")
	assert.ErrorContains(t, err, "the start of 2 IDs")
}

// queryLog notes the indexes that are read.
type queryLog struct {
	document.Database
	indexes *[]document.Index
}

func (q queryLog) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	*q.indexes = append(*q.indexes, query.Index)
	return q.Database.Find(ctx, query)
}

func TestAWholeIDNeverReadsOtherIncidents(t *testing.T) {
	address, id := storeWithIncident(t)
	s := openStore(t, address)
	var indexes []document.Index
	s.Wrap(func(db document.Database) document.Database { return queryLog{db, &indexes} })
	found, err := s.Incident(t.Context(), id)
	require.NoError(t, err)
	_, err = s.Incident(t.Context(), found.ID)
	require.NoError(t, err)
	_, err = s.Incident(t.Context(), "incident/acme/asia-northeast3/prod/20200101T000000Z")
	require.ErrorIs(t, err, store.ErrNoIncident)
	assert.Equal(t, slices.Repeat([]document.Index{document.IncidentsByName}, 3), indexes)
}

func TestEpisodesOfFiles(t *testing.T) {
	listed, ids := listEpisodes(t, outageLogs, "--timezone", "+09:00", "--since", "01:50", "--until", "1:53am", "-n", "payments")
	require.Len(t, ids, 1)
	assert.Equal(t, "2026-12-25T16:50:17Z", listed.Episodes[0].FirstLoss.Format(time.RFC3339))
	assert.Zero(t, listed.Episodes[0].Delivery)

	one := nodefall(t, "episodes", outageLogs, ids[0][:4], "--timezone", "Asia/Seoul")
	assert.Contains(t, one.stdout, "2026-12-26 01:50:17 KST")
	assert.NotContains(t, one.stdout, "Delivery")

	assert.Contains(t, nodefall(t, "episodes", "typo.json").stderr, "no such file")
	for _, args := range [][]string{{"abc", "def"}, {"--snapshot", "a.json"}, {"-n", "shop/web"}, {"--since", "1h", "--until", "2h"}} {
		assert.Equal(t, 2, nodefall(t, append([]string{"episodes", "--store", "sqlite:none.db"}, args...)...).code, args)
	}
}

func TestAnEmptyListSaysWhatWasLookedAt(t *testing.T) {
	late := nodefall(t, "episodes", outageLogs, "--timezone", "UTC", "--since", "2026-12-26").stdout
	assert.Contains(t, late, "Looked from 2026-12-26 00:00:00 UTC on.\nThe files run from 2026-12-25 16:44:58 UTC to 2026-12-25 16:57:25 UTC.")
	unknown := nodefall(t, "episodes", outageLogs, "--cluster", "prd")
	assert.Equal(t, 2, unknown.code)
	assert.Contains(t, unknown.stderr, "/prod")

	address, _ := storeWithIncident(t)
	addEpisodes(t, address, 1)
	stored := nodefall(t, "episodes", "--store", address, "--cluster", "prd")
	assert.Equal(t, 0, stored.code)
	assert.Regexp(t, `no cluster "prd" is known.*/prod`, stored.stdout)
	assert.Contains(t, nodefall(t, "episodes", "--store", address, "-n", "shpo").stdout, "these namespaces: shop.")
	assert.Equal(t, 2, nodefall(t, "episodes", "x", "y", "z").code)
}

func TestTheWorstIsOfTheNamespace(t *testing.T) {
	got := nodefall(t, "episodes", outageLogs, "--timezone", "UTC", "-n", "payments", "--until", "16:50")
	assert.Regexp(t, `16:50:17 UTC.*payments/api`, got.stdout)
	assert.Contains(t, nodefall(t, "episodes", outageLogs, "-n", "legacy", "-n", "ml").stdout, "ml/inference")
}
