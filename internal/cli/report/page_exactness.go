package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/text/prose"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const exactnessTitle = "How exact this is"

var gapWords = map[GapKind]string{NotYetFed: "before the feed began", Hole: "gap in the feed", Silent: "silent to the end"}

func (r *Report) exactnessSection() section {
	return section{Anchor: exactAnchor, Title: exactnessTitle, Parts: []part{r.limits(), r.gapsTable(), r.ownRecord()}}
}

// limits lists all that may be missing, each with what mends it.
func (r *Report) limits() part {
	limits := slices.Concat(r.Caveats, r.SnapshotLimits)
	for _, spot := range r.BlindSpots {
		limits = append(limits, strings.Join(spot.Sentences(), " "))
	}
	limits = append(limits, r.Doubts...)
	if len(r.DrainsUnseen) > 0 {
		limits = append(limits, r.whyNoDrains())
	}
	if r.AbandonedDrains > 0 {
		limits = append(limits, "Not counted: "+plural(r.AbandonedDrains, "drain")+" called off.")
	}
	p := part{}
	if !r.Totals.Complete {
		p.Look = warning
	}
	for _, limit := range limits {
		p.Lines = append(p.Lines, withCommands(timetext.Rezone(limit, r.zone())))
	}
	if len(limits) == 0 {
		p.Lines = []prose.Phrase{prose.Words("Nothing is known to be missing.")}
	}
	return p
}

// withCommands shows what stands between backticks as code.
func withCommands(text string) (phrase prose.Phrase) {
	for i, piece := range strings.Split(text, "`") {
		if i%2 == 1 {
			phrase = phrase.Name(piece)
		} else {
			phrase = phrase.Words(piece)
		}
	}
	return phrase
}

func (r *Report) gapsTable() part {
	p := part{Title: prose.Words("Gaps"), Columns: []column{{"Cluster", words}, {"From", words}, {"Lasted", number}, {"What", words}}}
	longest := slices.SortedStableFunc(slices.Values(r.Gaps), func(a, b Gap) int { return cmp.Compare(b.To.Sub(b.From), a.To.Sub(a.From)) })
	return list(p, longest, func(g Gap) row {
		cluster := cell{Value: prose.Name(r.clusterName(g.Cluster))}
		return row{Cells: []cell{cluster, figure(r.instant(g.From)), figure(span(g.To.Sub(g.From).Seconds())), figure(gapWords[g.Kind])}}
	})
}

// ownRecord is how well nodefall itself did.
func (r *Report) ownRecord() part {
	p := part{Title: prose.Words("nodefall's own record"), Look: narrow, Columns: []column{{"Measure", words}, {"Forced", number}, {"Voluntary", number}}}
	if r.Forced.Losses+r.Voluntary.Losses == 0 {
		return p
	}
	add := func(title string, value func(*Tally) string) {
		cells := []cell{figure(title), figure("-"), figure("-")}
		for i, t := range []*Tally{&r.Forced, &r.Voluntary} {
			if t.Losses > 0 {
				cells[1+i] = figure(value(t))
			}
		}
		p.Rows = append(p.Rows, row{Cells: cells})
	}
	add("Losses of unknown impact", func(t *Tally) string { return fmt.Sprintf("%s of %s", whole(t.Unknown), whole(t.Losses)) })
	add("Losses not yet settled", func(t *Tally) string { return whole(t.Unsettled) })
	if r.Source == Stored {
		add("Episodes posted", func(t *Tally) string { return whole(t.FirstPost.Count) })
		add("Kept out of Slack by the settings", func(t *Tally) string { return whole(t.FirstPost.Withheld) })
		add("Due, with no record of a post", func(t *Tally) string { return whole(t.FirstPost.Unposted) })
		add("Time to first post, median", func(t *Tally) string { return timed(t.FirstPost.Median) })
		add("Time to first post, p95", func(t *Tally) string { return timed(t.FirstPost.P95) })
		add("Time to first post, worst", func(t *Tally) string { return timed(t.FirstPost.Worst) })
	}
	return p
}
