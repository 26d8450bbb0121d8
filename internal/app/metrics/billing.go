package metrics

import (
	"context"

	"github.com/nodefall/nodefall/internal/store/document"
)

// counting bills a read for each key asked for, and at least one for a query.
type counting struct {
	document.Database
	metrics *Metrics
}

func (c counting) Get(ctx context.Context, collection document.Collection, keys []string) (map[string]document.Document, error) {
	c.metrics.Reads.WithLabelValues(string(collection)).Add(float64(len(keys)))
	return c.Database.Get(ctx, collection, keys)
}

func (c counting) Find(ctx context.Context, query document.Query) ([]document.Document, error) {
	docs, err := c.Database.Find(ctx, query)
	queries := (len(query.Values) + document.ValuesPerQuery - 1) / document.ValuesPerQuery
	c.metrics.Reads.WithLabelValues(string(query.Index.Collection)).Add(float64(max(len(docs), queries)))
	return docs, err
}

func (c counting) Page(ctx context.Context, within document.Range, after *document.Document) ([]document.Document, error) {
	docs, err := c.Database.Page(ctx, within, after)
	c.metrics.Reads.WithLabelValues(string(within.Index.Collection)).Add(float64(max(len(docs), 1)))
	return docs, err
}

func (c counting) Update(ctx context.Context, refs []document.Ref, change document.Change) error {
	return c.Database.Update(ctx, refs, func(found map[document.Ref]document.Document) ([]document.Document, error) {
		changed, err := change(found)
		reads, writes := map[document.Collection]float64{}, map[document.Collection]float64{}
		for _, ref := range refs {
			reads[ref.Collection]++
		}
		for _, doc := range changed {
			writes[doc.Collection]++
		}
		for collection := range reads {
			c.metrics.Reads.WithLabelValues(string(collection)).Add(reads[collection])
			c.metrics.Writes.WithLabelValues(string(collection)).Add(writes[collection])
		}
		return changed, err
	})
}
