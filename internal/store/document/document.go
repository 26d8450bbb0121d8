// Package document is the small interface that a database must offer to hold
// nodefall's records.
package document

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Collection is a kind of record.
type Collection string

// The collections.
const (
	Pods             Collection = "pods"
	UIDlessEvents    Collection = "strays" // Pod events without a UID
	Nodes            Collection = "nodes"
	Feeds            Collection = "feeds"
	Routes           Collection = "routes" // where each lost VM went
	Episodes         Collection = "episodes"
	Losses           Collection = "losses"
	Revisions        Collection = "revisions" // guards against a frozen worker
	Dips             Collection = "dips"
	Readings         Collection = "readings" // each dip's signals
	OwedWakes        Collection = "owed_wakes"
	Incidents        Collection = "incidents"
	FollowedClusters Collection = "followed_clusters"
	FollowedFamilies Collection = "followed_families"
	Outbox           Collection = "outbox"
	Pace             Collection = "pace"
	Pages            Collection = "pages"
	Acknowledgements Collection = "acknowledgements"
	Mutes            Collection = "mutes"
	Checkpoints      Collection = "checkpoints" // which Temporal ran each cluster's workflows
	WaitingVMs       Collection = "waiting_vms"
	DailyTotals      Collection = "daily_totals" // each cluster's Node-hours, which outlive its Node records
	Timelines        Collection = "timelines"    // by which the watchers of a cluster date its changes
	TimelinePages    Collection = "timeline_pages"
	ChangeLogs       Collection = "change_logs" // which cached documents must be read again
)

// Copies holds no records, only marks that are not copied: those of a copy that is under way, a test write, and leads to damaged records.
const Copies Collection = "copies"

// Collections lists every collection of records.
var Collections = []Collection{
	Pods, UIDlessEvents, Nodes, Feeds, Routes, Episodes, Losses, Revisions, Outbox, Pace, Dips, Incidents, FollowedClusters, FollowedFamilies,
	Readings, OwedWakes,
	Pages, Acknowledgements, Mutes, Checkpoints, WaitingVMs, DailyTotals,
	Timelines, TimelinePages, ChangeLogs,
}

// Field is a value that documents can be found by.
type Field int

// The fields.
const (
	Scope Field = iota // the set that the document belongs to, such as its cluster
	Name
	Node
	Workload
	App
	fieldCount
)

// String is the field's name in the database.
func (f Field) String() string { return [...]string{"scope", "name", "node", "workload", "app"}[f] }

// Fields holds a document's value for each field. An empty one is not indexed.
type Fields [fieldCount]string

// Document is one record.
type Document struct {
	Collection Collection
	Key        string
	Format     int
	Fields     Fields
	// Until is the time that a ranged query compares with.
	Until time.Time
	// Expires is when the document may be deleted. It is zero for never.
	Expires time.Time
	Body    []byte
}

// Ref names a document.
type Ref struct {
	Collection Collection
	Key        string
}

// Ref names the document.
func (d Document) Ref() Ref { return Ref{d.Collection, d.Key} }

// Index is a way to find documents: by equality on one field and, if it is
// Ranged, by a lower bound on Until.
type Index struct {
	Collection Collection
	Field      Field
	Ranged     bool
}

// ValuesPerQuery is the most values that one Firestore query takes. More are split.
const ValuesPerQuery = 30

// Query finds the documents that have any of the values.
type Query struct {
	Index  Index
	Values []string
	Since  time.Time
}

// PageSize is the most documents that Page returns.
const PageSize = 200

// Range names the documents of a ranged index that have one value, and an Until at or after Since.
type Range struct {
	Index Index
	Value string
	Since time.Time
}

// Check refuses a range that no declared index can serve.
func (r Range) Check() error {
	if !r.Index.Ranged || !slices.Contains(Indexes, r.Index) {
		return fmt.Errorf("no ranged index of %s is declared", r.Index)
	}
	return nil
}

// Change is given the documents that exist, and returns those to write.
// It may run more than once, and may write only documents that the update names.
type Change func(found map[Ref]Document) ([]Document, error)

// ErrMarkChanged means that a delete was refused, since its mark is gone or has another body.
var ErrMarkChanged = errors.New("the mark has changed")

// Database stores documents. Reads may return documents that have expired.
type Database interface {
	// Get returns the documents that exist, by key.
	Get(ctx context.Context, collection Collection, keys []string) (map[string]Document, error)
	Find(ctx context.Context, query Query) ([]Document, error)
	// Page returns the first PageSize documents of a range that follow after, or the very first if it is nil.
	// They are in the order of Until, and then in one that depends only on their keys.
	Page(ctx context.Context, within Range, after *Document) ([]Document, error)
	// Update reads documents, of any collections, and writes the change in one durable transaction.
	Update(ctx context.Context, refs []Ref, change Change) error
	// Scan visits every document as it was at one moment, in any collection and any order. It holds
	// only a few at a time, and stops at visit's first error. The database may be written meanwhile.
	Scan(ctx context.Context, visit func(Document) error) error
	// Delete removes those of the documents that exist, in one transaction, if the
	// mark is still stored with that body. Otherwise it returns ErrMarkChanged.
	Delete(ctx context.Context, mark Document, refs []Ref) error
	// Sweep deletes what has expired, unless the database does that itself.
	Sweep(ctx context.Context, now time.Time) error
	Close() error
}
