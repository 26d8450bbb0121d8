package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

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
	if !doc.Expires.IsZero() && doc.Expires.Before(t.store.now()) {
		return false, nil
	}
	body, err := t.store.formats.upgrade(doc)
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(body, record); err != nil {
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
		if err := t.store.transact(ctx, t.edit(chunk, change)); err != nil {
			return fmt.Errorf("update %s: %w", t.collection, err)
		}
	}
	return nil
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
