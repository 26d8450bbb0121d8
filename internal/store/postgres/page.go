package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/nodefall/nodefall/internal/store/document"
)

const (
	selectPage = selectAll + ` WHERE collection = $1 AND %[1]s IS NOT NULL AND sha256(%[1]s) = $2
		AND until >= $3 AND (until > $3 OR id > $4) ORDER BY until, id LIMIT %[2]d`
	// inIndexOrder keeps the planner from sorting all that is left for each page, as it would when its statistics lag.
	inIndexOrder = withoutJIT + `, set_config('enable_sort', 'off', true)`
)

// Page implements document.Database.
func (d *Database) Page(ctx context.Context, within document.Range, after *document.Document) ([]document.Document, error) {
	if err := within.Check(); err != nil {
		return nil, err
	}
	since, afterID := within.Since, []byte{}
	if after != nil {
		since, afterID = after.Until, idOf(after.Ref())
	}
	hash := sha256.Sum256([]byte(within.Value))
	statement := fmt.Sprintf(selectPage, within.Index.Field, document.PageSize)
	var docs []document.Document
	err := d.call(ctx, func(ctx context.Context) error {
		rows, err := d.selectRowsWith(ctx, inIndexOrder, statement, string(within.Index.Collection), hash[:], since, afterID)
		for _, r := range rows {
			docs = append(docs, r.Document)
		}
		return err
	})
	return docs, err
}
