// Package store keeps the projection, the episodes, dips and incidents, and their deliveries in a
// document database.
package store

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/store/readcache"
)

// Options say where a store is, and how long it keeps what has ended.
type Options struct {
	Address Address
	// Project and FirestoreDatabase complete the address of Firestore.
	Project, FirestoreDatabase string
	// BilledByRead lets services cache what they read. It must be the same for every process on a store.
	BilledByRead bool

	PodRetention, NodeRetention, EpisodeRetention time.Duration
	// Now is the clock that expiry goes by.
	Now func() time.Time
}

// Store reads and writes typed records. It implements projection.View.
type Store struct {
	db      document.Database
	options Options
	formats formats
	// cache is nil until CacheReads.
	cache *readcache.Cache
	// rights is nil for a database that cannot tell without a write.
	rights rightsChecker
	// unreadable is nil until OnUnreadable.
	unreadable     func(Unreadable)
	needsWholeDips bool
	writes         *writeHealth
}

type rightsChecker interface {
	CheckWritable(ctx context.Context) error
}

// New returns a store on an open database.
func New(db document.Database, options Options) *Store {
	rights, _ := db.(rightsChecker)
	return &Store{db: db, options: options, formats: migrations, rights: rights, writes: &writeHealth{}}
}

// Options returns what the store was opened with.
func (s *Store) Options() Options { return s.options }

func (s *Store) now() time.Time { return s.options.Now() }

// Wrap puts a layer around the database. It must be called before the store is used.
func (s *Store) Wrap(layer func(document.Database) document.Database) { s.db = layer(s.db) }

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Sweep deletes expired records from a database that does not do so itself.
func (s *Store) Sweep(ctx context.Context) error { return s.db.Sweep(ctx, s.now()) }

// Probe runs one query that finds nothing, to show that the database can answer it.
func (s *Store) Probe(ctx context.Context, index document.Index) error {
	_, err := s.db.Find(ctx, document.Query{Index: index, Values: []string{"probe"}, Since: s.now()})
	return err
}

// CheckWritable says why a write would be refused, where the database can tell beforehand.
func (s *Store) CheckWritable(ctx context.Context) error {
	if s.rights == nil {
		return nil
	}
	return s.rights.CheckWritable(ctx)
}

func (s *Store) hasExpired(doc document.Document) bool {
	return !doc.Expires.IsZero() && doc.Expires.Before(s.now())
}

// expiry counts retention from the end or from now, whichever is later, so that
// a backlog is not expired before it has been correlated.
func (s *Store) expiry(until time.Time, retention time.Duration) time.Time {
	if until.Equal(projection.Forever) {
		return time.Time{}
	}
	return projection.Latest(until, s.now()).Add(retention).Truncate(time.Second)
}
