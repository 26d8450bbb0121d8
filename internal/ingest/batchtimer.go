package ingest

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// quietGap ends the wait of a cluster that has little to say. It also keeps writes to a feed's record near one a second.
const quietGap = 500 * time.Millisecond

// BatchTimer says how long facts wait for others to be stored with.
// A Pod's facts come in bursts, and those of one batch share a write.
type BatchTimer struct {
	longest time.Duration
	// deadlines holds each cluster's Result.NextDeadline.
	deadlines map[fact.Cluster]time.Time
}

// NewBatchTimer takes the longest wait.
func NewBatchTimer(longest time.Duration) *BatchTimer {
	return &BatchTimer{longest: longest, deadlines: map[fact.Cluster]time.Time{}}
}

// Due is when to store a batch, given when it began, and its latest fact and when that came.
//
// Nothing waits that can make an outage: neither a loss, nor a fact that passes a rule's deadline.
// So no starter goes on holding a recovery while another moves the feed past that deadline.
func (t *BatchTimer) Due(began time.Time, latest fact.Fact, arrived time.Time) time.Time {
	deadline := t.deadlines[latest.Cluster]
	if latest.Kind == fact.NodeLost || !deadline.IsZero() && !latest.At.Before(deadline) {
		return arrived
	}
	return projection.Earliest(began.Add(t.longest), arrived.Add(quietGap))
}

// Note learns the deadlines from a batch that was stored.
func (t *BatchTimer) Note(facts []fact.Fact, results []Result) {
	for i, result := range results {
		if result.Rejected == "" && facts[i].Source != fact.FromCompute {
			t.deadlines[facts[i].Cluster] = result.NextDeadline
		}
	}
}
