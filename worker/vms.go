package worker

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest"
)

// keepSweepingVMs runs apart from the other maintenance, since thousands of waits can run out at once.
func (w *Worker) keepSweepingVMs(ctx context.Context) {
	sweep := &ingest.VMSweep{
		Projector: w.activities.Projector, ClusterWait: w.clusterWait,
		Wake: w.signaller.Wake, Skipped: w.noteSkipped,
	}
	pause := min(max(w.clusterWait/60, time.Second), 10*time.Second)
	for {
		w.do(ctx, "end the waits of lost VMs", taskTimeout, sweep.Pass)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (w *Worker) noteSkipped(loss fact.Fact, reason fact.Reason) {
	w.activities.Metrics.SkippedVMs.WithLabelValues(string(reason)).Inc()
	w.log.Info("lost VM skipped", "vm", loss.Name, "reason", reason)
}
