// Package sqlite keeps documents in one SQLite file, which the processes of one machine can share.
package sqlite

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/cenkalti/backoff/v5"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// schemaVersion is the user_version that schema.sql sets.
const schemaVersion = 1

const readers = 4

//go:embed schema.sql
var schema string

// Database is a document.Database on SQLite.
type Database struct {
	// One connection writes, so that this process's writers queue in order
	// instead of polling for SQLite's lock.
	writer, reader *sql.DB
}

// Open opens the file, and creates it if it is missing.
func Open(ctx context.Context, path string) (*Database, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// A commit is synced to disk, because entries are acknowledged on the strength of it.
	dsn := (&url.URL{Scheme: "file", Path: absolute, RawQuery: "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)"}).String()
	d := &Database{}
	if d.writer, err = sql.Open("sqlite", dsn+"&_pragma=cache_size(-16000)&_pragma=wal_autocheckpoint(4000)"); err != nil {
		return nil, err
	}
	if d.reader, err = sql.Open("sqlite", dsn); err != nil {
		return nil, err
	}
	d.writer.SetMaxOpenConns(1)
	d.reader.SetMaxOpenConns(readers)
	d.reader.SetMaxIdleConns(readers)

	// Two processes that switch a new file to WAL at once get SQLITE_BUSY without a wait.
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := d.prepare(ctx)
		if cause, ok := errors.AsType[*sqlite.Error](err); err != nil && (!ok || cause.Code()&0xff != sqlite3.SQLITE_BUSY) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxTries(3))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), d.Close())
	}
	return d, nil
}

func (d *Database) prepare(ctx context.Context) error {
	if ready, err := hasSchema(d.writer.QueryRowContext(ctx, versionQuery)); ready || err != nil {
		return err
	}
	if _, err := d.writer.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return d.write(ctx, func(tx *sql.Tx) error {
		if ready, err := hasSchema(tx.QueryRowContext(ctx, versionQuery)); ready || err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, schema)
		return err
	})
}

const versionQuery = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version"

func hasSchema(row *sql.Row) (bool, error) {
	var version, objects int
	switch err := row.Scan(&version, &objects); {
	case err != nil:
		return false, err
	case version > schemaVersion:
		return false, fmt.Errorf("its schema is version %d, and this nodefall knows up to %d: upgrade nodefall", version, schemaVersion)
	case version == 0 && objects > 0:
		return false, errors.New("it is some other program's database")
	}
	return version == schemaVersion, nil
}

func (d *Database) write(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := d.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // The work's error is the one that matters.
		return err
	}
	return tx.Commit()
}

// Close implements document.Database.
func (d *Database) Close() error { return errors.Join(d.reader.Close(), d.writer.Close()) }
