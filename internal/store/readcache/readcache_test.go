package readcache_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/store/readcache"
	"github.com/nodefall/nodefall/internal/store/sqlite"
)

var origin = time.Date(2026, 3, 3, 2, 10, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "60"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// counted counts the Pod documents that a database sends, and the logs that are written to it.
type counted struct {
	document.Database
	podsRead, logsWritten int
}

func (c *counted) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	if collection == document.Pods {
		c.podsRead += len(keys)
	}
	return c.Database.Get(ctx, collection, keys)
}

func (c *counted) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	docs, err := c.Database.Find(ctx, query)
	c.podsRead += len(docs)
	return docs, err
}

func (c *counted) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	return c.Database.Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		docs, err := change(found)
		for _, doc := range docs {
			if doc.Collection == document.ChangeLogs {
				c.logsWritten++
			}
		}
		return docs, err
	})
}

// bed is one cluster in a database, with a writer and readers that each have a clock of their own.
type bed struct {
	t       require.TestingT
	db      *counted
	cluster string

	writerNow, readerNow time.Time
	writes               int
}

func openDatabase(t *testing.T) document.Database {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func newBed(t require.TestingT, db document.Database, name string) *bed {
	b := &bed{t: t, db: &counted{Database: db}, cluster: "acme/asia-northeast3/" + name, writerNow: origin, readerNow: origin}
	b.write(b.feed())
	return b
}

func (b *bed) feed() document.Document {
	return document.Document{Collection: document.Feeds, Key: b.cluster, Format: 2, Body: []byte("{}")}
}

func (b *bed) newReader() readcache.Reader {
	return readcache.Reader{Database: b.db, Cache: readcache.New(func() time.Time { return b.readerNow }), Cluster: b.cluster}
}

func (b *bed) write(docs ...document.Document) {
	b.writeTo(readcache.Writer{Database: b.db, Now: func() time.Time { return b.writerNow }}, docs...)
}

func (b *bed) writeTo(writer document.Database, docs ...document.Document) {
	var refs []document.Ref
	for _, doc := range docs {
		refs = append(refs, doc.Ref())
	}
	change := func(map[document.Ref]document.Document) ([]document.Document, error) { return docs, nil }
	require.NoError(b.t, writer.Update(context.Background(), refs, change))
}

func (b *bed) key(name string) string { return b.cluster + "/" + name }

// pod has a body that no other write has.
func (b *bed) pod(name, workload string, until time.Time) document.Document {
	b.writes++
	return document.Document{
		Collection: document.Pods, Key: b.key(name), Format: 2, Until: until, Body: fmt.Append(nil, b.writes),
		Fields: document.Fields{document.Workload: b.key(workload)},
	}
}

func (b *bed) writePods(count int, workload string) {
	var docs []document.Document
	for n := range count {
		docs = append(docs, b.pod(fmt.Sprint(workload, "-", n), workload, origin))
	}
	b.write(docs...)
}

// find checks that a reader finds what the database does, and returns how many Pods it had to read.
func (b *bed) find(reader readcache.Reader, since time.Time, workloads ...string) int {
	query := document.Query{Index: document.PodsByWorkload, Since: since}
	for _, workload := range workloads {
		query.Values = append(query.Values, b.key(workload))
	}
	want, err := b.db.Find(context.Background(), query)
	require.NoError(b.t, err)
	before := b.db.podsRead
	got, err := reader.Find(context.Background(), query)
	require.NoError(b.t, err)
	require.ElementsMatch(b.t, want, got)
	return b.db.podsRead - before
}

// get is find for keys.
func (b *bed) get(reader readcache.Reader, names ...string) int {
	var keys []string
	for _, name := range names {
		keys = append(keys, b.key(name))
	}
	want, err := b.db.Get(context.Background(), document.Pods, keys)
	require.NoError(b.t, err)
	before := b.db.podsRead
	got, err := reader.Get(context.Background(), document.Pods, keys)
	require.NoError(b.t, err)
	require.Equal(b.t, want, got)
	return b.db.podsRead - before
}

func TestOnlyWhatChangedIsReadAgain(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	reader := b.newReader()
	b.writePods(200, "web")
	b.writePods(50, "api")
	assert.Equal(t, 200, b.find(reader, origin, "web"))
	assert.Zero(t, b.find(reader, origin, "web"))

	b.write(b.pod("web-7", "web", origin), b.pod("new", "web", origin), b.pod("web-8", "api", origin), b.pod("api-1", "api", origin))
	assert.Equal(t, 3, b.find(reader, origin, "web"), "one changed, one joined and one left")
	assert.Zero(t, b.find(reader, origin.Add(-time.Minute), "web"))

	assert.Equal(t, 3, b.get(reader, "web-1", "web-2", "missing"))
	assert.Zero(t, b.get(reader, "web-1", "web-2", "missing"))
	b.write(b.pod("missing", "web", origin))
	assert.Equal(t, 1, b.get(reader, "web-1", "web-2", "missing"))
}

func TestWritersKeepALogOnlyWhileItIsWanted(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	b.writePods(5, "web")
	assert.Zero(t, b.db.logsWritten)

	reader := b.newReader()
	b.find(reader, origin, "web")
	b.writerNow = origin.Add(time.Hour) // The reader's clock still thinks that its lease holds.
	b.db.logsWritten = 0
	for range 3 {
		b.writePods(5, "web")
	}
	assert.Equal(t, 1, b.db.logsWritten, "the one that stops it")
	assert.Equal(t, 5, b.find(reader, origin, "web"))
}

func TestAStormStopsTheLogForAWhile(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	reader := b.newReader()
	b.find(reader, origin, "web")
	b.writePods(400, "web")
	b.db.logsWritten = 0
	assert.Equal(t, 400, b.find(reader, origin, "web"))
	b.writePods(1, "web")
	assert.Zero(t, b.db.logsWritten)

	b.readerNow = origin.Add(2 * time.Minute)
	assert.Equal(t, 400, b.find(reader, origin, "web"))
	assert.Zero(t, b.find(reader, origin, "web"))
}

func TestALogStaysSmallAndAReaderThatFellOffItReadsAll(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	reader := b.newReader()
	b.writePods(10, "web")
	b.find(reader, origin, "web")
	b.writePods(1, "web")
	for range 5 {
		b.writePods(250, strings.Repeat("a", 300))
	}
	assert.Equal(t, 10, b.find(reader, origin, "web"))

	logs, err := b.db.Get(t.Context(), document.ChangeLogs, []string{b.key("pods")})
	require.NoError(t, err)
	assert.InDelta(t, 128<<10, len(logs[b.key("pods")].Body), 20<<10)
}

func TestNothingIsCachedWhileAnOlderReleaseMayWrite(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	b.writeTo(b.db, b.feed())
	reader := b.newReader()
	b.writePods(5, "web")
	for range 2 {
		assert.Equal(t, 5, b.find(reader, origin, "web"))
	}
}

func TestCopiesFromBeforeAnOlderReleaseWroteAreNeverUsedAgain(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	reader := b.newReader()
	b.writePods(5, "web")
	b.find(reader, origin, "web")

	b.writeTo(b.db, b.pod("unlogged", "web", origin), b.feed())
	b.write(b.feed())
	_, err := reader.Get(t.Context(), document.Feeds, []string{b.cluster})
	require.NoError(t, err)
	for range 2 {
		assert.Equal(t, 6, b.find(reader, origin, "web"))
	}

	b.readerNow = origin.Add(11 * time.Minute)
	assert.Equal(t, 6, b.find(reader, origin, "web"))
	assert.Zero(t, b.find(reader, origin, "web"))
}

func TestADamagedLogStartsAgain(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	reader := b.newReader()
	b.writePods(5, "web")
	b.find(reader, origin, "web")
	b.write(document.Document{Collection: document.ChangeLogs, Key: b.key("pods"), Format: 1, Body: []byte("{")})
	b.writePods(2, "web")
	assert.Equal(t, 5, b.find(reader, origin, "web"))
	assert.Zero(t, b.find(reader, origin, "web"))
}

func TestTheLeastUsedCopiesGoWhenTheCacheIsFull(t *testing.T) {
	b := newBed(t, openDatabase(t), "prod")
	reader := b.newReader()
	for _, name := range []string{"a", "b", "c"} {
		doc := b.pod(name, name, origin)
		doc.Body = []byte(strings.Repeat("1", 12<<20))
		b.write(doc)
		b.find(reader, origin, name)
	}
	assert.Zero(t, b.find(reader, origin, "b", "c"))
	assert.Equal(t, 1, b.find(reader, origin, "a"))
}

func TestACacheAlwaysAnswersAsTheDatabaseDoes(t *testing.T) {
	db, clusters := openDatabase(t), 0
	pods, workloads := rapid.SampledFrom([]string{"p", "q", "r", "s", "t"}), rapid.SampledFrom([]string{"web", "api", "db"})
	someTime := rapid.Map(rapid.IntRange(0, 5), func(n int) time.Time { return origin.Add(time.Duration(n) * 7 * time.Minute) })
	someWait := rapid.SampledFrom([]time.Duration{time.Second, 4 * time.Minute, 11 * time.Minute})
	rapid.Check(t, func(t *rapid.T) {
		clusters++
		b := newBed(t, db, fmt.Sprint("cluster-", clusters))
		readers := rapid.SampledFrom([]readcache.Reader{b.newReader(), b.newReader()})
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				docs := map[string]document.Document{}
				for _, name := range rapid.SliceOfN(pods, 1, 3).Draw(t, "pods") {
					docs[name] = b.pod(name, workloads.Draw(t, "workload"), someTime.Draw(t, "until"))
				}
				b.write(slices.Collect(maps.Values(docs))...)
			},
			"find": func(t *rapid.T) {
				b.find(readers.Draw(t, "reader"), someTime.Draw(t, "since"), rapid.SliceOfNDistinct(workloads, 1, 3, rapid.ID).Draw(t, "workloads")...)
			},
			"get": func(t *rapid.T) {
				b.get(readers.Draw(t, "reader"), rapid.SliceOfNDistinct(pods, 1, 4, rapid.ID).Draw(t, "pods")...)
			},
			"the writer's clock runs": func(t *rapid.T) { b.writerNow = b.writerNow.Add(someWait.Draw(t, "wait")) },
			"the reader's clock runs": func(t *rapid.T) { b.readerNow = b.readerNow.Add(someWait.Draw(t, "wait")) },
		})
	})
}
