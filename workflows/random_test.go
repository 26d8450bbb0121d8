package workflows_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
)

var seeds = flag.Uint64("seeds", 8, "how many random mixes of faults to play")

func TestAnyMixOfFaultsEndsInOneTrueMessage(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			onBothPaths(t, func(s *stage) {
				random := rand.New(rand.NewPCG(seed, 1))
				between := func(from, to time.Duration) time.Duration { return from + time.Duration(random.Int64N(int64(to-from))) }
				s.scriptRandomFaults(random)
				s.slack.SetHistoryLag(between(0, 9*second))
				s.loseEveryNthResult(5 + random.Int64N(20))
				for range random.IntN(4) {
					s.at(between(second, 4*minute), s.addLatePod)
				}
				s.at(between(91*second, 4*minute), s.recoverAfter(45*second))
				s.at(250*second, s.addLatePod)

				state := s.play()
				s.requireOneTrueMessage()
				assert.Equal(s, s.entry().Delivered, state.Delivered)
			})
		})
	}
}

func (s *stage) scriptRandomFaults(random *rand.Rand) {
	faults := []slackstandin.Fault{
		{}, cut, slackstandin.Cut(), slackstandin.Status(503), slackstandin.EmptyReply(), slackstandin.StoreThenError("fatal_error"),
		slackstandin.RateLimited(7 * second), slackstandin.RateLimited(70 * second), slackstandin.Error("invalid_auth"), slackstandin.Error("not_in_channel"),
	}
	for _, method := range []string{post, update, readHistory, "conversations.replies", "auth.test"} {
		for range random.IntN(7) {
			s.slack.Script(method, faults[random.IntN(len(faults))])
		}
	}
}

// loseEveryNthResult is a worker that dies after the work, and before Temporal hears of it.
func (s *stage) loseEveryNthResult(n int64) {
	var attempts atomic.Int64
	s.aroundAttempt = func(ctx context.Context, _ string, attempt func(context.Context) (any, error)) (any, error) {
		result, err := attempt(ctx)
		if attempts.Add(1)%n == 0 {
			return nil, errors.New("heartbeat timeout")
		}
		return result, err
	}
}
