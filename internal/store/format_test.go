package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/reading"
	"github.com/nodefall/nodefall/internal/core/timeline"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/store/readcache"
)

func TestAnOlderFormatIsMigratedOnReadAndRewrittenOnlyWithAChange(t *testing.T) {
	ctx, cluster := t.Context(), fact.Cluster{Project: "-", Location: "-", Name: "prod"}
	old, err := Open(ctx, Options{Address: SQLiteFile(filepath.Join(t.TempDir(), "store.db")), Now: time.Now})
	require.NoError(t, err)
	defer old.Close()
	old.formats = formats{}
	require.NoError(t, old.UpdateFeed(ctx, cluster, func(f *projection.Feed) { f.Source = "first" }))

	replace := func(from, to string) migration {
		return func(body []byte) ([]byte, error) { return bytes.ReplaceAll(body, []byte(from), []byte(to)), nil }
	}
	later := &Store{db: old.db, options: old.options, writes: old.writes, formats: formats{document.Feeds: {replace("first", "second"), replace("second", "third")}}}
	sourceIn := func(s *Store) fact.Source {
		feeds, err := s.Feeds(ctx)
		require.NoError(t, err)
		return feeds[0].Source
	}
	assert.EqualValues(t, "third", sourceIn(later))
	assert.EqualValues(t, "first", sourceIn(old), "reading wrote nothing")

	require.NoError(t, later.UpdateFeed(ctx, cluster, func(f *projection.Feed) { f.Source = "first" }))
	assert.EqualValues(t, "first", sourceIn(later), "a current record is not migrated again")
	require.ErrorContains(t, old.UpdateFeed(ctx, cluster, func(*projection.Feed) {}), "has format 3, and this nodefall reads up to 1: upgrade nodefall")

	require.NoError(t, later.UpdatePace(ctx, func(p *outbox.Pace) { p.Updates = time.Now() }))
	_, err = old.Pace(ctx)
	assert.NoError(t, err, "other collections stay open to the older release")
}

// A worker drops the fields that it does not know when it rewrites a record. So a released
// format never gains one: put new state in a new collection, or add a migration.
func TestAReleasedFormatKeepsItsFields(t *testing.T) {
	records := map[document.Collection]reflect.Type{
		document.Pods: reflect.TypeFor[projection.Pod](), document.UIDlessEvents: reflect.TypeFor[projection.Pod](),
		document.Nodes: reflect.TypeFor[projection.Node](), document.Feeds: reflect.TypeFor[projection.Feed](),
		document.Routes: reflect.TypeFor[Route](), document.Episodes: reflect.TypeFor[episode.Episode](),
		document.Losses: reflect.TypeFor[storedLoss](), document.Revisions: reflect.TypeFor[storedRevision](),
		document.Outbox: reflect.TypeFor[outbox.Entry](), document.Pace: reflect.TypeFor[outbox.Pace](),
		document.Readings: reflect.TypeFor[reading.Record](), document.OwedWakes: reflect.TypeFor[OwedWake](),
		document.Dips: reflect.TypeFor[storedDip](), document.Incidents: reflect.TypeFor[incident.Incident](),
		document.FollowedClusters: reflect.TypeFor[FollowedCluster](), document.FollowedFamilies: reflect.TypeFor[FollowedFamily](),
		document.Pages: reflect.TypeFor[page.Log](), document.Mutes: reflect.TypeFor[storedMutes](),
		document.Acknowledgements: reflect.TypeFor[storedAcknowledgements](),
		document.Checkpoints:      reflect.TypeFor[Checkpoint](), document.WaitingVMs: reflect.TypeFor[WaitingVM](),
		document.Timelines: reflect.TypeFor[timeline.Head](), document.TimelinePages: reflect.TypeFor[timeline.Page](),
		document.ChangeLogs: reflect.TypeFor[readcache.Log](), document.DailyTotals: reflect.TypeFor[DailyTotal](),
	}
	data, err := os.ReadFile("testdata/fields.json")
	require.NoError(t, err)
	var fieldsByFormat map[document.Collection][]string
	require.NoError(t, json.Unmarshal(data, &fieldsByFormat))
	for _, collection := range document.Collections {
		require.Len(t, fieldsByFormat[collection], migrations.current(collection), "%s needs a list of fields for each format", collection)
		want, got := fieldsByFormat[collection][migrations.current(collection)-1], jsonFields(records[collection])
		if collection == document.Nodes || collection == document.WaitingVMs {
			// A Node's events share their type with a Pod's, and never describe one.
			want, got = podFields.ReplaceAllString(want, ""), podFields.ReplaceAllString(got, "")
		}
		if collection == document.Dips {
			got = regexp.MustCompile(` signals\{[^{}]*\}`).ReplaceAllString(got, "") // A dip is stored without any.
		}
		assert.Equal(t, want, got, collection)
	}
}

var podFields = regexp.MustCompile(`pod\{([^{}]|\{[^{}]*\})*\}`)

// jsonFields lists a type's JSON fields, each with its own in braces.
func jsonFields(t reflect.Type) string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if _, isText := t.MethodByName("MarshalText"); isText || t.Kind() != reflect.Struct {
		return ""
	}
	var fields []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch inner := jsonFields(field.Type); {
		case name == "-":
		case field.Anonymous:
			fields = append(fields, inner)
		case inner == "":
			fields = append(fields, name)
		default:
			fields = append(fields, name+"{"+inner+"}")
		}
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}
