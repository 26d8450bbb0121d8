package sqlite

import (
	"context"
	"fmt"

	"github.com/nodefall/nodefall/internal/store/document"
)

// selectPage breaks ties by the key, since a row gets a new id when it is replaced.
const selectPage = selectAll + ` WHERE collection = ?1 AND %s = ?2
	AND until >= ?3 AND (until > ?3 OR ?4 IS NULL OR key > ?4) ORDER BY until, key LIMIT %d`

// Page implements document.Database.
func (d *Database) Page(ctx context.Context, within document.Range, after *document.Document) ([]document.Document, error) {
	if err := within.Check(); err != nil {
		return nil, err
	}
	since := within.Since
	var afterKey *string
	if after != nil {
		since, afterKey = after.Until, &after.Key
	}
	statement := fmt.Sprintf(selectPage, within.Index.Field, document.PageSize)
	rows, err := d.reader.QueryContext(ctx, statement, string(within.Index.Collection), within.Value, since.UnixMicro(), afterKey)
	if err != nil {
		return nil, err
	}
	return collect(rows)
}
