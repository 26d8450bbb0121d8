package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/notify/delivery"
)

// EpisodeInput starts an Episode workflow. The workflow's ID is the episode's.
type EpisodeInput struct {
	// Grace is how long to stay open after the bucket's end and the last signal.
	Grace time.Duration `json:"grace"`
	// Watch is how long after the last signal to stay open for settling and recovery.
	Watch time.Duration `json:"watch"`
	// Carried is set when a run continues an earlier one.
	Carried *EpisodeState `json:"carried,omitempty"`
}

// EpisodeState is what QueryState returns.
type EpisodeState struct {
	activities.Summary
	// Delivered is the revision that Slack shows, or 0 if it has none.
	Delivered  int       `json:"delivered"`
	LastSignal time.Time `json:"lastSignal"`
	// Nodes and All are what has been signalled but not yet correlated.
	Nodes []string `json:"nodes,omitempty"`
	All   bool     `json:"all,omitempty"`
}

// Episode is the only writer of one episode. It correlates on each signal,
// keeps its message true, and closes when all has been quiet.
func Episode(ctx workflow.Context, input EpisodeInput) (EpisodeState, error) {
	schedule := &episodeSchedule{id: workflow.GetInfo(ctx).WorkflowExecution.ID, input: input}
	schedule.LastSignal = workflow.Now(ctx)
	if input.Carried != nil {
		schedule.EpisodeState = *input.Carried
	}
	if err := workflow.SetQueryHandler(ctx, QueryState, func() (EpisodeState, error) { return schedule.EpisodeState, nil }); err != nil {
		return EpisodeState{}, err
	}
	run := (&episodeRun{episodeSchedule: schedule}).run
	if isHistoryV1(ctx) {
		schedule.polls = true
		run = (&episodeV1{episodeSchedule: schedule}).run
	}
	err := run(withRetries(ctx))
	return schedule.EpisodeState, err
}

type episodeRun struct {
	*episodeSchedule
	message *messageKeeper
}

func (e *episodeRun) run(ctx workflow.Context) error {
	e.message = keepMessage(ctx, e.id, func(plan delivery.Plan) {
		e.Revision, e.Delivered = plan.Desired, plan.Delivered
		e.Undelivered = !plan.Done()
		e.showDetails(ctx, false)
	})
	e.showDetails(ctx, false)
	defer e.showDetails(ctx, true)

	for e.message.err == nil {
		e.takeSignals(ctx)
		now := workflow.Now(ctx)
		due, more := e.nextCorrelation(now)
		var err error
		switch {
		case e.linksDue():
			e.message.newlyPosted = false
			_, err = execute(ctx, "Have the incident link to the message", act.WakeIncidentsOf, e.id)
		case !more && e.message.done():
			return nil
		case e.message.shouldContinueAsNew(ctx):
			return e.continueAsNew(ctx)
		case !more:
			err = workflow.Await(ctx, func() bool { return e.message.done() || e.woken(ctx) })
		case now.Before(due):
			err = awaitFor(ctx, due.Sub(now), e.timerSummary(due), func() bool { return e.woken(ctx) })
		default:
			err = e.correlateAndRender(ctx)
		}
		if err != nil {
			return err
		}
	}
	return e.message.err
}

func (e *episodeRun) woken(ctx workflow.Context) bool {
	return e.hasNewSignal(ctx) || e.linksDue() || e.message.err != nil || e.message.shouldContinueAsNew(ctx)
}

func (e *episodeRun) linksDue() bool { return e.message.newlyPosted && e.Severe }

// correlateAndRender words the message even if the answer is the same, since
// the settings, or the message that this one links to, may have changed.
func (e *episodeRun) correlateAndRender(ctx workflow.Context) error {
	_, err := e.correlate(ctx, func(input activities.CorrelateInput) (activities.Summary, error) {
		if e.correlatedAt.IsZero() {
			// The first post waits for this one.
			return executeLocallyFirst(ctx, correlateSummary(input), act.CorrelateEpisode, input)
		}
		return execute(ctx, correlateSummary(input), act.CorrelateEpisode, input)
	})
	if err != nil {
		return err
	}
	return render(ctx, e.message, "Word the message", act.RenderEpisode, e.id)
}

func (e *episodeRun) showDetails(ctx workflow.Context, closed bool) {
	workflow.SetCurrentDetails(ctx, episodeDetails(e.id, e.EpisodeState, deliveryDetails(e.message.plan), closed))
}
