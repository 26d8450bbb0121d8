package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

// bytesPerCall bounds a copy's memory, and keeps a transaction well under Firestore's 10 MiB.
const bytesPerCall = 4 << 20

// filler writes a copy into its destination. It touches nothing before the first record, so
// a source that is empty or unreadable does no harm, and the source's moment is fixed by then.
type filler struct {
	to Destination
	// source is nil for a backup.
	source document.Database

	db document.Database
	// claimed is db, once it holds this copy's mark.
	claimed      *claimed
	pending      []document.Document
	pendingBytes int
}

func (f *filler) add(ctx context.Context, doc document.Document) error {
	if f.db == nil {
		if err := f.begin(ctx); err != nil {
			return f.explain(err)
		}
	}
	f.pending = append(f.pending, doc)
	f.pendingBytes += len(doc.Body)
	if len(f.pending) < keysPerCall && f.pendingBytes < bytesPerCall {
		return nil
	}
	return f.flush(ctx)
}

func (f *filler) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write to %s: %w", f.to.Address, err)
}

func (f *filler) begin(ctx context.Context) error {
	db, err := openDatabase(ctx, f.to.Options)
	if err != nil {
		return err
	}
	f.db = db
	if f.to.Replace {
		err = f.checkNotSource(ctx)
	} else {
		err = db.Scan(ctx, refuseAny)
	}
	if err != nil {
		return err
	}
	f.claimed, err = claim(ctx, db)
	if err != nil {
		return err
	}
	if f.to.Replace {
		return deleteRecords(ctx, f.claimed)
	}
	return nil
}

// refuseAny passes over what a service leaves in a store that has no records.
func refuseAny(doc document.Document) error {
	if ref := doc.Ref(); ref == testWriteMark || ref == leadsMark {
		return nil
	}
	return ErrNotEmpty
}

// checkNotSource writes to the destination and looks in the source, since two addresses can name one store.
func (f *filler) checkNotSource(ctx context.Context) error {
	if f.source == nil {
		return nil
	}
	probe := mark(document.Ref{Collection: document.Copies, Key: rand.Text()})
	probe.Expires = f.to.Now().Add(time.Hour)
	if err := put(ctx, f.db, probe); err != nil {
		return err
	}
	same, err := holds(ctx, f.source, probe.Ref())
	if same {
		err = ErrSameStore
	}
	return errors.Join(err, f.db.Delete(ctx, probe, []document.Ref{probe.Ref()}))
}

func (f *filler) flush(ctx context.Context) error {
	if len(f.pending) == 0 {
		return nil
	}
	err := put(ctx, f.claimed, f.pending...)
	f.pending = nil
	f.pendingBytes = 0
	return f.explain(err)
}

func (f *filler) finish(ctx context.Context) error {
	if err := f.flush(ctx); err != nil {
		return err
	}
	return f.explain(f.claimed.remove(ctx, unfinishedMark))
}

func (f *filler) close() {
	if f.db != nil {
		f.db.Close()
	}
}

func mark(ref document.Ref) document.Document {
	return document.Document{Collection: ref.Collection, Key: ref.Key, Format: 1, Body: []byte("{}")}
}

func put(ctx context.Context, db document.Database, docs ...document.Document) error {
	refs := make([]document.Ref, len(docs))
	for i, doc := range docs {
		refs[i] = doc.Ref()
	}
	return db.Update(ctx, refs, func(map[document.Ref]document.Document) ([]document.Document, error) { return docs, nil })
}
