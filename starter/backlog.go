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
	// oldSignalsAtOnce keeps the signal of a new loss from queueing behind those of days of episodes.
	oldSignalsAtOnce = 4
	// pacedOldSignals is how many old episodes a second a small Temporal can run, and still be free for a new one.
	pacedOldSignals = 5
)

// lowPriority has Temporal hand out a workflow's tasks after all others. A server without priorities ignores it.
var lowPriority = temporal.Priority{PriorityKey: 5}

// Paced is for a caller that may wake days of episodes, and that no alert waits for. Call it before any other method.
func (s *Signaller) Paced() *Signaller {
	s.oldPace.SetLimit(pacedOldSignals)
	return s
}

func (s *Signaller) isOld(id projection.EpisodeID) bool {
	return time.Since(id.Start) > s.bucket+oldAfter
}

// takeTurn waits until a signal to an old episode may be sent.
func (s *Signaller) takeTurn(ctx context.Context) (done func(), err error) {
	if err := s.oldPace.Wait(ctx); err != nil {
		return nil, err
	}
	select {
	case s.oldSignals <- struct{}{}:
		return func() { <-s.oldSignals }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
