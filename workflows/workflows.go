// Package workflows holds nodefall's deterministic orchestration: what waits for
// what, in which order, and how it is retried.
package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
)

// The names of an Episode workflow's signals and query.
const (
	// SignalNodes carries the names of Nodes that have a new loss or a late fact.
	SignalNodes = "nodes"
	// SignalRecorrelate needs no input, and works the whole episode out again.
	SignalRecorrelate = "recorrelate"
	// QueryState returns an EpisodeState.
	QueryState = "state"
)

// act only names activities. The worker registers the real one.
var act *activities.Activities

// withRetries retries an activity for as long as it takes: every one is safe to
// repeat, and giving up would lose an alert.
func withRetries(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 5 * time.Minute,
		HeartbeatTimeout:    8 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 20 * time.Second},
	})
}

// pollInterval backs off in step with how long nothing has happened.
func pollInterval(quietFor, longest time.Duration) time.Duration {
	return min(max(quietFor/4, time.Second), longest)
}
