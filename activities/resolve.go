package activities

import (
	"context"

	"github.com/nodefall/nodefall/internal/core/fact"
)

// ResolveInput is the loss of a VM whose cluster was not known.
type ResolveInput struct {
	Loss fact.Fact `json:"loss"`
	// GiveUp is set once the cluster wait has run out.
	GiveUp bool `json:"giveUp,omitempty"`
}

// Resolve looks for a lost VM's cluster again, and signals its episode if it has one.
// It reports whether the matter is closed. Only the Resolve workflows of earlier releases call it.
func (a *Activities) Resolve(ctx context.Context, input ResolveInput) (bool, error) {
	defer heartbeat(ctx)()
	result, err := a.Projector.Resolve(ctx, input.Loss, input.GiveUp)
	if err != nil || result.Unresolved {
		return false, err
	}
	if result.Rejected != "" {
		a.Metrics.SkippedVMs.WithLabelValues(string(result.Rejected)).Inc()
		a.Log.Info("lost VM skipped", "vm", input.Loss.Name, "reason", result.Rejected)
	}
	if err := a.Wake(ctx, result.Wakes); err != nil {
		return false, err
	}
	_, err = a.Store.RemoveWaitingVMs(ctx, []string{input.Loss.ID})
	return true, err
}
