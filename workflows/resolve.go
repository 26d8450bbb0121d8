package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/fact"
)

// ResolveInput starts a Resolve workflow.
type ResolveInput struct {
	Loss fact.Fact `json:"loss"`
	// Wait is how long the VM's Node may take to become known.
	Wait time.Duration `json:"wait"`
}

// Resolve waits for a lost VM's cluster to become known, and then hands the loss to its episode.
// Only earlier releases start it: a wait is now a stored record, with no workflow.
func Resolve(ctx workflow.Context, input ResolveInput) error {
	ctx = withRetries(ctx)
	began := workflow.Now(ctx)
	for waited := time.Duration(0); ; {
		// A long wait polls less often, so that the history stays short.
		pause := min(pollInterval(waited, max(input.Wait/30, 20*time.Second)), input.Wait-waited)
		if err := sleep(ctx, pause, "Wait for the VM's Node to become known"); err != nil {
			return err
		}
		waited = workflow.Now(ctx).Sub(began)
		attempt := activities.ResolveInput{Loss: input.Loss, GiveUp: waited >= input.Wait}
		summary := "Look for the VM's cluster"
		if attempt.GiveUp {
			summary += " one last time"
		}
		if done, err := execute(ctx, summary, act.Resolve, attempt); err != nil || done {
			return err
		}
	}
}
