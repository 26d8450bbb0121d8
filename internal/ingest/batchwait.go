package ingest

import (
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// quietGap ends the wait of a cluster that has little to say. It also keeps writes to a feed's record near one a second.
const quietGap = 500 * time.Millisecond

// BatchWait is the longest that facts wait for others to be stored with.
// A Pod's facts come in bursts, and those of one batch share a write.
type BatchWait time.Duration

// Due is when to store a batch, given when it began, and its latest fact and when that came. A loss never waits.
func (w BatchWait) Due(began time.Time, latest fact.Fact, arrived time.Time) time.Time {
	if latest.Kind == fact.NodeLost {
		return arrived
	}
	return projection.Earliest(began.Add(time.Duration(w)), arrived.Add(quietGap))
}
