package totals_test

import (
	"context"
	"errors"
	"flag"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/totals"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	second = time.Second
	hour   = time.Hour
	day    = 24 * hour
)

var (
	origin = time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC)
	spot   = fleet.Group{Zone: "a", Capacity: fleet.Spot}
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "25"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func between(from, to time.Duration) projection.Interval {
	return projection.Interval{From: origin.Add(from), To: origin.Add(to)}
}

// counted counts the documents that a database reads and the transactions that it runs.
type counted struct {
	document.Database
	reads        map[document.Collection]int
	transactions int
	// afterPage is optional.
	afterPage func()
}

func (c *counted) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	c.reads[collection] += len(keys)
	return c.Database.Get(ctx, collection, keys)
}

func (c *counted) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	docs, err := c.Database.Find(ctx, query)
	c.reads[query.Index.Collection] += len(docs)
	return docs, err
}

func (c *counted) Page(ctx context.Context, within document.Range, last *document.Document) ([]document.Document, error) {
	docs, err := c.Database.Page(ctx, within, last)
	c.reads[within.Index.Collection] += len(docs)
	if c.afterPage != nil {
		c.afterPage()
	}
	return docs, err
}

func (c *counted) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	c.transactions++
	return c.Database.Update(ctx, refs, change)
}

// scene is a cluster in a store, with a clock that the test moves. Its memory has the same facts, and forgets none.
type scene struct {
	t         require.TestingT
	ctx       context.Context
	cluster   fact.Cluster
	store     *store.Store
	db        *counted
	projector ingest.Projector
	memory    *projection.Memory
	now       time.Duration
	pending   []fact.Fact
	facts     int
}

func newScene(t testing.TB) *scene {
	options := config.Defaults().StoreOptions()
	options.Address = store.SQLiteFile(filepath.Join(t.TempDir(), "store.db"))
	return newSceneOn(t, options)
}

func newSceneOn(t testing.TB, options store.Options) *scene {
	s := &scene{t: t, ctx: t.Context()}
	options.Now = func() time.Time { return origin.Add(s.now) }
	var err error
	s.store, err = store.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { s.store.Close() })
	s.store.Wrap(func(db document.Database) document.Database {
		s.db = &counted{Database: db, reads: map[document.Collection]int{}}
		return s.db
	})
	s.projector = ingest.Projector{Store: s.store, Options: config.Defaults().IngestOptions()}
	s.projector.Now, s.projector.PulseGap = options.Now, 100*day
	s.beginCluster("prod")
	return s
}

func (s *scene) beginCluster(name string) {
	s.cluster = fact.Cluster{Project: "acme", Location: "europe-west1", Name: name}
	s.memory = projection.NewMemory(s.projector.Bucket, s.projector.PulseGap)
}

func (s *scene) add(name string, at time.Duration, e fact.Event) {
	s.facts++
	e.ID, e.At = strconv.Itoa(s.facts), origin.Add(at)
	f := fact.Fact{Source: fact.FromLog, Cluster: s.cluster, Name: name, Event: e}
	s.pending = append(s.pending, f)
	s.memory.Add(f)
}

func (s *scene) create(node, zone string, at time.Duration) {
	s.add(node, at, fact.Event{Kind: fact.NodeCreated, UID: node, Node: &fact.Node{Zone: zone, Spot: true}})
}

func (s *scene) delete(node string, at time.Duration) {
	s.add(node, at, fact.Event{Kind: fact.NodeDeleted, UID: node})
}

// serve has a Pod on the Node be ready for a second, so that its record soon expires.
func (s *scene) serve(node string, at time.Duration) (uid string) {
	uid = "pod-" + strconv.Itoa(s.facts)
	s.add(uid, at, fact.Event{Kind: fact.PodCreated, UID: uid, Pod: &fact.Pod{Node: node, Owner: fact.Owner{Kind: "Job", Name: "work"}}})
	s.add(uid, at, fact.Event{Kind: fact.PodStatus, UID: uid, Pod: &fact.Pod{Ready: fact.Ready}})
	s.add(uid, at+second, fact.Event{Kind: fact.PodDeleted, UID: uid, Pod: &fact.Pod{}})
	return uid
}

// reach moves the clock and the feed to a time, and stores the facts so far.
func (s *scene) reach(at time.Duration) {
	s.now = at
	s.add("", at, fact.Event{Kind: fact.Pulse})
	s.flush()
}

func (s *scene) flush() {
	results, err := s.projector.Apply(s.ctx, s.pending)
	require.NoError(s.t, err)
	for _, result := range results {
		require.Empty(s.t, result.Rejected)
	}
	s.pending = nil
}

// update is a worker's pass. It returns how many records of each collection that read.
func (s *scene) update() map[document.Collection]int {
	s.db.reads = map[document.Collection]int{}
	require.NoError(s.t, totals.Update(s.ctx, s.store, func(c fact.Cluster) bool { return c == s.cluster }))
	reads := s.db.reads
	s.db.reads = map[document.Collection]int{}
	return reads
}

func (s *scene) usage(window projection.Interval) fleet.Usage {
	feed, err := s.store.Feed(s.ctx, s.cluster)
	require.NoError(s.t, err)
	transactions := s.db.transactions
	usage, err := totals.Usage(s.ctx, s.store, &feed, window)
	require.NoError(s.t, err)
	require.Equal(s.t, transactions, s.db.transactions, "a report writes nothing")
	return usage
}

func (s *scene) damage(collection document.Collection, name, body string) {
	ref := document.Ref{Collection: collection, Key: s.cluster.String() + "/" + name}
	require.NoError(s.t, s.db.Update(s.ctx, []document.Ref{ref}, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		doc, exists := found[ref]
		require.True(s.t, exists, ref)
		doc.Body = []byte(body)
		return []document.Document{doc}, nil
	}))
}
