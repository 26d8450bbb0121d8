package readcache

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

// sinceSlack has a query reach further back than it was asked to, since the next one often starts a little earlier.
const sinceSlack = 10 * time.Minute

// indexes are those whose queries are repeated while a loss is followed.
var indexes = []document.Index{document.PodsByNode, document.PodsByWorkload, document.PodsByApp, document.UIDlessEventsByName}

// Find implements document.Database.
func (r Reader) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	if !slices.Contains(indexes, query.Index) {
		return r.Database.Find(ctx, query)
	}
	log, err := r.log(ctx, query.Index.Collection)
	if err != nil {
		return nil, err
	}
	if log.ID == "" {
		return r.Database.Find(ctx, query)
	}

	entries, changedKeys := r.cachedAnswers(query, &log)
	if err := r.refresh(ctx, query.Index, entries, changedKeys); err != nil {
		return nil, err
	}
	if err := r.addMissing(ctx, query, entries); err != nil {
		return nil, err
	}
	var docs []document.Document
	for value, e := range entries {
		e.at = log.end()
		r.Cache.put(questionOf(query.Index, value), e)
		docs = append(docs, e.docs...)
	}
	return slices.DeleteFunc(docs, func(doc document.Document) bool { return isBefore(query.Index, doc, query.Since) }), nil
}

func questionOf(index document.Index, value string) question {
	return question{collection: index.Collection, field: index.Field.String(), value: value}
}

func isBefore(index document.Index, doc document.Document, since time.Time) bool {
	return index.Ranged && doc.Until.Before(since)
}

// cachedAnswers returns, by value, the entries that can be brought up to date, and the documents that this must read.
func (r Reader) cachedAnswers(query document.Query, log *Log) (entries map[string]entry, changedKeys map[string]bool) {
	entries = map[string]entry{}
	// What the entries hold, by how many changes they have missed. Most of a query's have missed the same.
	type contents struct {
		values map[uint32]bool
		keys   map[string]bool
	}
	byMissed := map[int]contents{}
	for _, value := range query.Values {
		e, cached := r.cached(questionOf(query.Index, value))
		missed, complete := log.since(e.at)
		if !cached || !complete || query.Index.Ranged && query.Since.Before(e.since) {
			continue
		}
		entries[value] = e
		held, ok := byMissed[len(missed)]
		if !ok {
			held = contents{values: map[uint32]bool{}, keys: map[string]bool{}}
			byMissed[len(missed)] = held
		}
		held.values[hash(value)] = true
		for _, doc := range e.docs {
			held.keys[doc.Key] = true
		}
	}

	changedKeys = map[string]bool{}
	for missed, held := range byMissed {
		for _, change := range log.Latest[len(log.Latest)-missed:] {
			key := r.keyOf(change)
			mayHaveJoined := slices.ContainsFunc(change.Values, func(value uint32) bool { return held.values[value] })
			if mayHaveJoined || held.keys[key] {
				changedKeys[key] = true
			}
		}
	}
	return entries, changedKeys
}

// refresh reads the changed documents, and puts each in the entry that it belongs to now.
func (r Reader) refresh(ctx context.Context, index document.Index, entries map[string]entry, changedKeys map[string]bool) error {
	changed, err := r.read(ctx, index.Collection, slices.Collect(maps.Keys(changedKeys)))
	if err != nil {
		return err
	}
	byValue := groupByValue(index, slices.Collect(maps.Values(changed)))
	for value, e := range entries {
		e.docs = slices.DeleteFunc(slices.Clone(e.docs), func(doc document.Document) bool { return changedKeys[doc.Key] })
		e.docs = append(e.docs, byValue[value]...)
		entries[value] = e
	}
	return nil
}

// addMissing asks the database for the values that have no entry.
func (r Reader) addMissing(ctx context.Context, query document.Query, entries map[string]entry) error {
	query.Values = slices.DeleteFunc(slices.Clone(query.Values), func(value string) bool {
		_, has := entries[value]
		return has
	})
	if len(query.Values) == 0 {
		return nil
	}
	if !query.Since.IsZero() {
		query.Since = query.Since.Add(-sinceSlack)
	}
	docs, err := r.Database.Find(ctx, query)
	byValue := groupByValue(query.Index, docs)
	for _, value := range query.Values {
		entries[value] = entry{docs: byValue[value], since: query.Since, readAt: r.Cache.now()}
	}
	return err
}

func groupByValue(index document.Index, docs []document.Document) map[string][]document.Document {
	byValue := map[string][]document.Document{}
	for _, doc := range docs {
		value := doc.Fields[index.Field]
		byValue[value] = append(byValue[value], doc)
	}
	return byValue
}
