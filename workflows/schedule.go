package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// signalSpacing lets signals gather between correlations. The first is never held back.
	signalSpacing = time.Second
	longestPoll   = time.Minute
	// nodesPerCorrelation keeps an activity's input far below the payload limit.
	nodesPerCorrelation = 1000
	// maxBucket bounds the wait for the end of a future-dated bucket.
	maxBucket = 24 * time.Hour
)

// episodeSchedule takes an episode's signals, and says when and what to correlate.
// Workflows of history v1 run on it too, so its timing can change only behind a version.
type episodeSchedule struct {
	EpisodeState
	id    string
	input EpisodeInput

	// polls is set for history v1, which looks again on a timer.
	polls bool

	// nudged is set by any signal, also one that names no Node.
	nudged       bool
	correlatedAt time.Time
	// finalPassDone is set when the last correlation was the whole one that precedes closing.
	finalPassDone bool
}

// takeSignals empties both channels. Nothing blocks between it and the workflow's
// end, so no signal is lost there.
func (s *episodeSchedule) takeSignals(ctx workflow.Context) {
	nodes := workflow.GetSignalChannel(ctx, SignalNodes)
	for names := []string(nil); nodes.ReceiveAsync(&names); names = nil {
		s.Nodes = append(s.Nodes, names...)
		s.nudged = !s.polls
		s.LastSignal = workflow.Now(ctx)
	}
	slices.Sort(s.Nodes)
	s.Nodes = slices.Compact(s.Nodes)
	for workflow.GetSignalChannel(ctx, SignalRecorrelate).ReceiveAsync(nil) {
		s.All = true
		s.LastSignal = workflow.Now(ctx)
	}
}

func (s *episodeSchedule) signalled() bool { return len(s.Nodes) > 0 || s.All || s.nudged }

// hasNewSignal is false while a correlation is already due, since more signals need not restart its timer.
func (s *episodeSchedule) hasNewSignal(ctx workflow.Context) bool {
	unread := workflow.GetSignalChannel(ctx, SignalNodes).Len() + workflow.GetSignalChannel(ctx, SignalRecorrelate).Len()
	return unread > 0 && !s.signalled()
}

// closesAt is when the workflow closes. A later signal starts it again.
func (s *episodeSchedule) closesAt() time.Time {
	bucketEnd := projection.Earliest(s.End, s.LastSignal.Add(maxBucket))
	at := projection.Latest(bucketEnd, s.LastSignal).Add(s.input.Grace)
	if s.Outstanding {
		return projection.Latest(at, s.LastSignal.Add(s.input.Watch))
	}
	return at
}

// nextCorrelation returns when to correlate again, and false if there is no need to.
func (s *episodeSchedule) nextCorrelation(now time.Time) (time.Time, bool) {
	switch {
	case s.correlatedAt.IsZero():
		return now, true
	case s.signalled():
		return s.correlatedAt.Add(signalSpacing), true
	case !s.polls && !s.GivesUpAt.IsZero():
		return projection.Latest(s.GivesUpAt, s.correlatedAt.Add(signalSpacing)), true
	case !s.polls:
		return s.closesAt(), !s.finalPassDone
	}
	poll := s.correlatedAt.Add(pollInterval(s.correlatedAt.Sub(s.LastSignal), longestPoll))
	return projection.Earliest(poll, s.closesAt()), !s.finalPassDone
}

// correlate has run work on what has been signalled, and notes the answer.
func (s *episodeSchedule) correlate(ctx workflow.Context, run func(activities.CorrelateInput) (activities.Summary, error)) (activities.Summary, error) {
	finalPass := !s.signalled() && !s.correlatedAt.IsZero() && !workflow.Now(ctx).Before(s.closesAt())
	n := min(len(s.Nodes), nodesPerCorrelation)
	input := activities.CorrelateInput{ID: s.id, Nodes: s.Nodes[:n], All: s.All || finalPass, FindLosses: s.All}
	s.Nodes, s.All, s.nudged = s.Nodes[n:], false, false

	summary, err := run(input)
	if err != nil {
		return summary, err
	}
	// These two are about the message, and are not a correlation's to set.
	answer := summary
	answer.Revision, answer.Undelivered = s.Revision, s.Undelivered
	s.Summary = answer
	s.correlatedAt = workflow.Now(ctx)
	s.finalPassDone = finalPass && !s.correlatedAt.Before(s.closesAt())
	return summary, nil
}

func correlateSummary(input activities.CorrelateInput) string {
	switch {
	case input.FindLosses:
		return "Work the whole episode out again, as asked"
	case input.All:
		return "Work the whole episode out once more before closing"
	case len(input.Nodes) == 1:
		return "Work out the impact, after news of 1 Node"
	case len(input.Nodes) > 1:
		return fmt.Sprintf("Work out the impact, after news of %d Nodes", len(input.Nodes))
	}
	return "Look at the dips and the feed again"
}

// timerSummary says what the wait for a correlation is for.
func (s *episodeSchedule) timerSummary(due time.Time) string {
	switch {
	case s.signalled():
		return "Let more signals gather"
	case due.Equal(s.closesAt()):
		return "Wait for a signal, or until it is time to close"
	}
	return "Wait for a signal, or until a lost Node must be known"
}

func (s *episodeSchedule) continueAsNew(ctx workflow.Context) error {
	s.input.Carried = &s.EpisodeState
	return workflow.NewContinueAsNewError(ctx, Episode, s.input)
}
