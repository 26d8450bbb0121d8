package store

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/nodefall/nodefall/internal/store/document"
)

// ErrUnfinishedCopy means that records may be missing from the store.
var ErrUnfinishedCopy = errors.New("a copy into this store has not finished; if it was cut short, run it again with --replace")

// unfinishedMark is written before a copy's first record, and deleted after its last.
var unfinishedMark = document.Ref{Collection: document.Copies, Key: "unfinished"}

func holds(ctx context.Context, db document.Database, ref document.Ref) (bool, error) {
	found, err := db.Get(ctx, ref.Collection, []string{ref.Key})
	return len(found) > 0, err
}

func checkFinished(ctx context.Context, db document.Database) error {
	marked, err := holds(ctx, db, unfinishedMark)
	if err == nil && marked {
		return ErrUnfinishedCopy
	}
	return err
}

// finishedOnly refuses a database that holds part of a copy. It looks at the first use, since the server may be down when it is opened.
type finishedOnly struct {
	document.Database
	checked atomic.Bool
}

func (f *finishedOnly) check(ctx context.Context) error {
	if f.checked.Load() {
		return nil
	}
	if err := checkFinished(ctx, f.Database); err != nil {
		return err
	}
	f.checked.Store(true)
	return nil
}

func (f *finishedOnly) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	if err := f.check(ctx); err != nil {
		return nil, err
	}
	return f.Database.Get(ctx, collection, keys)
}

func (f *finishedOnly) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	if err := f.check(ctx); err != nil {
		return nil, err
	}
	return f.Database.Find(ctx, query)
}

func (f *finishedOnly) Page(ctx context.Context, within document.Range, after *document.Document) ([]document.Document, error) {
	if err := f.check(ctx); err != nil {
		return nil, err
	}
	return f.Database.Page(ctx, within, after)
}

func (f *finishedOnly) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	if err := f.check(ctx); err != nil {
		return err
	}
	return f.Database.Update(ctx, refs, change)
}
