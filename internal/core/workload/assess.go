package workload

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Evidence is what is known of one service around one episode.
type Evidence struct {
	Episode string
	// Pods are the service's, across the cluster. Twins belong to other Deployments with its app label.
	Pods, Twins []*placement.Pod
	Nodes       map[string]placement.Node
	// BoundOnly is set when the feed has no readiness.
	BoundOnly bool
	// Newest is how far the feed has got.
	Newest time.Time
}

// RecoveryLimits say how long a recovery may take.
type RecoveryLimits struct {
	// Overdue is how long a service may stay short before that is severe.
	Overdue time.Duration
	// Watch is how long after the last hit a recovery is still looked for.
	Watch time.Duration
}

// Assess counts a service through the episode's hits. It returns nil if none hit it.
func Assess(evidence Evidence, limits RecoveryLimits) *Service {
	replicas := evidence.replicas(evidence.Pods)
	hits := hitsIn(evidence.Episode, replicas)
	if len(hits.times) == 0 {
		return nil
	}
	counted := replica.readyStretches
	if evidence.BoundOnly {
		counted = replica.boundStretches
	}
	first, watchEnd := hits.times[0], hits.times[len(hits.times)-1].Add(limits.Watch)
	up := count(replicas, counted).until(watchEnd)

	s := &Service{Before: up.justBefore(first), Draining: hits.draining, BoundOnly: evidence.BoundOnly}
	s.ReplacementsHit = hits.lastPlaced.After(first)
	shortfall := findShortfall(up, hits.times, s.Before)
	s.Fewest = shortfall.fewest
	longest := shortfall.longest
	switch {
	case shortfall.ended.Equal(projection.Forever):
		s.State, s.CountNow = Waiting, up.at(watchEnd)
		if count(replicas, replica.boundStretches).at(watchEnd) >= max(s.Before, 1) {
			s.State = Rescheduled
		}
		longest = max(longest, projection.Earliest(evidence.Newest, watchEnd).Sub(shortfall.began))
	case s.Draining > 0:
		s.State, s.CountNow = Waiting, up.at(watchEnd)
	case evidence.BoundOnly:
		s.State = Rescheduled
	default:
		s.State, s.RecoverySeconds = Ready, new(int(math.Ceil(longest.Seconds())))
	}
	// Without readiness a restart in place is invisible, and would always look overdue.
	s.Overdue = longest > limits.Overdue && s.Before > 0 && !evidence.BoundOnly

	together, node := hits.mostOnOneNode()
	if together >= 2 && (together == hits.pods || together >= s.Before) {
		s.SharedNode = node
	}
	standard := slices.DeleteFunc(evidence.replicas(evidence.Twins), func(r replica) bool { return r.nodeLabels() == nil || r.nodeLabels().Spot })
	standardUp := count(standard, counted).until(projection.Earliest(shortfall.ended, watchEnd))
	if hits.spot && standardUp.justBefore(first) > 0 {
		_, fewest := standardUp.whenReaches(first, math.MaxInt)
		s.Standard = &Standard{Before: standardUp.justBefore(first), Fewest: min(fewest, standardUp.justBefore(first))}
	}
	if s.Before > 0 && s.Fewest == 0 {
		s.Rules = explain(s, together, hits.spot)
	}
	return s
}

func (e Evidence) replicas(pods []*placement.Pod) []replica {
	replicas := make([]replica, len(pods))
	for i := range pods {
		replicas[i] = newReplica(pods[i], e.Nodes[pods[i].Node])
	}
	return replicas
}

// hits is what one episode did to a service.
type hits struct {
	times    []time.Time // sorted
	pods     int
	draining int
	byLoss   map[string]int
	nodeOf   map[string]string
	// lastPlaced is when the newest of the hit Pods was placed.
	lastPlaced time.Time
	// spot is set when every Node that was lost under the service was a Spot Node.
	spot bool
}

func hitsIn(episode string, replicas []replica) hits {
	h := hits{byLoss: map[string]int{}, nodeOf: map[string]string{}, spot: true}
	for _, r := range replicas {
		hit := false
		for _, loss := range r.hits {
			if loss.Episode != episode {
				continue
			}
			down := loss.DownAt(r.Pod)
			if down.Equal(projection.Forever) {
				down = loss.At
				h.draining++
			}
			hit = true
			h.times = append(h.times, down)
			h.byLoss[loss.ID]++
			h.nodeOf[loss.ID] = r.Node
			machine := loss.Generation.Node
			h.spot = h.spot && (loss.Cause == fact.SpotPreemption || machine != nil && machine.Spot)
		}
		if hit {
			h.pods++
			h.lastPlaced = projection.Latest(h.lastPlaced, r.Placed)
		}
	}
	slices.SortFunc(h.times, time.Time.Compare)
	return h
}

func (h hits) mostOnOneNode() (pods int, node string) {
	for _, id := range slices.Sorted(maps.Keys(h.byLoss)) {
		if h.byLoss[id] > pods {
			pods, node = h.byLoss[id], h.nodeOf[id]
		}
	}
	return pods, node
}

// shortfall sums up the stretches from a hit until the service was whole again.
type shortfall struct {
	fewest  int
	longest time.Duration // of those that ended
	// began and ended bound the last stretch.
	began, ended time.Time
}

func findShortfall(up timeline, hits []time.Time, before int) shortfall {
	d := shortfall{fewest: before}
	for i, hit := range hits {
		if i > 0 && hit.Before(d.ended) {
			continue
		}
		// A service with nothing ready is back only once something is.
		ended, fewest := up.whenReaches(hit, max(before, 1))
		if size := up.justBefore(hit); ended.Equal(projection.Forever) && size > 0 && size < before {
			// It was scaled down between two hits, and is not coming back to its old size.
			ended, fewest = up.whenReaches(hit, size)
		}
		d.began, d.ended, d.fewest = hit, ended, min(d.fewest, fewest)
		if !ended.Equal(projection.Forever) {
			d.longest = max(d.longest, ended.Sub(hit))
		}
	}
	return d
}

// explain names the weaknesses that let a service be left with nothing.
func explain(s *Service, together int, spot bool) []advice.Name {
	var rules []advice.Name
	if s.Standard != nil {
		return nil
	}
	if s.Before == 1 {
		rules = append(rules, advice.SingleReplica)
	} else if together >= s.Before {
		rules = append(rules, advice.SharedNode)
	}
	if spot {
		rules = append(rules, advice.AllOnSpot)
	}
	return rules
}
