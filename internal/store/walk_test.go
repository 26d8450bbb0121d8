package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

func TestPagesGiveEachDocumentOnceAndInOrder(t *testing.T) {
	onEach(t, func(t *testing.T, db document.Database) {
		var docs []document.Document
		var want []string
		// The ties are longer than a page.
		for i := range 2*document.PageSize + 50 {
			until := []time.Time{origin, origin, origin, origin.Add(time.Duration(i) * time.Microsecond), projection.Forever}[i%5]
			docs = append(docs, document.Document{Key: fmt.Sprint(i), Format: 1, Until: until, Fields: document.Fields{document.Scope: "a"}, Body: []byte("{}")})
			want = append(want, fmt.Sprint(i))
		}
		early, other := docs[0], docs[0]
		early.Key, early.Until = "early", origin.Add(-time.Microsecond)
		other.Key, other.Fields[document.Scope] = "other", "b"
		put(t, db, document.Dips, append(docs, early, other)...)

		within := document.Range{Index: document.DipsByCluster, Value: "a", Since: origin}
		var got []string
		var last *document.Document
		for _, size := range []int{document.PageSize, document.PageSize, 50, 0} {
			page, err := db.Page(t.Context(), within, last)
			require.NoError(t, err)
			require.Len(t, page, size)
			for _, doc := range page {
				assert.False(t, last != nil && doc.Until.Before(last.Until))
				got, last = append(got, doc.Key), &doc
			}
			rewritten := *last
			rewritten.Expires = origin.AddDate(50, 0, size)
			put(t, db, document.Dips, rewritten)
		}
		assert.ElementsMatch(t, want, got)

		_, err := db.Page(t.Context(), document.Range{Index: document.LossesOf, Value: "a"}, nil)
		assert.ErrorContains(t, err, "no ranged index")
	})
}

func walkedStore(t *testing.T) *store.Store {
	p := newPlace(t, "sqlite")
	return store.New(p.db, p.Options)
}

func TestEpisodesAreWalkedOldestFirstAcrossAChangeOfBucket(t *testing.T) {
	s := walkedStore(t)
	var want []string
	for i, bucket := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, 10 * time.Minute} {
		loss := fact.Loss{ID: "loss", At: origin.AddDate(0, 0, i/3), Zone: "a"}
		e := episode.New(projection.EpisodeOf(fact.Cluster{Project: "p", Location: "l", Name: "c"}, loss, bucket), bucket)
		e.Losses = []episode.Loss{{Loss: loss}}
		require.NoError(t, s.SaveEpisode(t.Context(), store.Guard{}, episode.Episode{}, e))
		want = append(want, e.ID)
	}
	var got []string
	require.NoError(t, s.WalkEpisodes(t.Context(), time.Time{}, func(episodes []episode.Episode) error {
		for _, e := range episodes {
			assert.Len(t, e.Losses, 1)
			got = append(got, e.ID)
		}
		return nil
	}))
	assert.Equal(t, want, got)
}

func TestDipsAreWalkedByStartWhateverTheirEnds(t *testing.T) {
	s := walkedStore(t)
	clusters := []fact.Cluster{{Project: "p", Location: "l", Name: "b"}, {Project: "p", Location: "l", Name: "a"}}
	var all []dip.Dip
	for i := range 3 * document.PageSize {
		d := dip.Dip{Project: "p", Location: "l", Cluster: clusters[i%2].Name, Namespace: "shop", Service: fmt.Sprint("web-", i%7)}
		d.From = origin.Add(time.Duration(i%11) * time.Minute)
		d.Workloads, d.Counts = []dip.Workload{{Kind: fact.Deployment, Name: d.Service}}, []dip.Count{{At: d.From}}
		d.Tracking = dip.Tracking{ID: fmt.Sprint(i), Family: "shop/web", Until: []time.Time{origin.Add(time.Duration(1000-i) * time.Minute), projection.Forever}[i%3/2]}
		all = append(all, d)
	}
	require.NoError(t, s.SaveDips(t.Context(), store.Guard{}, all, nil))
	wanted := func(d dip.Dip) bool { return d.Service != "web-3" }
	var got []dip.Dip
	require.NoError(t, s.WalkDipsByStart(t.Context(), clusters, origin, wanted, func(dips []dip.Dip) error {
		assert.LessOrEqual(t, len(dips), document.PageSize)
		got = append(got, dips...)
		return nil
	}))
	assert.Len(t, got, len(slices.DeleteFunc(all, func(d dip.Dip) bool { return !wanted(d) })))
	assert.True(t, slices.IsSortedFunc(got, dip.Compare))
}

