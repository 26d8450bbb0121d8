package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	selectAll = `SELECT version, collection, key, format, until, expires, scope, name, node, workload, app, body FROM nodefall_documents`
	// selectEach looks each value up by itself. OFFSET 0 keeps the planner from reading
	// the whole table instead, as it would when its statistics lag behind a storm.
	selectEach = `SELECT found.* FROM (SELECT DISTINCT unnest($1::bytea[])) AS wanted (hash), LATERAL (` + selectAll + ` WHERE %s OFFSET 0) AS found`
	// withoutJIT is needed because the planner overrates a look-up of many values, and would spend half a second compiling it.
	withoutJIT = `SELECT set_config('jit', 'off', true)`

	idBytes = 16
)

var selectByID = fmt.Sprintf(selectEach, "id = wanted.hash")

// row is a document and the version that its last write gave it.
type row struct {
	document.Document
	version int64
}

// idOf is a document's primary key.
func idOf(ref document.Ref) []byte {
	hash := sha256.Sum256([]byte(string(ref.Collection) + "\x00" + ref.Key))
	return hash[:idBytes]
}

func idsOf(refs []document.Ref) [][]byte {
	ids := make([][]byte, len(refs))
	for i, ref := range refs {
		ids[i] = idOf(ref)
	}
	return ids
}

// Get implements document.Database.
func (d *Database) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	ids := make([][]byte, len(keys))
	for i, key := range keys {
		ids[i] = idOf(document.Ref{Collection: collection, Key: key})
	}
	found := make(map[string]document.Document, len(keys))
	err := d.call(ctx, func(ctx context.Context) error {
		rows, err := d.selectRows(ctx, selectByID, ids)
		for _, r := range rows {
			found[r.Key] = r.Document
		}
		return err
	})
	return found, err
}

// Find implements document.Database.
func (d *Database) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	if !slices.Contains(document.Indexes, query.Index) {
		return nil, fmt.Errorf("no index of %s is declared", query.Index)
	}
	hashes := make([][]byte, len(query.Values))
	for i, value := range query.Values {
		hash := sha256.Sum256([]byte(value))
		hashes[i] = hash[:]
	}
	since := pgtype.Timestamptz{InfinityModifier: pgtype.NegativeInfinity, Valid: true}
	if query.Index.Ranged {
		since = pgtype.Timestamptz{Time: query.Since, Valid: true}
	}
	condition := fmt.Sprintf("collection = $2 AND %[1]s IS NOT NULL AND sha256(%[1]s) = wanted.hash AND until >= $3", query.Index.Field)
	var docs []document.Document
	err := d.call(ctx, func(ctx context.Context) error {
		rows, err := d.selectRows(ctx, fmt.Sprintf(selectEach, condition), hashes, string(query.Index.Collection), since)
		for _, r := range rows {
			docs = append(docs, r.Document)
		}
		return err
	})
	return docs, err
}

func (d *Database) selectRows(ctx context.Context, query string, args ...any) ([]row, error) {
	return d.selectRowsWith(ctx, withoutJIT, query, args...)
}

// selectRowsWith sends a query behind the planner's settings, in one round trip and so in one transaction.
func (d *Database) selectRowsWith(ctx context.Context, settings, query string, args ...any) (found []row, err error) {
	var batch pgx.Batch
	batch.Queue(settings)
	batch.Queue(query, args...).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, decode)
		return err
	})
	err = d.pool.SendBatch(ctx, &batch).Close()
	return found, err
}

func decode(columns pgx.CollectableRow) (row, error) {
	var r row
	var collection string
	var key []byte
	var expires pgtype.Timestamptz
	var f [len(r.Fields)][]byte
	if err := columns.Scan(&r.version, &collection, &key, &r.Format, &r.Until, &expires, &f[0], &f[1], &f[2], &f[3], &f[4], &r.Body); err != nil {
		return row{}, err
	}
	r.Collection = document.Collection(collection)
	r.Key = string(key)
	r.Until = r.Until.UTC()
	r.Expires = expires.Time.UTC()
	for i := range f {
		r.Fields[i] = string(f[i])
	}
	return r, nil
}
