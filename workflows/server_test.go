package workflows_test

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/workflows"
)

// server gives the test environment the one thing that it lacks, signal-with-start.
// Its own workflow runs all the others as its children, in one virtual time.
type server struct {
	client.Client
	env *testsuite.TestWorkflowEnvironment

	mu       sync.Mutex
	requests []request
	// running holds the open workflows by ID, and closedAt when each last closed.
	running  map[string]workflow.ChildWorkflowFuture
	closedAt map[string]time.Time
	err      error
}

type request struct {
	id, signal               string
	payload, workflow, input any
}

func newServer(env *testsuite.TestWorkflowEnvironment) *server {
	return &server{env: env, running: map[string]workflow.ChildWorkflowFuture{}, closedAt: map[string]time.Time{}}
}

func (s *server) SignalWithStartWorkflow(_ context.Context, id, signal string, payload any, _ client.StartWorkflowOptions, workflow any, input ...any) (client.WorkflowRun, error) {
	s.mu.Lock()
	s.requests = append(s.requests, request{id, signal, payload, workflow, input[0]})
	n := len(s.requests) - 1
	s.mu.Unlock()
	s.env.SignalWorkflow("request", n)
	return nil, nil
}

func (s *server) run(ctx workflow.Context, length time.Duration) error {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var n int
			workflow.GetSignalChannel(ctx, "request").Receive(ctx, &n)
			s.mu.Lock()
			r := s.requests[n]
			s.mu.Unlock()
			if child := s.running[r.id]; child == nil || child.SignalChildWorkflow(ctx, r.signal, r.payload).Get(ctx, nil) != nil {
				s.start(ctx, r)
			}
		}
	})
	return errors.Join(workflow.Sleep(ctx, length), s.err)
}

// start puts the signal in the input, since a child's first task would run before a signal reached it.
func (s *server) start(ctx workflow.Context, r request) {
	switch input := r.input.(type) {
	case workflows.EpisodeInput:
		input.Carried = &workflows.EpisodeState{Nodes: r.payload.([]string), All: r.signal == workflows.SignalRecorrelate, LastSignal: workflow.Now(ctx)}
		r.input = input
	case activities.FollowInput:
		input.News = r.payload.([]follow.News)
		r.input = input
	case workflows.IncidentInput:
		input.Recorrelate = r.signal == workflows.SignalRecorrelate
		r.input = input
	}
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: r.id}), r.workflow, r.input)
	s.running[r.id] = child
	s.err = errors.Join(s.err, child.GetChildWorkflowExecution().Get(ctx, nil))
	workflow.Go(ctx, func(ctx workflow.Context) {
		err := child.Get(ctx, nil)
		s.err = errors.Join(s.err, err)
		if s.running[r.id] == child {
			delete(s.running, r.id)
			s.closedAt[r.id] = workflow.Now(ctx)
		}
	})
}