func TestAnIncidentThatEndsDuringAWalkIsStillVisited(t *testing.T) {
	s := walkedStore(t)
	save := func(i incident.Incident) { require.NoError(t, s.SaveIncident(t.Context(), store.Guard{}, i)) }
	open := incident.Incident{ID: "open", Start: origin}
	save(open)
	for n := range document.PageSize {
		save(incident.Incident{ID: fmt.Sprint(n), Start: origin.Add(time.Minute), End: origin.Add(time.Hour)})
	}
	endTheOpenOne := func(i incident.Incident) bool {
		if i.ID == "0" {
			open.End = origin.Add(time.Second)
			save(open)
		}
		return true
	}
	var got []incident.Incident
	require.NoError(t, s.WalkIncidentsByStart(t.Context(), origin, endTheOpenOne, func(incidents []incident.Incident) error {
		got = append(got, incidents...)
		return nil
	}))
	require.Len(t, got, document.PageSize+1)
	assert.Equal(t, open, got[0])
}

func TestAWalkGoesPastADamagedDipAndStillShowsADamagedEpisode(t *testing.T) {
	db := newPlace(t, "sqlite").db
	s := projectorOn(db).Store
	damage := func(collection document.Collection, key string) {
		doc := get(t, db, collection, key)
		doc.Body = []byte("{}")
		put(t, db, collection, doc)
	}
	for _, service := range []string{"good", "bad"} {
		d := dip.Dip{
			Project: cluster.Project, Location: cluster.Location, Cluster: cluster.Name, Service: service,
			Workloads: []dip.Workload{{Kind: fact.Deployment, Name: service}}, From: origin, To: origin, End: dip.Recovered,
			Tracking: dip.Tracking{ID: service, Family: dip.Family(service), Until: origin},
		}
		require.NoError(t, s.SaveDips(t.Context(), store.Guard{}, []dip.Dip{d}, nil))
	}
	e := episode.New(projection.EpisodeOf(cluster, fact.Loss{At: origin, Zone: "a"}, time.Hour), time.Hour)
	e.Losses = []episode.Loss{{Loss: fact.Loss{ID: "loss", At: origin}}}
	require.NoError(t, s.SaveEpisode(t.Context(), store.Guard{}, episode.Episode{}, e))
	damage(document.Dips, "bad")
	damage(document.Episodes, e.ID)

	var services []string
	note := func(dips []dip.Dip) error {
		for _, d := range dips {
			services = append(services, d.Service)
		}
		return nil
	}
	require.NoError(t, s.WalkDips(t.Context(), cluster, origin, note))
	require.NoError(t, s.WalkDipsByStart(t.Context(), []fact.Cluster{cluster}, origin, func(dip.Dip) bool { return true }, note))
	assert.Equal(t, []string{"good", "good"}, services)

	var episodes []episode.Episode
	require.NoError(t, s.WalkEpisodes(t.Context(), origin, func(page []episode.Episode) error {
		episodes = append(episodes, page...)
		return nil
	}))
	require.Len(t, episodes, 1)
	assert.Equal(t, e.ID, episodes[0].ID)
	assert.Contains(t, episodes[0].Caveats, episode.UnreadableRecord)
}

func TestARecordThatLacksItsLossIsNoHarmlessLoss(t *testing.T) {
	db := newPlace(t, "sqlite").db
	s := projectorOn(db).Store
	e := episode.New(projection.EpisodeOf(cluster, fact.Loss{At: origin, Zone: "a"}, time.Hour), time.Hour)
	e.Losses = []episode.Loss{{Loss: fact.Loss{ID: "loss", At: origin}}}
	require.NoError(t, s.SaveEpisode(t.Context(), store.Guard{}, episode.Episode{}, e))
	doc := get(t, db, document.Losses, e.ID+"/loss")
	doc.Body = fmt.Appendf(nil, `{"episode":%q}`, e.ID)
	put(t, db, document.Losses, doc)

	episodes, err := s.Episodes(t.Context(), time.Time{})
	require.NoError(t, err)
	require.Len(t, episodes, 1)
	assert.Equal(t, episode.Unknown, episodes[0].Impact())
	assert.Equal(t, e.Start, episodes[0].Losses[0].At)
}
