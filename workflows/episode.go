package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

const (
	// signalSpacing lets signals gather between correlations. The first is never held back.
	signalSpacing = time.Second
	longestPoll   = time.Minute
	// nodesPerCorrelation keeps an activity's input far below the payload limit.
	nodesPerCorrelation = 1000
	longestHistory      = 8000
	// maxBucket bounds the wait for the end of a future-dated bucket.
	maxBucket = 24 * time.Hour
)

// EpisodeInput starts an Episode workflow. The workflow's ID is the episode's.
type EpisodeInput struct {
	// Grace is how long to stay open after the bucket's end and the last signal.
	Grace time.Duration `json:"grace"`
	// Watch is how long after the last signal to wait for settling and recovery.
	Watch time.Duration `json:"watch"`
	// Carried is set when a run continues an earlier one.
	Carried *EpisodeState `json:"carried,omitempty"`
}

// EpisodeState is what QueryState returns.
type EpisodeState struct {
	activities.Summary
	Delivered  int       `json:"delivered"`
	LastSignal time.Time `json:"lastSignal"`
	// Nodes and All are what has been signalled but not yet correlated.
	Nodes []string `json:"nodes,omitempty"`
	All   bool     `json:"all,omitempty"`
}

// Episode is the only writer of one episode. It correlates on each signal and on a
// backing-off timer, keeps Slack up to date, and closes when all has been quiet.
func Episode(ctx workflow.Context, input EpisodeInput) (EpisodeState, error) {
	e := &episodeRun{id: workflow.GetInfo(ctx).WorkflowExecution.ID, input: input}
	e.LastSignal = workflow.Now(ctx)
	if input.Carried != nil {
		e.EpisodeState = *input.Carried
	}
	if err := workflow.SetQueryHandler(ctx, QueryState, func() (EpisodeState, error) { return e.EpisodeState, nil }); err != nil {
		return EpisodeState{}, err
	}
	err := e.run(withRetries(ctx))
	return e.EpisodeState, err
}

type episodeRun struct {
	EpisodeState
	id    string
	input EpisodeInput

	correlatedAt time.Time
	// confirmed is set when the last correlation was the whole one that precedes closing.
	confirmed bool
	// delivering is the round of delivery in flight, and deliverAt when the next is due.
	delivering workflow.Future
	deliverAt  time.Time
	// news is set by a revision that the round in flight may not have seen.
	news bool
}

