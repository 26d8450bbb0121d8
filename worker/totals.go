package worker

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/ingest/totals"
)

// firstTotalsAfter is short, because a worker on a Spot Node may never be an hour old. It lets a restart's backlog go first.
const firstTotalsAfter = 10 * time.Second

// keepDailyTotals runs apart from the other maintenance, since filling in a month can take long.
func (w *Worker) keepDailyTotals(ctx context.Context) {
	update := func(ctx context.Context) error { return totals.Update(ctx, w.activities.Store, w.router.Ours) }
	for pause := firstTotalsAfter; ; pause = totals.UpdateEvery {
		select {
		case <-time.After(pause):
			w.do(ctx, "store the daily totals of Node-hours", totals.UpdateEvery, update)
		case <-ctx.Done():
			return
		}
	}
}
