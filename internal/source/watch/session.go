package watch

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodefall/nodefall/internal/core/drain"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/kube"
)

const (
	tick          = 50 * time.Millisecond
	pulseInterval = 5 * time.Second
	pingTimeout   = 15 * time.Second
	// longestPause is how long the process may stand still, as on a laptop that sleeps, before that is a gap.
	longestPause = 30 * time.Second
	// A resource that is not served is asked for again soon if a Node is Karpenter's, and rarely if none is.
	soon, rarely = 2 * time.Second, time.Minute
)

// session is one unbroken stretch of watching.
type session struct {
	*Watcher
	mirror   *Mirror
	versions map[Resource]string
	// pending is written before the queue, and then let go.
	pending *reconciliation
	queue   *queue

	arrivals chan arrival
	pulses   chan struct{}
	stalls   chan []drain.Stall
	// karpenter is set once a Node of Karpenter's has been seen.
	karpenter atomic.Bool
}

func (w *Watcher) open(ctx context.Context) (*session, error) {
	past, err := w.readStore(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{
		Watcher: w, mirror: NewMirror(w.Cluster), queue: newQueue(),
		arrivals: make(chan arrival, 256), pulses: make(chan struct{}, 1), stalls: make(chan []drain.Stall),
	}
	inv, err := w.list(ctx, s.mirror)
	if err != nil {
		return nil, err
	}
	// Our clock may have been set back since the last session.
	s.mirror.Pulse(projection.Latest(time.Now(), past.heard.Add(time.Millisecond)))
	s.versions, s.pending = inv.versions, reconcile(s.mirror, past, inv)
	for _, observation := range inv.found {
		s.noteKarpenter(observation)
	}
	return s, nil
}

func (s *session) noteKarpenter(observation drain.Observation) {
	if node, ok := observation.(drain.Node); ok && node.Karpenter {
		s.karpenter.Store(true)
	}
}

// run follows the cluster until it cannot, and returns why once all its facts are written.
func (s *session) run(ctx, writing context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	group, following := errgroup.WithContext(ctx)
	for _, resource := range listOrder {
		group.Go(func() error { return s.follow(following, resource) })
	}
	group.Go(func() error { return s.ping(following) })
	group.Go(func() error { return s.explainStalls(following) })
	nodes, pods := len(s.mirror.nodes), len(s.mirror.pods)
	group.Go(func() error { defer s.queue.close(); return s.mirrorChanges(following) })

	err := s.seed(writing, s.pending)
	if s.pending = nil; err == nil {
		s.Log.Info("watching", "cluster", s.Cluster, "nodes", nodes, "pods", pods, "karpenter", s.versions[NodeClaims] != "")
		s.watching.Store(true)
		unready := context.AfterFunc(following, func() { s.watching.Store(false) })
		err = s.deliver(writing, s.queue)
		unready()
		s.watching.Store(false)
	}
	stop(err)
	if broken := group.Wait(); err == nil {
		err = broken
	}
	return err
}

// follow passes on a resource's changes. Only the loss of an essential one ends the session.
func (s *session) follow(ctx context.Context, resource Resource) error {
	pass := func(c kube.Change) {
		change, err := Trim(resource, c.Type, c.Object)
		if s.skipIf(resource, err); err == nil && change != (Change{}) {
			version, _ := strconv.ParseUint(c.Version, 10, 64) // Without numbers, changes keep their order of arrival.
			s.send(ctx, arrival{Change: change, at: time.Now(), version: version})
		}
	}
	version, listed := s.versions[resource]
	for {
		if listed {
			err := s.Client.Watch(ctx, resource.selection(), version, pass)
			if resource.essential() {
				return err
			}
			s.Log.Debug("listing again", "error", err)
		}
		for waited := time.Duration(0); waited == 0 || waited < rarely && !listed && !s.karpenter.Load(); waited += soon {
			if err := sleep(ctx, soon); err != nil {
				return err
			}
		}
		var err error
		version, err = s.Client.Select(ctx, resource.selection(), func(item []byte) error {
			pass(kube.Change{Type: watch.Added, Object: item})
			return nil
		})
		listed = err == nil
	}
}

func (s *session) send(ctx context.Context, a arrival) {
	select {
	case s.arrivals <- a:
	case <-ctx.Done():
	}
}

// ping allows a pulse each time that the API server answers: a dead connection is as quiet as a calm cluster.
func (s *session) ping(ctx context.Context) error {
	for {
		if err := sleep(ctx, min(pulseInterval, s.PulseGap/3)); err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, min(pingTimeout, s.PulseGap/2))
		err := s.Client.Ping(limited, Nodes.selection())
		cancel()
		if err != nil {
			return fmt.Errorf("reach the API server: %w", err)
		}
		select {
		case s.pulses <- struct{}{}:
		default:
		}
	}
}

// mirrorChanges owns the mirror: it turns arrivals into queued facts.
func (s *session) mirrorChanges(ctx context.Context) error {
	var order sequencer
	release := func(arrivedBy time.Time) {
		for _, a := range order.release(arrivedBy) {
			s.noteKarpenter(a.observation)
			s.mirror.Apply(a.at, a.Change)
		}
	}
	// The wall clock counts time asleep, and the monotonic one does not.
	awake := time.Now().Round(0)
	defer func() {
		release(awake.Add(longestPause))
		_ = s.queue.push(s.mirror.Take(projection.Forever)) // The session is over whether or not that fills it.
	}()
	ticker, stallTicker := time.NewTicker(tick), time.NewTicker(stallInterval)
	defer ticker.Stop()
	defer stallTicker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case a := <-s.arrivals:
			order.add(a)
		case now := <-stallTicker.C:
			select {
			case s.stalls <- s.mirror.tracker.Stalls(now):
			default:
			}
		case <-ticker.C:
			now := time.Now().Round(0)
			if now.Sub(awake) > longestPause {
				return errors.New("the process stood still")
			}
			awake, now = now, now.Add(-reorderWindow)
			release(now)
			select {
			case <-s.pulses:
				s.mirror.Pulse(now)
			default:
			}
			if err := s.queue.push(s.mirror.Take(now)); err != nil {
				return err
			}
		}
	}
}
