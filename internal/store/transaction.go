package store

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/nodefall/nodefall/internal/store/document"
)

// edit is one table's part of a transaction.
type edit struct {
	refs   []document.Ref
	change document.Change
}

// transact makes all of the edits, or none.
func (s *Store) transact(ctx context.Context, edits ...edit) error {
	var refs []document.Ref
	for _, e := range edits {
		refs = append(refs, e.refs...)
	}
	return s.db.Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		var all []document.Document
		for _, e := range edits {
			changed, err := e.change(found)
			if err != nil {
				return nil, err
			}
			all = append(all, changed...)
		}
		return all, nil
	})
}

// edit calls change for the record under each key, or a zero one. It writes
// those for which change returns true and that differ.
func (t table[R]) edit(keys []string, change func(key string, record *R) bool) edit {
	return t.editOrFail(keys, func(key string, record *R) (bool, error) { return change(key, record), nil })
}

// editOrFail is edit for a change that can refuse the whole transaction.
func (t table[R]) editOrFail(keys []string, change func(key string, record *R) (bool, error)) edit {
	refs := make([]document.Ref, len(keys))
	for i, key := range keys {
		refs[i] = document.Ref{Collection: t.collection, Key: key}
	}
	return edit{refs: refs, change: func(found map[document.Ref]document.Document) ([]document.Document, error) {
		var changed []document.Document
		for _, ref := range refs {
			doc, write, err := t.apply(ref.Key, found[ref], change)
			if err != nil {
				return nil, err
			}
			if write {
				changed = append(changed, doc)
			}
		}
		return changed, nil
	}}
}

func (t table[R]) apply(key string, old document.Document, change func(string, *R) (bool, error)) (doc document.Document, write bool, err error) {
	var record R
	live := false
	if old.Body != nil {
		if live, err = t.decode(old, &record); err != nil {
			return doc, false, err
		}
	}
	if changed, err := change(key, &record); !changed || err != nil {
		return doc, false, err
	}
	doc = t.describe(&record)
	doc.Collection, doc.Key = t.collection, key
	doc.Format = t.store.formats.current(t.collection)
	doc.Body, err = json.Marshal(&record)
	return doc, !live || doc.Format != old.Format || !bytes.Equal(doc.Body, old.Body), err
}
