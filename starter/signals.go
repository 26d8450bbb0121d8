package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/ingest/unfinished"
	"github.com/nodefall/nodefall/internal/text/markdown"
	"github.com/nodefall/nodefall/workflows"
)

const signalTimeout = 10 * time.Second

// The Keyword search attributes that workflows carry, in a namespace that has them.
const (
	AttributeShortID = "NodefallID"
	AttributeCluster = "NodefallCluster"
)

// SearchAttributes lists them.
var SearchAttributes = []string{AttributeShortID, AttributeCluster}

// send gives one workflow its wakes, in the form that its kind takes.
func (s *Signaller) send(ctx context.Context, workflow string, wakes []ingest.Wake) error {
	if cluster, ok := incident.ClusterOf(workflow); ok {
		return s.signalIncident(ctx, workflow, cluster, workflows.SignalChanged)
	}
	var nodes []string
	var news []follow.News
	for _, wake := range wakes {
		if wake.Node != "" {
			nodes = append(nodes, wake.Node)
		}
		news = append(news, wake.News)
	}
	if cluster, ok := follow.ClusterOf(workflow); ok {
		return inChunks(follow.Merge(news), func(news []follow.News) error { return s.signalDips(ctx, cluster, news) })
	}
	if cluster, ok := measure.ClusterOf(workflow); ok {
		return s.signalSignals(ctx, cluster, news)
	}
	slices.Sort(nodes)
	return inChunks(nodes, func(nodes []string) error { return s.signalEpisode(ctx, workflow, workflows.SignalNodes, nodes) })
}

// inChunks sends even an empty list, which wakes a workflow without telling it anything.
func inChunks[T any](list []T, send func([]T) error) error {
	for {
		n := min(len(list), wakesPerSignal)
		if err := send(list[:n]); err != nil || n == len(list) {
			return err
		}
		list = list[n:]
	}
}

// Recorrelate has an episode or an incident worked out again, and starts its workflow if that has closed.
func (s *Signaller) Recorrelate(ctx context.Context, id string) error {
	if cluster, ok := incident.ClusterOf(id); ok {
		return s.signalIncident(ctx, id, cluster, workflows.SignalRecorrelate)
	}
	return s.signalEpisode(ctx, id, workflows.SignalRecorrelate, nil)
}

// Restart starts a workflow that was lost, or has one that runs make up for signals that were.
func (s *Signaller) Restart(ctx context.Context, w unfinished.Workflow) error {
	switch w.Kind {
	case unfinished.Episode:
		return s.signalEpisode(ctx, w.ID, workflows.SignalRecorrelate, nil)
	case unfinished.Dips:
		return s.signalDips(ctx, w.Cluster, []follow.News{{All: true, Repeat: true, Since: w.Since}})
	case unfinished.Incident:
		return s.signalIncident(ctx, w.ID, w.Cluster, workflows.SignalChanged)
	default:
		return fmt.Errorf("only a worker starts a %s workflow", w.Kind)
	}
}

// Refresh is Restart for a workflow that has run all along, and so has woken everyone for what it saved.
func (s *Signaller) Refresh(ctx context.Context, w unfinished.Workflow) error {
	if w.Kind == unfinished.Dips {
		return s.signalDips(ctx, w.Cluster, []follow.News{{All: true, Since: w.Since}})
	}
	return s.Restart(ctx, w)
}

func (s *Signaller) signalEpisode(ctx context.Context, episode, signal string, nodes []string) error {
	id, err := projection.ParseEpisodeID(episode)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("Episode %s: Nodes lost in %s, %s", projection.ShortID(episode), markdown.Code(id.Cluster.Name), markdown.Code(id.Group))
	// Unlike the current details, the static ones show without a worker.
	options := client.StartWorkflowOptions{ID: episode, StaticSummary: summary, StaticDetails: workflows.RecorrelateHint(episode)}
	if s.isOld(id) {
		done, err := s.takeTurn(ctx)
		if err != nil {
			return err
		}
		defer done()
		options.Priority = lowPriority
	}
	return s.signalWithStart(ctx, id.Cluster, options, func(ctx context.Context, options client.StartWorkflowOptions) (client.WorkflowRun, error) {
		return s.temporal.SignalWithStartWorkflow(ctx, episode, signal, nodes, options, workflows.Episode, s.episodeInput)
	})
}

func (s *Signaller) signalIncident(ctx context.Context, id string, cluster fact.Cluster, signal string) error {
	summary := fmt.Sprintf("Incident %s: outages in %s", projection.ShortID(id), markdown.Code(cluster.Name))
	options := client.StartWorkflowOptions{ID: id, StaticSummary: summary, StaticDetails: workflows.RecorrelateHint(id)}
	return s.signalWithStart(ctx, cluster, options, func(ctx context.Context, options client.StartWorkflowOptions) (client.WorkflowRun, error) {
		return s.temporal.SignalWithStartWorkflow(ctx, id, signal, nil, options, workflows.Incident, s.incidentInput)
	})
}

func (s *Signaller) signalDips(ctx context.Context, cluster fact.Cluster, news []follow.News) error {
	options := client.StartWorkflowOptions{ID: follow.WorkflowID(cluster), StaticSummary: "Following the dips of " + markdown.Code(cluster.Name)}
	return s.signalWithStart(ctx, cluster, options, func(ctx context.Context, options client.StartWorkflowOptions) (client.WorkflowRun, error) {
		return s.temporal.SignalWithStartWorkflow(ctx, options.ID, workflows.SignalNews, news, options, workflows.Dips, activities.FollowInput{Cluster: cluster})
	})
}

func (s *Signaller) signalSignals(ctx context.Context, cluster fact.Cluster, news []follow.News) error {
	input := activities.SignalsInput{Cluster: cluster}
	for _, n := range news {
		input.Since = projection.Sooner(input.Since, n.Since)
	}
	options := client.StartWorkflowOptions{ID: measure.WorkflowID(cluster), StaticSummary: "Reading Prometheus for the dips of " + markdown.Code(cluster.Name)}
	options.Priority = lowPriority
	return s.signalWithStart(ctx, cluster, options, func(ctx context.Context, options client.StartWorkflowOptions) (client.WorkflowRun, error) {
		return s.temporal.SignalWithStartWorkflow(ctx, options.ID, workflows.SignalDips, input.Since, options, workflows.Signals, input)
	})
}

type signalCall func(context.Context, client.StartWorkflowOptions) (client.WorkflowRun, error)

// signalWithStart completes the options, and makes the call.
func (s *Signaller) signalWithStart(ctx context.Context, cluster fact.Cluster, options client.StartWorkflowOptions, call signalCall) error {
	ctx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	options.TaskQueue = s.taskQueue
	completed, withAttributes := options, !s.withoutAttributes.Load()
	if withAttributes {
		completed.TypedSearchAttributes = temporal.NewSearchAttributes(
			temporal.NewSearchAttributeKeyKeyword(AttributeShortID).ValueSet(projection.ShortID(options.ID)),
			temporal.NewSearchAttributeKeyKeyword(AttributeCluster).ValueSet(cluster.Name),
		)
	}
	_, err := call(ctx, completed)
	if invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok && withAttributes && strings.Contains(strings.ToLower(invalid.Message), "search attribute") {
		if !s.withoutAttributes.Swap(true) {
			s.log.Info("the Temporal namespace lacks the optional search attributes", "names", AttributeShortID+", "+AttributeCluster)
		}
		return s.signalWithStart(ctx, cluster, options, call)
	}
	if err != nil {
		return fmt.Errorf("signal %s: %w", options.ID, err)
	}
	return nil
}
