package activities

import (
	"context"

	"github.com/nodefall/nodefall/internal/notify/delivery"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// RenderEpisode decides what to say of the stored episode, words it, and saves
// the draft. It reads no Pod or Node, and does not call Slack.
func (a *Activities) RenderEpisode(ctx context.Context, id string) (delivery.Result, error) {
	defer heartbeat(ctx)()
	revision, err := a.Store.EpisodeRevision(ctx, id)
	if err != nil {
		return delivery.Result{}, err
	}
	e, stored, err := a.Store.Episode(ctx, id)
	if err != nil || !stored {
		return delivery.Result{Outcome: delivery.NotDue}, err
	}
	var previous outbox.Entry
	if e.Continues != "" {
		entries, err := a.Store.Outbox(ctx, e.Continues)
		if err != nil {
			return delivery.Result{}, err
		}
		previous = entries[e.Continues]
	}

	post, postReason := a.Policy.ShouldPost(e)
	decision := a.Policy.Decide(e)
	draft := a.Renderer.Draft(e, decision, previous.Permalink())

	var desiredBefore int
	entry, err := a.Store.UpdateEpisodeOutbox(ctx, id, revision, func(entry *outbox.Entry) {
		desiredBefore = entry.Desired
		entry.Cluster, entry.Since = e.ClusterID(), e.Losses[0].At
		entry.Revise(draft, a.suppression(post))
	})
	if err != nil {
		return delivery.Result{}, err
	}
	if entry.Desired != desiredBefore {
		summary := summarize(e)
		a.Log.Info("episode revised", "episode", id, "revision", entry.Desired, "losses", summary.Losses, "pods", summary.Pods,
			"impact", summary.Impact, "post", post, "postReason", postReason, "alarmReason", decision.Reason)
	}
	return a.Sender.Result(delivery.Done, &entry), nil
}

// RenderSilence saves the notice that we want Slack to show.
func (a *Activities) RenderSilence(ctx context.Context, silence Silence) (delivery.Result, error) {
	defer heartbeat(ctx)()
	over := !silence.Resumed.IsZero()
	a.Log.Warn("feed silence", "cluster", silence.Cluster, "since", silence.Since, "over", over)
	draft := a.Renderer.Silence(silence.Cluster, silence.Since, silence.Resumed)
	entry, err := a.Store.UpdateOutbox(ctx, silence.ID(), func(e *outbox.Entry) {
		// Only its end revises a notice, so a frozen attempt cannot bring the silence back.
		if e.Desired == 0 || over {
			e.Cluster, e.Since = silence.Cluster, silence.Since
			e.Revise(draft, a.suppression(true))
		}
	})
	return a.Sender.Result(delivery.Done, &entry), err
}

// suppression says why a message is kept out of Slack, if it is.
func (a *Activities) suppression(post bool) outbox.State {
	switch {
	case a.Sender.Shadow:
		return outbox.Shadow
	case !post:
		return outbox.Withheld
	}
	return ""
}
