package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/ingest/unfinished"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/workflows"
)

// startPatience allows for a workflow whose record has just been stored, and whose signal is on its way.
const startPatience = 3 * time.Second

// status is what Temporal says of a workflow.
type status int

const (
	unknown status = iota
	running
	completed
	cutShort // terminated, cancelled, failed or timed out
)

func (w *Worker) statusOf(ctx context.Context, id string) (status, error) {
	description, err := w.temporal.DescribeWorkflow(ctx, id, "")
	if _, isUnknown := errors.AsType[*serviceerror.NotFound](err); isUnknown {
		return unknown, nil
	}
	if err != nil {
		return unknown, fmt.Errorf("describe %s: %w", id, err)
	}
	switch description.Status {
	case enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW, enums.WORKFLOW_EXECUTION_STATUS_PAUSED:
		return running, nil
	case enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		return completed, nil
	default:
		return cutShort, nil
	}
}

// lost returns, once each, those of our workflows that neither run nor have completed.
func (w *Worker) lost(ctx context.Context, all []unfinished.Workflow) (lost []unfinished.Workflow, _ error) {
	asked := map[string]bool{}
	for _, workflow := range all {
		if asked[workflow.ID] || !w.isWanted(workflow) {
			continue
		}
		asked[workflow.ID] = true
		status, err := w.statusOf(ctx, workflow.ID)
		if err != nil {
			return lost, err
		}
		if status == unknown || status == cutShort {
			lost = append(lost, workflow)
		}
	}
	return lost, nil
}

func (w *Worker) isWanted(workflow unfinished.Workflow) bool {
	if workflow.Kind == unfinished.Silence && w.activities.Now().Sub(workflow.Since) > workflows.SilenceLimit {
		return false
	}
	if workflow.Kind == unfinished.PostReport && strings.HasPrefix(workflow.ID, outbox.ReportPrefix+w.activities.Installation+"/") {
		return true // It may cover no cluster.
	}
	return w.isOurs(workflow.Cluster)
}

// restartIfLost asks Temporal twice, with a pause, before it believes that a workflow is lost.
func (w *Worker) restartIfLost(ctx context.Context, all []unfinished.Workflow) error {
	missing, err := w.lost(ctx, all)
	if len(missing) == 0 {
		return err
	}
	select {
	case <-time.After(startPatience):
	case <-ctx.Done():
		return ctx.Err()
	}
	lost, laterErr := w.lost(ctx, missing)
	w.report(lost)
	return errors.Join(err, laterErr, w.restart(ctx, lost))
}

func (w *Worker) report(lost []unfinished.Workflow) {
	for _, workflow := range lost {
		w.log.Warn("starting a lost workflow again", "workflow", workflow.ID)
		w.activities.Metrics.RebuiltWorkflows.WithLabelValues(string(workflow.Kind)).Inc()
	}
}

func (w *Worker) restart(ctx context.Context, all []unfinished.Workflow) (failures error) {
	for _, workflow := range all {
		var err error
		switch workflow.Kind {
		case unfinished.Silence:
			err = w.startSilence(ctx, activities.Silence{Cluster: workflow.Cluster, Since: workflow.Since})
		case unfinished.PostReport:
			err = w.startPostingReport(ctx, workflow.ID)
		default:
			err = w.signaller.Restart(ctx, workflow)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
