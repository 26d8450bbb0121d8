package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
)

// CorrelateInput says what may have changed in an episode.
type CorrelateInput struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes,omitempty"`
	// All reads the Pods of every loss again.
	All bool `json:"all,omitempty"`
	// FindLosses searches the cluster's Nodes for losses whose signal never got through.
	FindLosses bool `json:"findLosses,omitempty"`
}

// Summary is what a workflow knows of its episode.
type Summary struct {
	End       time.Time `json:"end"`
	FirstLoss time.Time `json:"firstLoss,omitzero"`
	Losses    int       `json:"losses"`
	Pods      int       `json:"pods"`
	// WorstService is namespace/name, and empty if no service is known to be hit.
	WorstService string `json:"worstService,omitempty"`
	// Impact is that of the least certain loss.
	Impact string `json:"impact"`
	Severe bool   `json:"severe"`
	// Outstanding is set while a loss is unsettled or a service is not back.
	Outstanding bool `json:"outstanding"`

	// Revision is the message's, and Undelivered is set while there is something to
	// tell Slack. CorrelateEpisode leaves both empty.
	Revision    int  `json:"revision"`
	Undelivered bool `json:"undelivered"`
}

// CorrelateEpisode loads an episode, brings it up to date with the facts, and saves it.
func (a *Activities) CorrelateEpisode(ctx context.Context, input CorrelateInput) (Summary, error) {
	defer heartbeat(ctx)()
	id, err := projection.ParseEpisodeID(input.ID)
	if err != nil {
		return Summary{}, temporal.NewNonRetryableApplicationError(err.Error(), "InvalidEpisodeID", nil)
	}
	if activity.GetInfo(ctx).Attempt > 1 {
		// The attempt before may only be frozen. It must be shut out even if this one finds nothing to save.
		// An attempt as a local activity needs none of this: its deadline has passed before another begins.
		if err := a.Store.RaiseEpisodeRevision(ctx, input.ID); err != nil {
			return Summary{}, err
		}
	}
	revision, err := a.Store.EpisodeRevision(ctx, input.ID)
	if err != nil {
		return Summary{}, err
	}
	previous, stored, err := a.Store.Episode(ctx, input.ID)
	if err != nil {
		return Summary{}, err
	}
	if !stored {
		previous = episode.New(id, a.Projector.Bucket)
	}

	correlator := episode.Correlator{View: a.Store, Rules: a.Rules}
	request := episode.Request{Nodes: input.Nodes, All: input.All, FindLosses: input.FindLosses, Now: a.Now().UTC()}
	next, err := correlator.Correlate(ctx, previous, request)
	if err != nil || len(next.Losses) == 0 {
		return Summary{}, err
	}
	earlier, err := a.Store.Outbox(ctx, next.PreviousID())
	if err != nil {
		return Summary{}, err
	}
	if len(earlier) > 0 {
		next.Continues = next.PreviousID()
	}
	return summarize(next), a.Store.SaveEpisode(ctx, revision, previous, next)
}

func summarize(e episode.Episode) Summary {
	user, system := e.PodCounts()
	summary := Summary{
		End: e.End, FirstLoss: e.Losses[0].At, Losses: len(e.Losses), Pods: user + system,
		Impact: string(e.Impact()), Severe: e.Severe(), Outstanding: e.Outstanding(),
	}
	// An overdue service is severe, but may rank below a harmless one that lost more of its Pods.
	worst := slices.IndexFunc(e.Workloads, workload.Row.Severe)
	if worst < 0 {
		worst = slices.IndexFunc(e.Workloads, func(r workload.Row) bool { return r.Service != nil })
	}
	if worst >= 0 {
		summary.WorstService = e.Workloads[worst].QualifiedName()
	}
	return summary
}
