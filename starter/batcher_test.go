package starter

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/ingest"
)

func TestWhenABatchIsStored(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		wait, every time.Duration
		// lossAt is the number of the entry that is a loss.
		lossAt int
		// deadline is how long after the first entry a workflow waits for the feed to be.
		deadline time.Duration
		want     time.Duration
	}{
		"a quiet cluster waits half a second":    {wait: 5000 * ms, every: 2000 * ms, lossAt: -1, want: 500 * ms},
		"a busy cluster waits the whole time":    {wait: 5000 * ms, every: 30 * ms, lossAt: -1, want: 5000 * ms},
		"a loss takes along what was waiting":    {wait: 5000 * ms, every: 30 * ms, lossAt: 10, want: 300 * ms},
		"a loss that comes first waits for none": {wait: 5000 * ms, every: 30 * ms, lossAt: 0, want: 0},
		"a deadline ends the wait":               {wait: 5000 * ms, every: 30 * ms, lossAt: -1, deadline: 890 * ms, want: 900 * ms},
		"a full batch waits no longer":           {wait: 5000 * ms, every: ms, lossAt: -1, want: 999 * ms},
		"with no wait it is stored at once":      {wait: 0, every: 30 * ms, lossAt: -1, want: 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := &batcher{timer: ingest.NewBatchTimer(c.wait), entries: make(chan *submission, outstandingEntries)}
				if c.deadline > 0 {
					b.timer.Note([]fact.Fact{{}}, []ingest.Result{{NextDeadline: time.Now().Add(c.deadline)}})
				}
				go func() {
					for n := 0; t.Context().Err() == nil; n++ {
						f := fact.Fact{Event: fact.Event{Kind: fact.PodStatus, At: time.Now()}}
						if n == c.lossAt {
							f.Kind = fact.NodeLost
						}
						b.entries <- &submission{facts: []fact.Fact{f}}
						select {
						case <-time.After(c.every):
						case <-t.Context().Done():
						}
					}
				}()
				began := time.Now()
				b.gather(<-b.entries)
				assert.Equal(t, c.want, time.Since(began))
			})
		})
	}
}
