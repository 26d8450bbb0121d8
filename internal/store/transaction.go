package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nodefall/nodefall/internal/store/document"
)

// UnstorableError means that a record is past a limit, so that trying again cannot help. Its transaction wrote nothing.
type UnstorableError struct {
	document.Ref
	cause error
}

func (e *UnstorableError) Error() string {
	return fmt.Sprintf("the record %.300q in %s cannot be stored: %v", e.Key, e.Collection, e.cause)
}

var errTooMuchAtOnce = errors.New("the records are too large for one transaction")

// edit is one table's part of a transaction.
type edit struct {
	refs   []document.Ref
	change document.Change
}

// withinLimit has the edit fail with errTooMuchAtOnce, rather than write more than a transaction may.
func (e edit) withinLimit() edit {
	return edit{refs: e.refs, change: func(found map[document.Ref]document.Document) ([]document.Document, error) {
		changed, err := e.change(found)
		size := 0
		for _, doc := range changed {
			size += doc.Size()
		}
		if size > document.MaxSizePerUpdate {
			return nil, errTooMuchAtOnce
		}
		return changed, err
	}}
}

// transact makes all of the edits, or none.
func (s *Store) transact(ctx context.Context, edits ...edit) error {
	var refs []document.Ref
	for _, e := range edits {
		refs = append(refs, e.refs...)
	}
	var wrote, refused bool
	err := s.writer().Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		var all []document.Document
		for _, e := range edits {
			changed, err := e.change(found)
			if refused = err != nil; refused {
				return nil, err
			}
			all = append(all, changed...)
		}
		wrote = len(all) > 0
		return all, nil
	})
	if !refused {
		s.noteWrite(wrote, err)
	}
	return err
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
	live, damaged := false, false
	if old.Collection != "" {
		if live, damaged, err = t.decodeOrStandIn(old, &record); err != nil {
			return doc, false, err
		}
	}
	if damaged && t.collection == document.UIDlessEvents {
		record = *new(R) // The one fact that belongs in it is the whole record.
	}
	if changed, err := change(key, &record); !changed || err != nil {
		return doc, false, err
	}
	doc = t.describe(&record)
	doc.Collection, doc.Key = t.collection, key
	doc.Format = t.store.formats.current(t.collection)
	doc.Body, err = json.Marshal(&record)
	if live && doc.Format == old.Format && err == nil && bytes.Equal(doc.Body, old.Body) {
		return doc, false, nil
	}
	if err == nil {
		err = doc.CheckLimits()
	}
	if err != nil {
		return doc, false, &UnstorableError{Ref: doc.Ref(), cause: err}
	}
	return doc, true, nil
}
