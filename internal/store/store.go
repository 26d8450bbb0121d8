// Package store keeps the projection, the episodes and their deliveries in a
// document database.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
	"github.com/nodefall/nodefall/internal/store/firestore"
	"github.com/nodefall/nodefall/internal/store/sqlite"
)

// ErrNoProject means that Firestore was chosen without a project.
var ErrNoProject = errors.New("the Firestore store needs --project; for a local file use --store sqlite:PATH")

// Store reads and writes typed records. It implements projection.View.
type Store struct {
	db       document.Database
	settings *config.Settings
	// Now is the wall clock, which expiry goes by.
	Now func() time.Time
}

// New returns a store on an open database.
func New(db document.Database, settings *config.Settings) *Store {
	return &Store{db: db, settings: settings, Now: time.Now}
}

// Open opens the configured store, and creates a SQLite file that is missing.
func Open(ctx context.Context, settings *config.Settings) (*Store, error) {
	var db document.Database
	var err error
	switch path, local := strings.CutPrefix(settings.Store, "sqlite:"); {
	case local:
		db, err = sqlite.Open(ctx, path)
	case settings.Project == "":
		err = ErrNoProject
	default:
		db, err = firestore.Open(ctx, settings.Project, settings.FirestoreDatabase)
	}
	if err != nil {
		return nil, err
	}
	return New(db, settings), nil
}

// OpenExisting is Open for readers, to whom a mistyped path must not look like an empty store.
func OpenExisting(ctx context.Context, settings *config.Settings) (*Store, error) {
	if path, local := strings.CutPrefix(settings.Store, "sqlite:"); local {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("no store at %s: %w", path, errors.Unwrap(err))
		}
	}
	return Open(ctx, settings)
}

// Wrap puts a layer around the database. It must be called before the store is used.
func (s *Store) Wrap(layer func(document.Database) document.Database) { s.db = layer(s.db) }

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Sweep deletes expired records from a database that does not do so itself.
func (s *Store) Sweep(ctx context.Context) error { return s.db.Sweep(ctx, s.Now()) }

// Probe runs one query that finds nothing, to show that the database can answer it.
func (s *Store) Probe(ctx context.Context, index document.Index) error {
	_, err := s.db.Find(ctx, document.Query{Index: index, Values: []string{"probe"}, Since: s.Now()})
	return err
}

// expiry counts retention from the end or from now, whichever is later, so that
// a backlog is not expired before it has been correlated.
func (s *Store) expiry(until time.Time, retention time.Duration) time.Time {
	if until.Equal(projection.Forever) {
		return time.Time{}
	}
	return projection.Latest(until, s.Now()).Add(retention).Truncate(time.Second)
}
