package activities

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	// signalsWakeLimit is how long the dips wait for Temporal to take a signal that they can do without.
	signalsWakeLimit = 2 * time.Second
	// A wake that was not taken is sent again after each pause, until the patience runs out.
	signalsWakePause    = time.Minute
	signalsWakePatience = time.Hour
	// readingsAtOnce keeps a Prometheus that hangs from taking all of a worker's activity slots.
	readingsAtOnce = 16
)

// SignalsInput names the dips to look at: those of a cluster since an event time.
type SignalsInput struct {
	Cluster fact.Cluster `json:"cluster"`
	Since   time.Time    `json:"since,omitzero"`
}

// ReadSignals queries Prometheus for the dips that are due, and wakes the workflows that show them.
// Whatever Prometheus does is a signal's state, and no error.
func (a *Activities) ReadSignals(ctx context.Context, input SignalsInput) (measure.Result, error) {
	if a.Meter == nil {
		return measure.Result{}, nil // The setting was removed while the workflow ran.
	}
	defer a.readings.Add(-1)
	// A repeat is never put off, since only it knows that wakes may be owed.
	if a.readings.Add(1) > readingsAtOnce && !isRepeat(ctx) {
		return measure.Result{Waiting: 1, Since: input.Since}, nil // The workflow asks again after its pause.
	}
	defer heartbeat(ctx)()
	guard, err := a.guard(ctx, measure.WorkflowID(input.Cluster))
	if err != nil {
		return measure.Result{}, err
	}
	pass := measure.Pass{Meter: a.Meter, Store: a.Store, Guard: guard, Cluster: input.Cluster, IsRepeat: isRepeat(ctx), Wake: a.wakeAll}
	return pass.Run(ctx, input.Since)
}

// wakeSignals never fails its caller. It stores a wake that is lost, since a dip that is over has no
// further change to make up for it, and returns when to try that again.
func (a *Activities) wakeSignals(ctx context.Context, guard store.Guard, cluster fact.Cluster, since time.Time) time.Time {
	if a.Meter == nil {
		return time.Time{}
	}
	workflow, now := measure.WorkflowID(cluster), a.Now().UTC()
	owed, err := a.Store.OwedWake(ctx, workflow)
	retryAt := time.Time{}
	if err != nil {
		a.Log.Warn("cannot read whether a cluster's signals are still to be asked for", "cluster", cluster, "error", err)
		retryAt = now.Add(signalsWakePause)
	}
	if since.IsZero() && (owed.Since.IsZero() || now.Before(owed.RetryAt)) {
		return projection.Sooner(retryAt, owed.RetryAt)
	}

	var change func(*store.OwedWake)
	isTaken := a.askForSignals(ctx, cluster, projection.Sooner(since, owed.Since))
	switch {
	case isTaken && owed.Since.IsZero():
		return retryAt
	case isTaken, since.IsZero() && now.After(owed.GiveUpAt):
		change = func(o *store.OwedWake) { *o = store.OwedWake{} }
	default:
		retryAt = now.Add(signalsWakePause)
		change = func(o *store.OwedWake) {
			o.Since, o.RetryAt = projection.Sooner(o.Since, since), retryAt
			if !since.IsZero() {
				o.GiveUpAt = now.Add(signalsWakePatience)
			}
		}
	}
	if err := a.Store.UpdateOwedWake(ctx, guard, workflow, change); err != nil {
		a.Log.Warn("cannot note whether a cluster's signals are still to be asked for", "cluster", cluster, "error", err)
	}
	return retryAt
}

// askForSignals reports whether Temporal took the wake.
func (a *Activities) askForSignals(ctx context.Context, cluster fact.Cluster, since time.Time) bool {
	ctx, cancel := context.WithTimeout(ctx, signalsWakeLimit)
	defer cancel()
	err := a.Wake(ctx, []ingest.Wake{{Workflow: measure.WorkflowID(cluster), News: follow.News{Since: since}}})
	if err != nil {
		a.Log.Warn("cannot ask for a cluster's signals to be read", "cluster", cluster, "error", err)
	}
	return err == nil
}

// attachSignals leaves a message without its signals rather than hold it up.
func (a *Activities) attachSignals(ctx context.Context, dips []dip.Dip) {
	if a.Meter == nil {
		return
	}
	if err := a.Store.AttachSignals(ctx, dips); err != nil {
		a.Log.Warn("cannot read the stored signals", "error", err)
	}
}

// dipsWithSignals returns the episode's dips that reached zero without being outages.
func (a *Activities) dipsWithSignals(ctx context.Context, e episode.Episode) []dip.Dip {
	if a.Meter == nil || !slices.ContainsFunc(e.Workloads, func(r workload.Row) bool { return r.Emptied() && !r.Severe() }) {
		return nil
	}
	dips, err := a.Store.DipsSince(ctx, e.ClusterID(), e.Start.Add(-a.Rules.Reach()))
	if err != nil {
		a.Log.Warn("cannot read an episode's dips for their signals", "episode", e.ID, "error", err)
		return nil
	}
	dips = slices.DeleteFunc(dips, func(d dip.Dip) bool { return d.Outage != "" || !slices.Contains(d.Episodes, e.ID) })
	a.attachSignals(ctx, dips)
	return dips
}
