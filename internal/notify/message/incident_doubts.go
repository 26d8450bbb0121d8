package message

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// uncertainties says why the counts may be wrong or old, and what that means for notifications.
func (w incidentWriter) uncertainties() (lines []string) {
	say := w.say.incident
	if w.feedBehind() {
		lines = append(lines, fmt.Sprintf(say.feedBehind, w.dateTime(w.news.FeedBehindAt)))
	}
	lines = append(lines, w.doubtLines(w.doubted())...)
	lines = append(lines, w.gapLines()...)
	if unsure := w.affected.where(func(a affected) bool { return isUnsure(a.latest) }); len(unsure) > 0 {
		lines = append(lines, fmt.Sprintf(say.notNotified, w.firstOf(w.name(unsure[0].name()), len(unsure))))
	}
	if slices.ContainsFunc(w.affected, func(a affected) bool { return a.latest.BoundOnly }) {
		lines = append(lines, say.boundOnly)
	}
	return lines
}

// doubted lists each service with incomplete counts under its latest doubt.
func (w incidentWriter) doubted() map[projection.CoverageGap][]string {
	names := map[projection.CoverageGap][]string{}
	for _, service := range w.affected {
		if i := slices.IndexFunc(service.outages, func(d *dip.Dip) bool { return !d.Complete }); i >= 0 {
			doubt := service.outages[i].Doubt
			names[doubt] = append(names[doubt], service.name())
		}
	}
	return names
}

// gapLines names the feed's latest gaps. The services share them, so each is named once.
func (w incidentWriter) gapLines() (lines []string) {
	say := w.say.incident
	var gaps []dip.Gap
	for _, d := range w.affected.outages() {
		gaps = append(gaps, d.Gaps...)
	}
	slices.SortFunc(gaps, func(a, b dip.Gap) int { return cmp.Or(b.From.Compare(a.From), b.To.Compare(a.To)) })
	gaps = slices.CompactFunc(gaps, func(a, b dip.Gap) bool { return a.From.Equal(b.From) })
	for _, gap := range gaps[:min(len(gaps), w.related)] {
		if gap.To.IsZero() {
			lines = append(lines, fmt.Sprintf(say.stalled, w.dateTime(gap.From)))
		} else {
			lines = append(lines, fmt.Sprintf(say.gap, w.timeRange(gap.From, gap.To)))
		}
	}
	return append(lines, w.andMore(say.earlierGaps, len(gaps)-w.related))
}
