package store

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/nodefall/nodefall/internal/store/document"
)

// Format is the version of the records' JSON bodies.
const Format = 1

// keysPerCall bounds one read or transaction.
const keysPerCall = 500

// table holds records of one type in one collection.
type table[R any] struct {
	store      *Store
	collection document.Collection
	// describe gives the fields and times of a record's document.
	describe func(*R) document.Document
}

// decode returns false for a document that has expired, which Firestore may keep for a day more.
func (t table[R]) decode(doc document.Document, record *R) (bool, error) {
	if !doc.Expires.IsZero() && doc.Expires.Before(t.store.Now()) {
		return false, nil
	}
	if doc.Format != Format {
		return false, fmt.Errorf("a record in %s has format %d, and this nodefall reads %d: upgrade nodefall", t.collection, doc.Format, Format)
	}
	if err := json.Unmarshal(doc.Body, record); err != nil {
		return false, fmt.Errorf("read %s %s: %w", t.collection, doc.Key, err)
	}
	return true, nil
}

func (t table[R]) get(ctx context.Context, keys ...string) (map[string]R, error) {
	records := make(map[string]R, len(keys))
	for chunk := range slices.Chunk(keys, keysPerCall) {
		docs, err := t.store.db.Get(ctx, t.collection, chunk)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", t.collection, err)
		}
		for key, doc := range docs {
			var record R
			if live, err := t.decode(doc, &record); err != nil {
				return nil, err
			} else if live {
				records[key] = record
			}
		}
	}
	return records, nil
}

func (t table[R]) find(ctx context.Context, index document.Index, since time.Time, values ...string) ([]R, error) {
	if len(values) == 0 {
		return nil, nil
	}
	docs, err := t.store.db.Find(ctx, document.Query{Index: index, Values: values, Since: since})
	if err != nil {
		return nil, fmt.Errorf("find %s: %w", index, err)
	}
	records := make([]R, 0, len(docs))
	for _, doc := range docs {
		var record R
		if live, err := t.decode(doc, &record); err != nil {
			return nil, err
		} else if live {
			records = append(records, record)
		}
	}
	return records, nil
}

// update calls change for the record under each key, or a zero one, inside a
// transaction. It writes those for which change returns true and that differ.
func (t table[R]) update(ctx context.Context, keys []string, change func(key string, record *R) bool) error {
	for chunk := range slices.Chunk(keys, keysPerCall) {
		err := t.store.db.Update(ctx, t.collection, chunk, func(found map[string]document.Document) ([]document.Document, error) {
			var changed []document.Document
			for _, key := range chunk {
				doc, write, err := t.apply(key, found[key], change)
				if err != nil {
					return nil, err
				}
				if write {
					changed = append(changed, doc)
				}
			}
			return changed, nil
		})
		if err != nil {
			return fmt.Errorf("update %s: %w", t.collection, err)
		}
	}
	return nil
}

func (t table[R]) apply(key string, old document.Document, change func(string, *R) bool) (doc document.Document, write bool, err error) {
	var record R
	live := false
	if old.Body != nil {
		if live, err = t.decode(old, &record); err != nil {
			return doc, false, err
		}
	}
	if !change(key, &record) {
		return doc, false, nil
	}
	doc = t.describe(&record)
	doc.Key, doc.Format = key, Format
	doc.Body, err = json.Marshal(&record)
	return doc, !live || !bytes.Equal(doc.Body, old.Body), err
}

// updateOne is update for one key. It returns the record as change left it.
func (t table[R]) updateOne(ctx context.Context, key string, change func(*R) bool) (R, error) {
	var result R
	err := t.update(ctx, []string{key}, func(_ string, record *R) bool {
		write := change(record)
		result = *record
		return write
	})
	return result, err
}
