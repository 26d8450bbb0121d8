package starter

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest"
)

const (
	entriesPerBatch = 1000
	batchTimeout    = 30 * time.Second
)

// batcher lets the entries that arrive together share their store transactions.
type batcher struct {
	projector ingest.Projector
	timer     *ingest.BatchTimer
	entries   chan *submission
}

// submission is one entry's facts and, once stored is closed, their results.
type submission struct {
	facts   []fact.Fact
	stored  chan struct{}
	results []ingest.Result
	err     error
}

// apply returns once the facts are durable.
func (b *batcher) apply(ctx context.Context, facts []fact.Fact) ([]ingest.Result, error) {
	entry := &submission{facts: facts, stored: make(chan struct{})}
	select {
	case b.entries <- entry:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case <-entry.stored:
		return entry.results, entry.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *batcher) run(ctx context.Context) {
	for {
		select {
		case first := <-b.entries:
			b.store(ctx, b.gather(first))
		case <-ctx.Done():
			return
		}
	}
}

// gather takes all that is waiting, and whatever else comes until the batch is due.
func (b *batcher) gather(first *submission) []*submission {
	batch, began := []*submission{first}, time.Now()
	isDue := false
	for len(batch) < entriesPerBatch {
		now := time.Now()
		due := b.timer.Due(began, batch[len(batch)-1].facts[0], now)
		isDue = isDue || !due.After(now)
		if len(b.entries) > 0 {
			batch = append(batch, <-b.entries)
			continue
		}
		if isDue {
			break
		}
		select {
		case entry := <-b.entries:
			batch = append(batch, entry)
		case <-time.After(due.Sub(now)):
			return batch
		}
	}
	return batch
}

func (b *batcher) store(ctx context.Context, batch []*submission) {
	facts := make([]fact.Fact, 0, len(batch))
	for _, entry := range batch {
		facts = append(facts, entry.facts...)
	}
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	results, err := b.projector.Apply(ctx, facts)
	b.timer.Note(facts, results)
	for _, entry := range batch {
		if entry.err = err; err == nil {
			entry.results, results = results[:len(entry.facts)], results[len(entry.facts):]
		}
		close(entry.stored)
	}
}
