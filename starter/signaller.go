package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/text/markdown"
	"github.com/nodefall/nodefall/workflows"
)

const (
	// signalSpacing keeps two starters under Temporal's five signals a second for one workflow.
	signalSpacing  = 400 * time.Millisecond
	signalTimeout  = 10 * time.Second
	nodesPerSignal = 1000
)

// The Keyword search attributes that episodes carry, in a namespace that has them.
const (
	AttributeShortID = "NodefallID"
	AttributeCluster = "NodefallCluster"
)

// Signaller starts and signals workflows.
type Signaller struct {
	temporal client.Client
	log      *slog.Logger

	taskQueue    string
	episodeInput workflows.EpisodeInput
	clusterWait  time.Duration

	withoutAttributes atomic.Bool

	mu sync.Mutex
	// next holds, for each episode that is being signalled, the signal that is still gathering Nodes.
	next map[string]*nextSignal
}

type nextSignal struct {
	nodes map[string]bool
	sent  chan struct{}
	err   error
}

func newSignal() *nextSignal {
	return &nextSignal{nodes: map[string]bool{}, sent: make(chan struct{})}
}

// NewSignaller returns a signaller on an open connection.
func NewSignaller(temporal client.Client, settings *config.Settings, log *slog.Logger) *Signaller {
	return &Signaller{
		temporal:     temporal,
		log:          log,
		taskQueue:    settings.TaskQueue,
		episodeInput: workflows.EpisodeInput{Grace: settings.Grace.Get(), Watch: settings.RecoveryWatch.Get()},
		clusterWait:  settings.ClusterWait.Get(),
		next:         map[string]*nextSignal{},
	}
}

// Wake returns once each episode has been signalled. An episode's first signal
// goes at once; those of a burst share the next one.
func (s *Signaller) Wake(ctx context.Context, wakes []ingest.Wake) error {
	if len(wakes) == 0 {
		return nil
	}
	joined := map[*nextSignal]bool{}
	s.mu.Lock()
	for _, wake := range wakes {
		if s.next[wake.Episode] == nil {
			s.next[wake.Episode] = newSignal()
			go s.sendWhileBusy(wake.Episode)
		}
		signal := s.next[wake.Episode]
		signal.nodes[wake.Node] = true
		joined[signal] = true
	}
	s.mu.Unlock()
	for signal := range joined {
		select {
		case <-signal.sent:
			if signal.err != nil {
				return signal.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Signaller) sendWhileBusy(episode string) {
	for {
		s.mu.Lock()
		signal := s.next[episode]
		if len(signal.nodes) == 0 {
			delete(s.next, episode)
			s.mu.Unlock()
			return
		}
		s.next[episode] = newSignal()
		s.mu.Unlock()

		for nodes := range slices.Chunk(slices.Sorted(maps.Keys(signal.nodes)), nodesPerSignal) {
			if signal.err == nil {
				signal.err = s.signalWithStart(context.Background(), episode, workflows.SignalNodes, nodes)
			}
		}
		close(signal.sent)
		time.Sleep(signalSpacing)
	}
}

// Recorrelate has an episode worked out again, and starts its workflow if that has closed.
func (s *Signaller) Recorrelate(ctx context.Context, episode string) error {
	return s.signalWithStart(ctx, episode, workflows.SignalRecorrelate, nil)
}

func (s *Signaller) signalWithStart(ctx context.Context, episode, signal string, nodes []string) error {
	id, err := projection.ParseEpisodeID(episode)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	short := projection.ShortID(episode)
	options := client.StartWorkflowOptions{
		ID: episode, TaskQueue: s.taskQueue,
		StaticSummary: fmt.Sprintf("Episode %s: Nodes lost in %s, %s", short, markdown.Code(id.Cluster.Name), markdown.Code(id.Group)),
		// Unlike the current details, these show without a worker.
		StaticDetails: workflows.RecorrelateHint(episode),
	}
	withAttributes := !s.withoutAttributes.Load()
	if withAttributes {
		options.TypedSearchAttributes = temporal.NewSearchAttributes(
			temporal.NewSearchAttributeKeyKeyword(AttributeShortID).ValueSet(short),
			temporal.NewSearchAttributeKeyKeyword(AttributeCluster).ValueSet(id.Cluster.Name),
		)
	}
	_, err = s.temporal.SignalWithStartWorkflow(ctx, episode, signal, nodes, options, workflows.Episode, s.episodeInput)
	if invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok && withAttributes && strings.Contains(strings.ToLower(invalid.Message), "search attribute") {
		if !s.withoutAttributes.Swap(true) {
			s.log.Info("the Temporal namespace lacks the optional search attributes", "names", AttributeShortID+", "+AttributeCluster)
		}
		return s.signalWithStart(ctx, episode, signal, nodes)
	}
	if err != nil {
		return fmt.Errorf("signal episode %s: %w", episode, err)
	}
	return nil
}

// awaitCluster hands a VM that matches no cluster to a Resolve workflow. A
// redelivery finds that workflow running.
func (s *Signaller) awaitCluster(ctx context.Context, loss fact.Fact) error {
	ctx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	_, err := s.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: "resolve/" + loss.Cluster.Project + "/" + loss.Name + "/" + loss.ID, TaskQueue: s.taskQueue,
		StaticSummary: "Finding the cluster of the lost VM " + markdown.Code(loss.Name),
	}, workflows.Resolve, workflows.ResolveInput{Loss: loss, Wait: s.clusterWait})
	if err != nil {
		return fmt.Errorf("start resolving %s: %w", loss.Name, err)
	}
	return nil
}
