package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

func TestAFeedMayFallOnlyALittleShortOfTheWindow(t *testing.T) {
	const month, minute = 30 * 24 * time.Hour, time.Minute
	for name, c := range map[string]struct {
		since                timetext.Bound
		began, ended, lostAt time.Duration
		want                 GapKind
	}{
		"a lag in a week":             {since: "7d", began: month, ended: 4 * minute},
		"a lag with a loss in it":     {since: "7d", began: month, ended: 4 * minute, lostAt: 2 * minute, want: Silent},
		"a lag in ten minutes":        {since: "10m", began: month, ended: 4 * minute, want: Silent},
		"a window inside a short lag": {since: "30s", began: month, ended: 40 * time.Second, want: Silent},
		"a late start in an hour":     {since: "1h", began: 57 * minute},
		"a loss before the start":     {since: "1h", began: 57 * minute, lostAt: 59 * minute, want: NotYetFed},
		"a late start in ten minutes": {since: "10m", began: 7 * minute, want: NotYetFed},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			h.pulses(c.began, c.ended)
			if c.lostAt > 0 {
				h.save([]episode.Loss{h.loss(c.lostAt)})
			}
			r := h.report(c.since)
			var got GapKind
			for _, gap := range r.Gaps {
				got += gap.Kind
			}
			assert.Equal(t, c.want, got)
			assert.Equal(t, c.want == "", r.Totals.Complete)
		})
	}
}
