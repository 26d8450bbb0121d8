// Package churn plays random losses, drains and scalings on a made-up cluster, second by second.
// It keeps its own account of each service, against which tests check what nodefall says.
package churn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/source/gkelog"
)

const (
	// Length is how long a story lasts. Nothing new happens in its second half.
	Length = 30 * time.Minute
	setUp  = -10 * time.Minute
	nodes  = 4
	// podGC is how long the Pods of a VM that died without notice stay in the API server.
	podGC = 40 * time.Second
	// scalingPause keeps scalings further apart than the settle margin, within which a log cannot tell them from a restart.
	scalingPause = 70 * time.Second
)

// Pick returns a number from 0 to n-1. What it is for is given by name.
type Pick func(name string, n int) int

// Story is what happened to a cluster.
type Story struct {
	*simulate.Cluster
	Services []*Service
	// Facts are in event order. The cluster can be trusted from the first.
	Facts []fact.Fact

	pick  Pick
	now   time.Duration
	nodes []*simulate.Node
	// draining holds the Nodes whose Pods are being evicted, one for each service at a time.
	draining []*simulate.Node
	made     int
}

// Play makes up a story.
func Play(origin time.Time, pick Pick) (*Story, error) {
	s := &Story{Cluster: simulate.New("prod", origin), pick: pick, now: setUp}
	for range nodes {
		s.addNode()
	}
	for n := range 1 + pick("services", 3) {
		s.Services = append(s.Services, newService(s, fmt.Sprint("team-", n)))
	}
	happenings := map[time.Duration]func(){}
	for range 1 + pick("happenings", 8) {
		at := time.Duration(1+pick("second", int(Length.Seconds())/2)) * time.Second
		happenings[at] = []func(){s.preempt, s.kill, s.drain, s.scale}[pick("kind", 4)]
	}
	for ; s.now <= Length; s.now += time.Second {
		if happen := happenings[s.now]; happen != nil {
			happen()
		}
		for _, service := range s.Services {
			service.tick()
		}
		s.removeDrainedNodes()
		if s.now%(30*time.Second) == 0 {
			s.Pulses(s.now, s.now)
		}
	}
	return s, s.parse()
}

func (s *Story) parse() error {
	for _, entry := range s.Take() {
		parsed, err := gkelog.Parse(entry)
		if err != nil {
			return err
		}
		s.Facts = append(s.Facts, parsed.Facts...)
	}
	slices.SortStableFunc(s.Facts, func(a, b fact.Fact) int { return a.At.Compare(b.At) })
	return nil
}

func (s *Story) addNode() {
	s.made++
	s.nodes = append(s.nodes, s.Node(fmt.Sprint("gke-prod-spot-", s.made), string(rune('a'+s.made%3)), s.now))
}

// takeNode removes a Node from those that get new Pods, and adds another.
func (s *Story) takeNode() *simulate.Node {
	i := s.pick("node", len(s.nodes))
	node := s.nodes[i]
	s.nodes = slices.Delete(s.nodes, i, i+1)
	s.addNode()
	return node
}

func (s *Story) preempt() { s.loseVM(true) }
func (s *Story) kill()    { s.loseVM(false) }

func (s *Story) loseVM(graceful bool) {
	node := s.takeNode()
	node.Preempt(s.now)
	for _, service := range s.Services {
		service.lose(node, graceful)
	}
}

func (s *Story) drain() {
	node := s.takeNode()
	s.draining = append(s.draining, node)
	at, id := s.Origin.Add(s.now), fact.NewID("drain", node.UID)
	loss := &fact.Loss{ID: id, At: at, Cause: fact.Consolidation, Voluntary: true, Zone: node.Zone, Pool: "spot", Drain: &fact.Drain{}}
	s.Facts = append(s.Facts, fact.Fact{
		Source: fact.FromLog, Cluster: s.ID, Name: node.Name, Event: fact.Event{ID: id, Kind: fact.NodeLost, At: at, UID: node.UID, Loss: loss},
	})
}

func (s *Story) removeDrainedNodes() {
	s.draining = slices.DeleteFunc(s.draining, func(node *simulate.Node) bool {
		empty := !slices.ContainsFunc(s.Services, func(service *Service) bool { return service.isOn(node) })
		if empty {
			node.Delete(s.now + 900*time.Millisecond)
		}
		return empty
	})
}

func (s *Story) scale() { s.Services[s.pick("service", len(s.Services))].scale(s.pick("replicas", 8)) }

// Dips works out the story's dips from all of its facts at once, as replay does.
func (s *Story) Dips(ctx context.Context, rules dip.Rules) (dips []dip.Dip, err error) {
	memory := projection.NewMemory(10*time.Minute, rules.PulseGap)
	for _, f := range s.Facts {
		f.Cluster = s.ID
		memory.Add(f)
	}
	memory.Trust(s.ID, s.Facts[0].At)
	feed, err := memory.Feed(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	all := dip.Changes{}
	for _, service := range s.Services {
		all.Add(dip.FamilyOf(service.Namespace, fact.Owner{Kind: fact.Deployment, Name: service.Name, App: service.App}), s.Origin)
	}
	finder := dip.Finder{Reader: placement.NewReader(memory, s.ID, rules.LookBack), Records: dip.List{}, Rules: rules, Feed: &feed}
	err = finder.Revise(ctx, all, func(revisions []dip.Revision) error {
		for _, revision := range revisions {
			dips = append(dips, dip.Listed(revision.After)...)
		}
		return nil
	})
	slices.SortFunc(dips, dip.Compare)
	return dips, err
}
