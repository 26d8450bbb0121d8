package churn

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/dev/simulate"
)

const never = 1000 * time.Hour

// Service is a Deployment, its controller and the true account of it.
type Service struct {
	*simulate.Workload
	// Seconds has the service's state at the end of each second from the origin.
	Seconds []State

	story    *Story
	replicas int
	// startUp is how long a Pod takes to become ready, and broken how many of the first ones never do.
	startUp  time.Duration
	broken   int
	pods     []*pod
	scaledAt time.Duration
	// hit is set when this second's loss took a ready Pod.
	hit bool
}

// State is the truth about a service at one moment.
type State struct {
	Ready, Wanted int
	// Fewest is the count of ready Pods before those that became ready in this second.
	Fewest int
	// Hit is set when a loss has just taken a ready Pod.
	Hit bool
}

type pod struct {
	*simulate.Pod
	node    *simulate.Node
	readyAt time.Duration
	ready   bool
	// collectedAt is when Pod GC deletes a Pod whose VM has died.
	collectedAt time.Duration
}

func newService(story *Story, namespace string) *Service {
	s := &Service{Workload: story.Workload(fact.Deployment, namespace, "api"), story: story, scaledAt: setUp}
	s.replicas = 1 + story.pick("replicas", 6)
	s.broken = story.pick("is short", 2) * story.pick("broken", s.replicas+1)
	s.startUp = []time.Duration{5, 25, 90, 150, 400}[story.pick("start-up", 5)] * time.Second
	return s
}

// at gives each step of a second an instant of its own.
func (s *Service) at(step int) time.Duration {
	return s.story.now + time.Duration(step)*100*time.Millisecond
}

func (s *Service) isOn(node *simulate.Node) bool {
	return slices.ContainsFunc(s.pods, func(p *pod) bool { return p.node == node })
}

func (s *Service) remove(p *pod) {
	s.pods = slices.DeleteFunc(s.pods, func(other *pod) bool { return other == p })
}

func (s *Service) lose(node *simulate.Node, graceful bool) {
	for _, p := range slices.Clone(s.pods) {
		if p.node != node {
			continue
		}
		s.hit = s.hit || p.ready
		p.ready, p.readyAt, p.collectedAt = false, never, s.story.now+podGC
		if graceful {
			p.ShutDown(s.at(0))
			s.remove(p)
		}
	}
}

// scale leaves a service alone while it has dead Pods, which its controller still takes for ready.
func (s *Service) scale(replicas int) {
	hasDeadPods := slices.ContainsFunc(s.pods, func(p *pod) bool { return p.collectedAt != never })
	if s.story.now-s.scaledAt >= scalingPause && !hasDeadPods {
		s.replicas, s.scaledAt = replicas, s.story.now
	}
}

func (s *Service) tick() {
	for _, p := range slices.Clone(s.pods) {
		if p.collectedAt <= s.story.now {
			p.Delete(s.at(1), 0)
			s.remove(p)
		}
	}
	s.scaleDown()
	s.evictOne()
	for len(s.pods) < s.replicas {
		s.create()
	}
	fewest := s.readyPods()
	for _, p := range s.pods {
		if !p.ready && p.readyAt <= s.story.now {
			p.ready = true
			p.Ready(s.at(6))
		}
	}
	if s.story.now >= 0 {
		s.Seconds = append(s.Seconds, State{Ready: s.readyPods(), Wanted: s.replicas, Fewest: fewest, Hit: s.hit})
	}
	s.hit = false
}

func (s *Service) readyPods() int {
	return len(slices.DeleteFunc(slices.Clone(s.pods), func(p *pod) bool { return !p.ready }))
}

// scaleDown removes unready Pods first, as the ReplicaSet controller does.
func (s *Service) scaleDown() {
	for len(s.pods) > s.replicas {
		p := s.pods[max(slices.IndexFunc(s.pods, func(p *pod) bool { return !p.ready }), 0)]
		p.ScaleDown(s.at(2))
		s.remove(p)
	}
}

// evictOne paces a drain as a PodDisruptionBudget would: the next Pod goes once none is starting.
func (s *Service) evictOne() {
	isStarting := slices.ContainsFunc(s.pods, func(p *pod) bool { return !p.ready && p.readyAt != never })
	i := slices.IndexFunc(s.pods, func(p *pod) bool { return slices.Contains(s.story.draining, p.node) })
	if i < 0 || isStarting || s.scaledAt == s.story.now {
		return
	}
	p := s.pods[i]
	s.hit = s.hit || p.ready
	p.Evict(s.at(3)).Delete(s.at(8), 0)
	s.remove(p)
}

func (s *Service) create() {
	node := s.story.nodes[s.story.pick("node", len(s.story.nodes))]
	p := &pod{Pod: s.Create(s.at(4)).Bind(node, s.at(5)), node: node, readyAt: s.story.now + s.startUp, collectedAt: never}
	if s.broken > 0 {
		s.broken--
		p.readyAt = never
		p.Waiting(s.at(7), "CrashLoopBackOff")
	}
	s.pods = append(s.pods, p)
}
