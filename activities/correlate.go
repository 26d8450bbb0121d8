package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// CorrelateInput says what may have changed in an episode.
type CorrelateInput struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes,omitempty"`
	// All reads the Pods of every loss again.
	All bool `json:"all,omitempty"`
}

// Summary is what a workflow knows of its episode.
type Summary struct {
	End    time.Time `json:"end"`
	Losses int       `json:"losses"`
	Pods   int       `json:"pods"`
	// Impact is that of the least certain loss.
	Impact string `json:"impact"`
	Severe bool   `json:"severe"`
	// Outstanding is set while a loss is unsettled or a service is not back.
	Outstanding bool `json:"outstanding"`
	Revision    int  `json:"revision"`
	// Undelivered is set while there is something to tell Slack.
	Undelivered bool `json:"undelivered"`
}

// Correlate loads an episode, brings it up to date, and saves it with the message that we want.
func (a *Activities) Correlate(ctx context.Context, input CorrelateInput) (Summary, error) {
	defer heartbeat(ctx)()
	id, err := projection.ParseEpisodeID(input.ID)
	if err != nil {
		return Summary{}, temporal.NewNonRetryableApplicationError(err.Error(), "InvalidEpisodeID", nil)
	}
	previous, stored, err := a.Store.Episode(ctx, input.ID)
	if err != nil {
		return Summary{}, err
	}
	if !stored {
		previous = episode.New(id, a.Settings.Bucket.Get())
	}
	correlator := episode.Correlator{View: a.Store, Rules: a.Settings.Rules()}
	next, err := correlator.Correlate(ctx, previous, episode.Request{Nodes: input.Nodes, All: input.All, Now: a.Store.Now().UTC()})
	if err != nil || len(next.Losses) == 0 {
		return Summary{}, err
	}
	entries, err := a.Store.Outbox(ctx, next.ID, next.PreviousID())
	if err != nil {
		return Summary{}, err
	}
	before, continues := entries[next.PreviousID()]
	if continues {
		next.Continues = before.ID
	}
	if err := a.Store.SaveEpisode(ctx, previous, next); err != nil {
		return Summary{}, err
	}
	draft := message.Renderer{Settings: a.Settings}.Draft(next, before.Permalink())
	entry, err := a.Store.UpdateOutbox(ctx, next.ID, func(e *outbox.Entry) {
		e.Cluster, e.Since = id.Cluster, next.Losses[0].At
		e.Revise(draft, a.hold(next))
	})
	if err != nil {
		return Summary{}, err
	}
	user, system := next.PodCounts()
	summary := Summary{
		End: next.End, Losses: len(next.Losses), Pods: user + system, Impact: string(next.Impact()), Severe: next.Severe(),
		Outstanding: next.Outstanding(), Revision: entry.Desired, Undelivered: entry.Unfinished(),
	}
	if entry.Desired != entries[next.ID].Desired {
		a.Log.Info("episode revised", "episode", next.ID, "revision", entry.Desired, "losses", summary.Losses, "pods", summary.Pods, "impact", summary.Impact)
	}
	return summary, nil
}

// hold says why an episode is kept out of Slack, if it is.
func (a *Activities) hold(e episode.Episode) outbox.State {
	switch {
	case a.Settings.Shadow:
		return outbox.Shadow
	case e.Severe():
		return ""
	case e.Voluntary() && !a.Settings.PostRoutineDrains:
		return outbox.Withheld
	case !e.Voluntary() && !a.Settings.PostHarmless && e.Impact() != episode.Unknown: // Unknown is not harmless.
		return outbox.Withheld
	}
	return ""
}
