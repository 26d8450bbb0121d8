package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store/document"
)

// walk is find for any number of records. It visits them a page at a time, in the order of their Until.
// Nothing is held open between two pages, so visit may use the store and may take its time.
// The price is that a record whose Until changes meanwhile may come twice, or not at all.
func (t table[R]) walk(ctx context.Context, index document.Index, since time.Time, value string, visit func([]R) error) error {
	within := document.Range{Index: index, Value: value, Since: since}
	var last *document.Document
	for {
		docs, err := t.store.db.Page(ctx, within, last)
		if err != nil {
			return fmt.Errorf("find %s: %w", index, err)
		}
		records, err := t.decodeLive(docs)
		if err != nil {
			return err
		}
		if err := visit(records); err != nil || len(docs) < document.PageSize {
			return err
		}
		last = &docs[len(docs)-1]
	}
}

func (t table[R]) decodeLive(docs []document.Document) ([]R, error) {
	records := make([]R, 0, len(docs))
	for _, doc := range docs {
		var record R
		live, err := t.decode(doc, &record)
		if err != nil {
			return nil, err
		}
		if live {
			records = append(records, record)
		}
	}
	return records, nil
}

// place is what is kept of a record while others are sorted. The fields are in the order of their weight.
type place struct {
	start int64
	group unique.Handle[string]
	key   string
}

func placeOf(start time.Time, group, key string) place {
	return place{start.UnixMicro(), unique.Make(group), key}
}

func comparePlaces(a, b place) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.group.Value(), b.group.Value()), cmp.Compare(a.key, b.key))
}

// places prepares a walk in an order that no index has. It leaves out the records for which locate returns false.
func (t table[R]) places(ctx context.Context, index document.Index, since time.Time, values []string, locate func(R) (place, bool)) ([]place, error) {
	var places []place
	note := func(records []R) error {
		for _, record := range records {
			if at, wanted := locate(record); wanted {
				places = append(places, at)
			}
		}
		return nil
	}
	for _, value := range values {
		// The open ones come first, since one that ends meanwhile may move behind the walk.
		for _, from := range []time.Time{projection.Forever, since} {
			if err := t.walk(ctx, index, from, value, note); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(places, comparePlaces)
	return slices.Compact(places), nil
}

// walkPlaces reads the records again, a page at a time. It uses up places, to free their keys.
func (t table[R]) walkPlaces(ctx context.Context, places []place, visit func([]R) error) error {
	for page := range slices.Chunk(places, document.PageSize) {
		records, err := t.getPlaced(ctx, page)
		if err != nil {
			return err
		}
		clear(page)
		if err := visit(records); err != nil {
			return err
		}
	}
	return nil
}

func (t table[R]) getPlaced(ctx context.Context, places []place) ([]R, error) {
	keys := make([]string, len(places))
	for i, at := range places {
		keys[i] = at.key
	}
	found, err := t.get(ctx, keys...)
	records := make([]R, 0, len(found))
	for _, key := range keys {
		if record, exists := found[key]; exists {
			records = append(records, record)
		}
	}
	return records, err
}
