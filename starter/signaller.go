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
	settings *config.Settings
	log      *slog.Logger

	withoutAttributes atomic.Bool

	mu sync.Mutex
	// next holds, for each episode that is being signalled, the signal that is still gathering Nodes.
	next map[string]*gathering
}

type gathering struct {
	nodes map[string]bool
	sent  chan struct{}
	err   error
}

func newGathering() *gathering {
	return &gathering{nodes: map[string]bool{}, sent: make(chan struct{})}
}

// NewSignaller returns a signaller on an open connection.
func NewSignaller(temporal client.Client, settings *config.Settings, log *slog.Logger) *Signaller {
	return &Signaller{temporal: temporal, settings: settings, log: log, next: map[string]*gathering{}}
}

// Wake returns once each episode has been signalled. An episode's first signal
// goes at once; those of a burst share the next one.
func (s *Signaller) Wake(ctx context.Context, wakes []ingest.Wake) error {
	if len(wakes) == 0 {
		return nil
	}
	joined := map[*gathering]bool{}
	s.mu.Lock()
	for _, wake := range wakes {
		if s.next[wake.Episode] == nil {
			s.next[wake.Episode] = newGathering()
			go s.sendWhileBusy(wake.Episode)
		}
		g := s.next[wake.Episode]
		g.nodes[wake.Node], joined[g] = true, true
	}
	s.mu.Unlock()
	for g := range joined {
		select {
		case <-g.sent:
			if g.err != nil {
				return g.err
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
		g := s.next[episode]
		if len(g.nodes) == 0 {
			delete(s.next, episode)
			s.mu.Unlock()
			return
		}
		s.next[episode] = newGathering()
		s.mu.Unlock()

		for nodes := range slices.Chunk(slices.Sorted(maps.Keys(g.nodes)), nodesPerSignal) {
			if g.err == nil {
				g.err = s.signalWithStart(context.Background(), episode, workflows.SignalNodes, nodes)
			}
		}
		close(g.sent)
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
		ID: episode, TaskQueue: s.settings.TaskQueue,
		StaticSummary: fmt.Sprintf("Episode %s: Nodes lost in %.100s, %.100s, from %s", short, id.Cluster.Name, id.Group, id.Start.Format("Jan 2 15:04 MST")),
	}
	withAttributes := !s.withoutAttributes.Load()
	if withAttributes {
		options.TypedSearchAttributes = temporal.NewSearchAttributes(
			temporal.NewSearchAttributeKeyKeyword(AttributeShortID).ValueSet(short),
			temporal.NewSearchAttributeKeyKeyword(AttributeCluster).ValueSet(id.Cluster.Name),
		)
	}
	input := workflows.EpisodeInput{Grace: s.settings.Grace.Get(), Watch: s.settings.RecoveryWatch.Get()}
	_, err = s.temporal.SignalWithStartWorkflow(ctx, episode, signal, nodes, options, workflows.Episode, input)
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
		ID: "resolve/" + loss.Cluster.Project + "/" + loss.Name + "/" + loss.ID, TaskQueue: s.settings.TaskQueue,
		StaticSummary: fmt.Sprintf("Finding the cluster of the lost VM %.100s", loss.Name),
	}, workflows.Resolve, workflows.ResolveInput{Loss: loss, Wait: s.settings.ClusterWait.Get()})
	if err != nil {
		return fmt.Errorf("start resolving %s: %w", loss.Name, err)
	}
	return nil
}
