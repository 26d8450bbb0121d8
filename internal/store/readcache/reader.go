package readcache

import (
	"context"
	"slices"

	"github.com/nodefall/nodefall/internal/store/document"
)

// Reader is a database that answers for one cluster from a cache where it can.
type Reader struct {
	document.Database
	Cache *Cache
	// Cluster is PROJECT/LOCATION/NAME.
	Cluster string
}

// Get implements document.Database.
func (r Reader) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	if collection == document.Feeds {
		return r.getFeeds(ctx, keys)
	}
	// The log costs as much to read as one document.
	if len(keys) < 2 || !slices.Contains(collections, collection) {
		return r.Database.Get(ctx, collection, keys)
	}
	log, err := r.log(ctx, collection)
	if err != nil {
		return nil, err
	}
	if log.ID == "" {
		return r.Database.Get(ctx, collection, keys)
	}

	// changesAgo says how far from the log's end each document's last change is.
	changesAgo := map[string]int{}
	for i, change := range log.Latest {
		changesAgo[r.keyOf(change)] = len(log.Latest) - i
	}
	entries := map[string]entry{}
	var unknown []string
	for _, key := range keys {
		e, cached := r.cached(question{collection: collection, value: key})
		missed, complete := log.since(e.at)
		ago, changed := changesAgo[key]
		if !cached || !complete || changed && ago <= len(missed) {
			e = entry{readAt: r.Cache.now()}
			unknown = append(unknown, key)
		}
		entries[key] = e
	}

	found, err := r.read(ctx, collection, unknown)
	if err != nil {
		return nil, err
	}
	for key, e := range entries {
		if doc, ok := found[key]; ok {
			e.docs = []document.Document{doc}
		}
		for _, doc := range e.docs {
			found[key] = doc
		}
		e.at = log.end()
		r.Cache.put(question{collection: collection, value: key}, e)
	}
	return found, nil
}

func (r Reader) keyOf(change Change) string { return r.Cluster + "/" + change.Key }

func (r Reader) read(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	if len(keys) == 0 {
		return map[string]document.Document{}, nil
	}
	return r.Database.Get(ctx, collection, keys)
}
