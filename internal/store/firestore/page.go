package firestore

import (
	"context"

	"cloud.google.com/go/firestore"

	"github.com/nodefall/nodefall/internal/store/document"
)

// Page implements document.Database. It needs only Find's index, since every index ends with the document's ID.
func (d *Database) Page(ctx context.Context, within document.Range, after *document.Document) ([]document.Document, error) {
	if err := within.Check(); err != nil {
		return nil, err
	}
	query := d.client.Collection(string(within.Index.Collection)).
		Where(within.Index.Field.String(), "==", within.Value).
		Where("until", ">=", within.Since).
		OrderBy("until", firestore.Asc).
		OrderBy(firestore.DocumentID, firestore.Asc).
		Limit(document.PageSize)
	if after != nil {
		query = query.StartAfter(after.Until, d.ref(after.Collection, after.Key).ID)
	}
	return decode(query.Documents(ctx).GetAll())
}