func (e *episodeRun) run(ctx workflow.Context) error {
	for ctx.Err() == nil {
		e.takeSignals(ctx)
		now := workflow.Now(ctx)
		if e.outgrown(ctx) {
			e.input.Carried = &e.EpisodeState
			return workflow.NewContinueAsNewError(ctx, Episode, e.input)
		}
		if e.Undelivered && e.delivering == nil && !now.Before(e.deliverAt) {
			e.delivering, e.news = workflow.ExecuteActivity(ctx, act.Deliver, e.id), false
		}
		due, more := e.nextCorrelation(now)
		workflow.SetCurrentDetails(ctx, e.details())
		var err error
		switch {
		case !more && !e.Undelivered && e.delivering == nil:
			return nil
		case more && !now.Before(due):
			err = e.correlate(ctx)
		default:
			err = e.wait(ctx, due, more)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// outgrown reports whether to continue as new. That waits for a round of delivery
// to end, unless Slack is down for so long that the history would reach its limit.
func (e *episodeRun) outgrown(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() && (e.delivering == nil || info.GetCurrentHistoryLength() > longestHistory)
}

// takeSignals empties both channels. Nothing blocks between it and the workflow's
// end, so no signal is lost there.
func (e *episodeRun) takeSignals(ctx workflow.Context) {
	nodes := workflow.GetSignalChannel(ctx, SignalNodes)
	for names := []string(nil); nodes.ReceiveAsync(&names); names = nil {
		e.Nodes, e.LastSignal = append(e.Nodes, names...), workflow.Now(ctx)
	}
	slices.Sort(e.Nodes)
	e.Nodes = slices.Compact(e.Nodes)
	for workflow.GetSignalChannel(ctx, SignalRecorrelate).ReceiveAsync(nil) {
		e.All, e.LastSignal = true, workflow.Now(ctx)
	}
}

func (e *episodeRun) signalled() bool { return len(e.Nodes) > 0 || e.All }

// closesAt is when the episode stops waiting for more evidence.
func (e *episodeRun) closesAt() time.Time {
	at := projection.Latest(projection.Earliest(e.End, e.LastSignal.Add(maxBucket)), e.LastSignal).Add(e.input.Grace)
	if e.Outstanding {
		return projection.Latest(at, e.LastSignal.Add(e.input.Watch))
	}
	return at
}

// nextCorrelation returns when to correlate again, and false if there is no need to.
// The timer goes on once all looks settled, because facts about a service's other
// Nodes arrive in any order and wake nobody.
func (e *episodeRun) nextCorrelation(now time.Time) (time.Time, bool) {
	switch {
	case e.correlatedAt.IsZero():
		return now, true
	case e.signalled():
		return e.correlatedAt.Add(signalSpacing), true
	}
	poll := e.correlatedAt.Add(pollInterval(e.correlatedAt.Sub(e.LastSignal), longestPoll))
	return projection.Earliest(poll, e.closesAt()), !e.confirmed
}

func (e *episodeRun) correlate(ctx workflow.Context) error {
	closing := !e.signalled() && !e.correlatedAt.IsZero() && !workflow.Now(ctx).Before(e.closesAt())
	n := min(len(e.Nodes), nodesPerCorrelation)
	input := activities.CorrelateInput{ID: e.id, Nodes: e.Nodes[:n], All: e.All || closing}
	e.Nodes, e.All = e.Nodes[n:], false
	before := e.Summary
	if err := workflow.ExecuteActivity(ctx, act.Correlate, input).Get(ctx, &e.Summary); err != nil {
		return err
	}
	e.correlatedAt = workflow.Now(ctx)
	e.confirmed = closing && !e.correlatedAt.Before(e.closesAt())
	if e.Undelivered && (e.Revision != before.Revision || !before.Undelivered) {
		e.news, e.deliverAt = true, time.Time{}
	}
	return e.takeDelivery(ctx)
}

// wait blocks until a signal comes, a round of delivery ends, or something is due.
func (e *episodeRun) wait(ctx workflow.Context, correlateAt time.Time, more bool) error {
	due := projection.Forever
	if more {
		due = correlateAt
	}
	if e.Undelivered && e.delivering == nil {
		due = projection.Earliest(due, e.deliverAt)
	}
	// While a correlation is already due, more signals need not restart the timer.
	listening := !e.signalled()
	woken := func() bool {
		unread := workflow.GetSignalChannel(ctx, SignalNodes).Len() + workflow.GetSignalChannel(ctx, SignalRecorrelate).Len()
		return listening && unread > 0 || e.delivering != nil && e.delivering.IsReady()
	}
	var err error
	if due.Equal(projection.Forever) {
		err = workflow.Await(ctx, woken)
	} else {
		timerCtx, cancelTimer := workflow.WithCancel(ctx)
		_, err = workflow.AwaitWithTimeout(timerCtx, due.Sub(workflow.Now(ctx)), woken)
		cancelTimer()
	}
	if err != nil {
		return err
	}
	return e.takeDelivery(ctx)
}

// takeDelivery notes the result of the round in flight, if it has ended.
func (e *episodeRun) takeDelivery(ctx workflow.Context) error {
	if e.delivering == nil || !e.delivering.IsReady() {
		return nil
	}
	var progress delivery.Progress
	if err := e.delivering.Get(ctx, &progress); err != nil {
		return err
	}
	e.delivering, e.Delivered = nil, progress.Delivered
	e.Undelivered = progress.Unfinished || e.news
	if !e.news {
		e.deliverAt = workflow.Now(ctx).Add(progress.Wait)
	}
	return nil
}

// details is the episode's state as the Temporal UI shows it.
func (e *episodeRun) details() string {
	state := "quiet"
	if e.Outstanding {
		state = "waiting to settle or recover"
	}
	if e.Severe {
		state = "**severe**, " + state
	}
	slack := "nothing to send"
	if e.Undelivered {
		slack = "delivery in progress"
	}
	return fmt.Sprintf("Nodes lost: %d. Pods hit: %d. Impact: %s; %s.\n\nRevision %d; Slack: %s.\n\nSend the `%s` signal to work it out again.",
		e.Losses, e.Pods, e.Impact, state, e.Revision, slack, SignalRecorrelate)
}
