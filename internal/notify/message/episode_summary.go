package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// summary gives cause, size, how final the list of Pods is, place and time.
func (w episodeWriter) summary() string {
	e, say := w.episode, w.say
	size := say.nodes(max(w.lostNodes(), 1)) + ", " + w.podsHit()
	if user, system := e.PodCounts(); user+system > 0 {
		size += " (" + w.split(e.Impact(), user, system) + ")"
	}
	place := w.bareName(e.Zone)
	if e.Voluntary() {
		place = fmt.Sprintf(say.pool, w.bareName(e.Pool))
	}
	when := w.timeRange(e.Losses[0].At, e.Losses[len(e.Losses)-1].At)
	return w.bold(strings.Join(w.causes(), ", ")) + " · " + size + "\n" + join(" · ", say.impacts[e.Impact()], place, when)
}

func (w episodeWriter) causes() (causes []string) {
	for i := range w.episode.Losses {
		if cause := w.causeOf(&w.episode.Losses[i]); !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return causes
}

func (w episodeWriter) causeOf(loss *episode.Loss) string {
	cause := w.text(wordsFor(w.say.causes, loss.Cause))
	if loss.Inferred {
		return cause + w.say.inferred
	}
	return cause
}

func (w episodeWriter) lostNodes() int {
	return w.countNodes(func(l *episode.Loss) bool { return !l.Abandoned() })
}

// countNodes counts a Node once, however often it was lost.
func (w episodeWriter) countNodes(matches func(*episode.Loss) bool) int {
	names := map[string]bool{}
	for i := range w.episode.Losses {
		if loss := &w.episode.Losses[i]; matches(loss) {
			names[loss.Node] = true
		}
	}
	return len(names)
}

func (w episodeWriter) podsHit() string {
	user, system := w.episode.PodCounts()
	return w.qualify(w.episode.Impact(), user+system, fmt.Sprintf(w.say.podsHit, w.atLeast(w.episode.Impact(), w.say.pods(user+system))))
}

// qualify keeps a count that may be short from passing for a whole one, and unknown from passing for none.
func (w episodeWriter) qualify(impact episode.Impact, n int, count string) string {
	switch {
	case n == 0 && impact == episode.Pending:
		return w.say.podsPending
	case n == 0 && impact == episode.Unknown:
		return w.say.podsUnknown
	case n == 0:
		count = w.say.noPods
	}
	if impact == episode.Provisional {
		return fmt.Sprintf(w.say.soFar, count)
	}
	return count
}

func (w episodeWriter) atLeast(impact episode.Impact, count string) string {
	if impact.MayUndercount() {
		return fmt.Sprintf(w.say.atLeast, count)
	}
	return count
}

func (w episodeWriter) split(impact episode.Impact, user, system int) string {
	if impact.MayUndercount() {
		return fmt.Sprintf(w.say.splitKnown, user, system)
	}
	return fmt.Sprintf(w.say.split, user, system)
}

// coverageGaps are in the order in which a message names them.
var coverageGaps = []projection.CoverageGap{
	episode.NoCluster, projection.NoPodCalls, projection.NoBodies, projection.FeedGap, projection.NotBootstrapped, episode.NotWatching, episode.Expired,
	projection.LogsEndEarly, projection.LostBeforeLogs, projection.UnseenDelete, projection.Unreadable,
}

// uncertainties says what is not known.
func (w episodeWriter) uncertainties() []string {
	e, say := w.episode, w.say
	var lines []string
	for _, gap := range coverageGaps {
		if n := w.countNodes(func(l *episode.Loss) bool { return l.CoverageGap == gap }); n > 0 {
			lines = append(lines, fmt.Sprintf(say.coverageGaps[gap], say.nodes(n)))
		}
	}
	if n := w.countNodes(func(l *episode.Loss) bool { return l.Impact == episode.Pending }); n > 0 {
		lines = append(lines, fmt.Sprintf(say.pending, say.nodes(n)))
	} else if e.Count(episode.Provisional) > 0 {
		lines = append(lines, say.provisional)
	}
	for _, caveat := range e.Caveats {
		lines = append(lines, say.caveats[caveat])
	}
	doubted := map[projection.CoverageGap][]string{}
	for _, row := range w.rows {
		if hasIncompleteCounts(row) {
			doubted[row.Doubt] = append(doubted[row.Doubt], nameOf(row))
		}
	}
	return append(lines, w.doubtLines(doubted)...)
}
