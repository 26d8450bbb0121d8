package ingest

import (
	"context"
	"errors"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/store"
)

// applyWhatFits splits a batch that the store can never take, until the facts at fault stand alone, and rejects those.
func (p Projector) applyWhatFits(ctx context.Context, facts []fact.Fact, giveUp bool) ([]Result, error) {
	results, err := p.apply(ctx, facts, giveUp)
	refused, ok := errors.AsType[*store.UnstorableError](err)
	if !ok {
		return results, err
	}
	if len(facts) == 1 {
		return []Result{{Rejected: fact.Unstorable, Cause: refused}}, nil
	}
	results = make([]Result, len(facts))
	for _, indexes := range split(facts, refused.Key) {
		part := make([]fact.Fact, len(indexes))
		for n, i := range indexes {
			part[n] = facts[i]
		}
		partResults, err := p.applyWhatFits(ctx, part, giveUp)
		if err != nil {
			return nil, err
		}
		for n, i := range indexes {
			results[i] = partResults[n]
		}
	}
	return results, nil
}

// split returns the indexes of the facts of one record, and those of the rest. If either is empty, it returns halves.
// The record's come first, since the rest may move the feed past them.
func split(facts []fact.Fact, key string) [2][]int {
	var all, own, others []int
	for i, f := range facts {
		all = append(all, i)
		if projection.PodKey(f) == key || projection.NodeKey(f.Cluster, f.Name) == key {
			own = append(own, i)
		} else {
			others = append(others, i)
		}
	}
	if len(own) == 0 || len(others) == 0 {
		return [2][]int{all[:len(all)/2], all[len(all)/2:]}
	}
	return [2][]int{own, others}
}
