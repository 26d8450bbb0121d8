package starter

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// oldAfter is how long after its bucket an episode stops being news.
	oldAfter = time.Hour
	// oldSignalsAtOnce keeps Temporal free for a new loss while a bootstrap wakes days of episodes.
	oldSignalsAtOnce = 4
)

// lowPriority has Temporal hand out a workflow's tasks after all others. A server without priorities ignores it.
var lowPriority = temporal.Priority{PriorityKey: 5}

func (s *Signaller) isOld(id projection.EpisodeID) bool {
	return time.Since(id.Start) > s.bucket+oldAfter
}

// takeTurn waits until a signal to an old episode may be sent.
func (s *Signaller) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case s.oldSignals <- struct{}{}:
		return func() { <-s.oldSignals }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
