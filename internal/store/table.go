package store

import (
	"context"
	"encoding/json"
	"errors"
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
// A damaged one is reported, and read as its stand-in or as missing. Only a newer format is an error.
func (t table[R]) decode(doc document.Document, record *R) (bool, error) {
	live, _, err := t.decodeOrStandIn(doc, record)
	return live, err
}

func (t table[R]) decodeOrStandIn(doc document.Document, record *R) (live, damaged bool, err error) {
	if t.store.hasExpired(doc) {
		return false, false, nil
	}
	flaw := t.read(doc, record)
	switch flaw {
	case "":
		return true, false, nil
	case NewerFormat:
		return false, false, t.store.formats.checkKnown(doc)
	default:
		if t.store.unreadable != nil {
			t.store.unreadable(unreadableOf(doc, flaw))
		}
		if t.store.cache != nil {
			t.store.cache.Forget(doc.Ref())
		}
		*record = *new(R)
		return standIn(doc, record, t.store.now()), true, nil
	}
}

// read leaves a part of the record filled if it finds a flaw.
func (t table[R]) read(doc document.Document, record *R) Flaw {
	body, err := t.store.formats.upgrade(doc)
	if err == nil {
		err = json.Unmarshal(body, record)
	}
	switch {
	case err != nil:
		return flawOf(err)
	case !isWhole(doc, record):
		return MissingPart
	}
	return ""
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
		if err := t.updateInParts(ctx, chunk, change); err != nil {
			return fmt.Errorf("update %s: %w", t.collection, err)
		}
	}
	return nil
}

// updateInParts halves the keys until their records fit in one transaction.
func (t table[R]) updateInParts(ctx context.Context, keys []string, change func(key string, record *R) bool) error {
	err := t.store.transact(ctx, t.edit(keys, change).withinLimit())
	if !errors.Is(err, errTooMuchAtOnce) {
		return err
	}
	if err := t.updateInParts(ctx, keys[:len(keys)/2], change); err != nil {
		return err
	}
	return t.updateInParts(ctx, keys[len(keys)/2:], change)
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
