package starter

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"cloud.google.com/go/pubsub/v2"
	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/source/logfile"
)

const (
	outstandingEntries = 3 * entriesPerBatch
	outstandingBytes   = 32 << 20
	// retryFor rides out a short outage without using up the entry's delivery attempts.
	retryFor = time.Minute
)

// Consume applies a subscription's Cloud Logging entries until ctx ends, and then
// finishes those in hand. An entry is acknowledged only when it is stored and
// signalled, or can never be.
func (s *Starter) Consume(ctx context.Context, subscriber *pubsub.Subscriber) error {
	subscriber.ReceiveSettings.MaxOutstandingMessages = outstandingEntries
	subscriber.ReceiveSettings.MaxOutstandingBytes = outstandingBytes
	// Leases are kept short, so that a killed starter's entries soon go to another.
	subscriber.ReceiveSettings.MaxDurationPerAckExtension = 20 * time.Second
	subscriber.ReceiveSettings.ShutdownOptions = &pubsub.ShutdownOptions{Timeout: s.shutdownTimeout, Behavior: pubsub.ShutdownBehaviorWaitForProcessing}

	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	c := &consumer{
		Starter: s, work: work, warn: rate.NewLimiter(1, 50),
		batcher: &batcher{projector: s.projector, timer: ingest.NewBatchTimer(s.batchWait), entries: make(chan *submission, outstandingEntries)},
	}
	go c.batcher.run(work)
	if err := subscriber.Receive(ctx, c.receive); err != nil {
		return fmt.Errorf("receive from %s: %w", subscriber, err)
	}
	return nil
}

type consumer struct {
	*Starter
	// work outlives the subscription's context, so that entries in hand are finished.
	work    context.Context
	batcher *batcher
	// warn keeps a flood of bad entries out of the log. The metrics count them all.
	warn *rate.Limiter
}

func (c *consumer) receive(ctx context.Context, message *pubsub.Message) {
	parsed, err := parse(message.Data)
	if parsed.Truncated {
		c.metrics.Truncated.WithLabelValues(strconv.FormatBool(parsed.Split)).Inc()
	}
	outcome, reason := metrics.Ignored, parsed.Ignored
	if err != nil {
		outcome, reason = metrics.Rejected, fact.Malformed
	} else if len(parsed.Facts) > 0 {
		outcome, reason, err = c.process(ctx, parsed.Facts)
	}
	c.metrics.Entry(outcome, reason)
	if (err != nil || outcome == metrics.Rejected && reason != fact.NotOurCluster) && c.warn.Allow() {
		c.log.Warn("entry "+string(outcome), "reason", reason, "message", message.ID, "error", err)
	}
	if outcome == metrics.Retried {
		message.Nack()
	} else {
		message.Ack()
	}
}

func parse(entry []byte) (fact.Parsed, error) {
	if err := logfile.CheckLimits(entry); err != nil {
		return fact.Parsed{}, err
	}
	return gkelog.Parse(entry)
}

// process stores and signals an entry's facts. Once ctx has ended it does not try again.
func (c *consumer) process(ctx context.Context, facts []fact.Fact) (metrics.Outcome, fact.Reason, error) {
	var results []ingest.Result
	var failing fact.Reason
	_, err := backoff.Retry(ctx, func() (done struct{}, err error) {
		if results == nil {
			if results, err = c.batcher.apply(c.work, facts); err != nil {
				failing = "store"
				return done, err
			}
		}
		failing = "temporal"
		return done, c.signal(c.work, results)
	}, backoff.WithMaxElapsedTime(retryFor), backoff.WithBackOff(&backoff.ExponentialBackOff{
		InitialInterval: 500 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second,
	}))
	if err != nil {
		return metrics.Retried, failing, err
	}
	outcome := metrics.Duplicate
	for _, result := range results {
		switch {
		case result.Rejected == fact.Stale:
			return metrics.Ignored, result.Rejected, nil
		case result.Rejected != "":
			return metrics.Rejected, result.Rejected, result.Cause
		case result.Unresolved:
			outcome = metrics.Waiting
		case !result.Duplicate:
			outcome = metrics.Applied
		}
	}
	return outcome, "", nil
}
