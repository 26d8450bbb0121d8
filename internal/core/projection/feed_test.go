package projection_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

func TestAFeedThatBeganLongAfterItsTrustTimeHasAGap(t *testing.T) {
	listed := time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC)
	gap := func(kind fact.Kind, minutes ...time.Duration) projection.CoverageGap {
		var feed projection.Feed
		feed.Trust(listed)
		for _, m := range minutes {
			feed.Observe(fact.Fact{Source: fact.FromLog, Event: fact.Event{Kind: kind, At: listed.Add(m * time.Minute)}}, 5*time.Minute)
		}
		return feed.CoverageGapAt(listed.Add(10 * time.Minute))
	}
	assert.Equal(t, projection.FeedGap, gap(fact.Pulse, 9, 11))
	assert.Empty(t, gap(fact.Pulse, 9, 11, 4), "a late pulse closes it")
	assert.Empty(t, gap(fact.PodBound, 9, 11), "a feed without pulses has no gaps")
}
