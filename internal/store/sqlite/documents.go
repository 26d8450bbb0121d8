package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	selectColumns   = `SELECT collection, documents.key, format, until, expires, scope, name, node, workload, app, body`
	selectAll       = selectColumns + ` FROM documents`
	selectDocuments = selectColumns + ` FROM json_each(?2) AS wanted CROSS JOIN documents WHERE collection = ?1 AND documents.%s = wanted.value`
	replaceDocument = `REPLACE INTO documents (collection, key, format, until, expires, scope, name, node, workload, app, body)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	// Most changes leave the indexed columns alone, and this spares their indexes.
	updateBody     = `UPDATE documents SET format = ?, body = ? WHERE collection = ? AND key = ?`
	deleteDocument = `DELETE FROM documents WHERE collection = ? AND key = ?`
	// A sweep deletes a little at a time, so as not to hold up ingest.
	deleteExpired = `DELETE FROM documents WHERE id IN (SELECT id FROM documents WHERE expires < ? LIMIT 1000)`
)

var selectByKey = fmt.Sprintf(selectDocuments, "key")

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Get implements document.Database.
func (d *Database) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	docs, err := read(ctx, d.reader, selectByKey, collection, keys)
	found := make(map[string]document.Document, len(docs))
	for _, doc := range docs {
		found[doc.Key] = doc
	}
	return found, err
}

// Find implements document.Database.
func (d *Database) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	if !slices.Contains(document.Indexes, query.Index) {
		return nil, fmt.Errorf("no index of %s is declared", query.Index)
	}
	statement := fmt.Sprintf(selectDocuments, query.Index.Field)
	if query.Index.Ranged {
		statement += fmt.Sprintf(" AND until >= %d", query.Since.UnixMicro())
	}
	return read(ctx, d.reader, statement, query.Index.Collection, query.Values)
}

func read(ctx context.Context, q querier, statement string, collection document.Collection, values []string) ([]document.Document, error) {
	list, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	rows, err := q.QueryContext(ctx, statement, collection, string(list))
	if err != nil {
		return nil, err
	}
	return collect(rows)
}

func collect(rows *sql.Rows) (docs []document.Document, err error) {
	err = visitRows(rows, func(doc document.Document) error {
		docs = append(docs, doc)
		return nil
	})
	return docs, err
}

// Scan implements document.Database. One statement sees one moment.
func (d *Database) Scan(ctx context.Context, visit func(document.Document) error) error {
	rows, err := d.reader.QueryContext(ctx, selectAll)
	if err != nil {
		return err
	}
	return visitRows(rows, visit)
}

func visitRows(rows *sql.Rows, visit func(document.Document) error) error {
	defer rows.Close()
	for rows.Next() {
		var doc document.Document
		var collection string
		var until int64
		var expires sql.NullInt64
		var f [len(doc.Fields)]sql.NullString
		if err := rows.Scan(&collection, &doc.Key, &doc.Format, &until, &expires, &f[0], &f[1], &f[2], &f[3], &f[4], &doc.Body); err != nil {
			return err
		}
		doc.Collection = document.Collection(collection)
		for i := range f {
			doc.Fields[i] = f[i].String
		}
		doc.Until = time.UnixMicro(until).UTC()
		if expires.Valid {
			doc.Expires = time.UnixMicro(expires.Int64).UTC()
		}
		if err := visit(doc); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Update implements document.Database.
func (d *Database) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	return d.write(ctx, func(tx *sql.Tx) error {
		found, err := readRefs(ctx, tx, refs)
		if err != nil {
			return err
		}
		changed, err := change(found)
		if err != nil || len(changed) == 0 {
			return err
		}
		replace, err := tx.PrepareContext(ctx, replaceDocument)
		if err != nil {
			return err
		}
		update, err := tx.PrepareContext(ctx, updateBody)
		if err != nil {
			return err
		}
		// The transaction watches ctx. A statement that did too would start a goroutine each time.
		unwatched := context.WithoutCancel(ctx)
		for _, doc := range changed {
			if old, ok := found[doc.Ref()]; ok && old.Fields == doc.Fields && old.Until.Equal(doc.Until) && old.Expires.Equal(doc.Expires) {
				_, err = update.ExecContext(unwatched, doc.Format, string(doc.Body), string(doc.Collection), doc.Key)
			} else {
				_, err = replace.ExecContext(unwatched, row(doc)...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func readRefs(ctx context.Context, tx *sql.Tx, refs []document.Ref) (map[document.Ref]document.Document, error) {
	keys := map[document.Collection][]string{}
	for _, ref := range refs {
		keys[ref.Collection] = append(keys[ref.Collection], ref.Key)
	}
	found := make(map[document.Ref]document.Document, len(refs))
	for collection := range keys {
		docs, err := read(ctx, tx, selectByKey, collection, keys[collection])
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			found[doc.Ref()] = doc
		}
	}
	return found, nil
}

func row(doc document.Document) []any {
	args := []any{string(doc.Collection), doc.Key, doc.Format, doc.Until.UnixMicro(), sql.NullInt64{Int64: doc.Expires.UnixMicro(), Valid: !doc.Expires.IsZero()}}
	for _, value := range doc.Fields {
		args = append(args, sql.NullString{String: value, Valid: value != ""})
	}
	return append(args, string(doc.Body))
}

// Delete implements document.Database.
func (d *Database) Delete(ctx context.Context, mark document.Document, refs []document.Ref) error {
	return d.write(ctx, func(tx *sql.Tx) error {
		found, err := readRefs(ctx, tx, []document.Ref{mark.Ref()})
		if err != nil {
			return err
		}
		if !bytes.Equal(found[mark.Ref()].Body, mark.Body) {
			return document.ErrMarkChanged
		}
		for _, ref := range refs {
			if _, err := tx.ExecContext(ctx, deleteDocument, string(ref.Collection), ref.Key); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sweep implements document.Database.
func (d *Database) Sweep(ctx context.Context, now time.Time) error {
	for {
		result, err := d.writer.ExecContext(ctx, deleteExpired, now.UnixMicro())
		if err != nil {
			return err
		}
		if deleted, err := result.RowsAffected(); err != nil || deleted == 0 {
			return err
		}
	}
}
