package store_test

import (
	"context"
	"fmt"
	"strings"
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

var web = fact.Owner{Kind: fact.Deployment, Name: "web"}

func projectorOn(db document.Database) ingest.Projector {
	options, ingestOptions := config.Defaults().StoreOptions(), config.Defaults().IngestOptions()
	options.Now = func() time.Time { return origin }
	ingestOptions.Now = options.Now
	return ingest.Projector{Store: store.New(db, options), Options: ingestOptions}
}

func podFact(uid string, kind fact.Kind, pod fact.Pod) fact.Fact {
	return fact.Fact{
		Source: fact.FromLog, Cluster: cluster, Namespace: "shop", Name: uid,
		Event: fact.Event{ID: fact.NewID(uid, string(kind)), UID: uid, Kind: kind, At: origin, Pod: &pod},
	}
}

func created(uid string) fact.Fact {
	return podFact(uid, fact.PodCreated, fact.Pod{Node: "n", Owner: web})
}

func apply(t *testing.T, p ingest.Projector, facts ...fact.Fact) []ingest.Result {
	results, err := p.Apply(t.Context(), facts)
	require.NoError(t, err)
	return results
}

func get(t *testing.T, db document.Database, collection document.Collection, key string) document.Document {
	found, err := db.Get(t.Context(), collection, []string{key})
	require.NoError(t, err)
	require.Contains(t, found, key)
	return found[key]
}

// unknownUntil returns that time for each Pod on the Node.
func unknownUntil(t *testing.T, s *store.Store) map[string]time.Time {
	pods, err := s.Pods(t.Context(), projection.PodQuery{Cluster: cluster, Index: projection.ByNode, Values: []string{"n"}})
	require.NoError(t, err)
	times := map[string]time.Time{}
	for _, pod := range pods {
		assert.Equal(t, web, pod.Life().Owner)
		times[pod.Name] = pod.UnknownUntil(pod.Life())
	}
	return times
}

func TestADamagedPodRecordIsReportedAndStaysInDoubtUntilItIsListed(t *testing.T) {
	const head = `{"cluster":"acme/europe-west1/prod","namespace":"shop","name":"bad","uid":"bad"`
	onEach(t, func(t *testing.T, db document.Database) {
		p := projectorOn(db)
		var reported store.Unreadable
		p.Store.OnUnreadable(func(u store.Unreadable) { reported = u })
		apply(t, p, created("good"), created("bad"))
		doc := get(t, db, document.Pods, cluster.String()+"/bad")
		for _, c := range []struct {
			format int
			body   string
			flaw   store.Flaw
		}{
			{doc.Format, head, store.DamagedBody},
			{doc.Format, "", store.DamagedBody},
			{doc.Format, head + `,"events":7}`, store.DamagedBody},
			{0, string(doc.Body), store.NoFormat},
			{1, "null", store.MissingPart},
			{doc.Format, head + `}`, store.MissingPart},
			{doc.Format, head + `,"events":[{"id":"1","kind":"pod-bound"}]}`, store.MissingPart},
		} {
			damaged := doc
			damaged.Format, damaged.Body = c.format, []byte(c.body)
			put(t, db, document.Pods, damaged)
			inDoubt := map[string]time.Time{"good": {}, "bad": projection.Forever}
			assert.Equal(t, inDoubt, unknownUntil(t, p.Store), c.body)
			assert.Equal(t, doc.Ref(), reported.Ref, c.body)
			assert.Equal(t, c.flaw, reported.Flaw, c.body)

			assert.Equal(t, []ingest.Result{{}}, apply(t, p, podFact("bad", fact.PodStatus, fact.Pod{Ready: fact.Ready})))
			reported = store.Unreadable{}
			assert.Equal(t, inDoubt, unknownUntil(t, p.Store), "a new fact does not bring back the others")
			assert.Zero(t, reported)
		}
		apply(t, p, podFact("bad", fact.PodSeen, fact.Pod{Node: "n", Owner: web}))
		assert.Equal(t, origin, unknownUntil(t, p.Store)["bad"])
	})
}

func TestADamagedEventWithoutAUIDPutsItsPodInDoubtUntilItComesAgain(t *testing.T) {
	db := newPlace(t, "sqlite").db
	p := projectorOn(db)
	binding := podFact("pod", fact.PodBound, fact.Pod{Node: "n"})
	binding.UID = ""
	apply(t, p, podFact("pod", fact.PodCreated, fact.Pod{Owner: web}), binding)
	doc := get(t, db, document.UIDlessEvents, projection.PodKey(binding))
	doc.Body = []byte("{}")
	put(t, db, document.UIDlessEvents, doc)
	until := func() time.Time {
		pods, err := projection.FindPods(t.Context(), p.Store, projection.PodQuery{Cluster: cluster, Index: projection.ByNode, Values: []string{"n"}})
		require.NoError(t, err)
		require.Len(t, pods, 1)
		return pods[0].UnknownUntil(pods[0].Life())
	}
	assert.Equal(t, projection.Forever, until())
	apply(t, p, binding)
	assert.Zero(t, until())
}

func TestAFactForAPodOfANewerFormatLeavesItAsItIs(t *testing.T) {
	db := newPlace(t, "sqlite").db
	newer := document.Document{Collection: document.Pods, Key: cluster.String() + "/pod", Format: 99, Body: []byte("not JSON any more")}
	put(t, db, document.Pods, newer)
	_, err := projectorOn(db).Apply(t.Context(), []fact.Fact{created("pod")})
	require.ErrorIs(t, err, store.ErrNewerFormat)
	assert.Equal(t, newer, get(t, db, document.Pods, newer.Key))
}

func TestAFactPastALimitIsRejectedAlone(t *testing.T) {
	onEach(t, func(t *testing.T, db document.Database) {
		p := projectorOn(db)
		huge := podFact("a", fact.PodStatus, fact.Pod{NodeUID: strings.Repeat("x", document.MaxSize)})
		largest := podFact("b", fact.PodStatus, fact.Pod{NodeUID: strings.Repeat("x", document.MaxSize-1000)})
		longName, notText, tooLate := created("long"), created("\xff"), created("late")
		longName.Name = strings.Repeat("x", document.MaxValue)
		tooLate.At = origin.AddDate(9000, 0, 0)

		results := apply(t, p, created("a"), huge, longName, created("b"), largest, notText, tooLate, created("c"))
		var rejected []int
		for i, result := range results {
			if result.Rejected != "" {
				assert.Equal(t, fact.Unstorable, result.Rejected)
				require.ErrorContains(t, result.Cause, "cannot be stored")
				rejected = append(rejected, i)
			}
		}
		assert.Equal(t, []int{1, 2, 5, 6}, rejected)
		assert.Equal(t, map[string]time.Time{"a": {}, "b": {}, "c": {}}, unknownUntil(t, p.Store))
	})
}

// largestUpdate notes the most that one transaction has written.
type largestUpdate struct {
	document.Database
	size int
}

func (l *largestUpdate) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	return l.Database.Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		docs, err := change(found)
		size := 0
		for _, doc := range docs {
			size += doc.Size()
		}
		l.size = max(l.size, size)
		return docs, err
	})
}

func TestABatchOfLargeRecordsIsWrittenInParts(t *testing.T) {
	db := &largestUpdate{Database: newPlace(t, "sqlite").db}
	p := projectorOn(db)
	var facts []fact.Fact
	for i := range 11 {
		facts = append(facts, podFact(fmt.Sprint(i), fact.PodCreated, fact.Pod{Node: "n", Owner: web, NodeUID: strings.Repeat("x", 1_000_000)}))
	}
	apply(t, p, facts...)
	assert.Len(t, unknownUntil(t, p.Store), len(facts))
	assert.LessOrEqual(t, db.size, document.MaxSizePerUpdate)
}
