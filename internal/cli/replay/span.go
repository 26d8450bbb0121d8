package replay

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// horizon is the time after which an entry's date must be wrong. It is far off, so that an export gives
// the same answer on a machine whose own clock is wrong.
var horizon = time.Now().AddDate(1, 0, 0)

func isMisdated(f fact.Fact) bool { return f.FutureDated || f.At.After(horizon) }

// Span gives the times of the logs' first and last entries, but for those dated in the future. Both are zero if there is none.
func (x *Export) Span(ctx context.Context) (from, to time.Time, err error) {
	feeds, err := x.Feeds(ctx)
	var times []time.Time
	for _, feed := range feeds {
		times = append(times, feed.Oldest, feed.Newest)
	}
	// A notice of a lost VM is in no cluster's feed.
	for _, vm := range x.vms {
		if !isMisdated(vm) {
			times = append(times, vm.At)
		}
	}
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) == 0 {
		return from, to, err
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare), err
}
