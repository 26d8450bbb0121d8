package dip

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload/twin"
)

// Family names the Pods whose dips are worked out together: those of one workload,
// or of all the Deployments with one app label, among which there may be twins.
type Family string

const appFamily = "app"

// FamilyOf is empty for a Pod that belongs to no service.
func FamilyOf(namespace string, owner fact.Owner) Family {
	switch {
	case !owner.IsService():
		return ""
	case owner.App != "":
		return Family(namespace + "/" + appFamily + "/" + owner.App)
	}
	return Family(projection.WorkloadValue(namespace, owner))
}

// indexValues says where the family's Pods are found. Only Deployments that are not named after their app are indexed by it.
func (f Family) indexValues() map[projection.PodIndex]string {
	namespace, rest, _ := strings.Cut(string(f), "/")
	app, isApp := strings.CutPrefix(rest, appFamily+"/")
	if !isApp {
		return map[projection.PodIndex]string{projection.ByWorkload: string(f)}
	}
	return map[projection.PodIndex]string{
		projection.ByWorkload: projection.WorkloadValue(namespace, fact.Owner{Kind: fact.Deployment, Name: app}),
		projection.ByApp:      projection.AppValue(namespace, app),
	}
}

// services tells which of a family's workloads make up a service.
type services struct {
	byWorkload map[Workload][]*replica
	workloads  []Workload
	built      map[string]*service
}

func newServices(replicas []*replica) *services {
	s := &services{byWorkload: map[Workload][]*replica{}, built: map[string]*service{}}
	for _, r := range replicas {
		s.byWorkload[r.workload()] = append(s.byWorkload[r.workload()], r)
	}
	s.workloads = slices.SortedFunc(maps.Keys(s.byWorkload), func(a, b Workload) int { return cmp.Compare(a.Name, b.Name) })
	return s
}

// of returns the service that a Pod belonged to at t: its workload alone, or that and its twins.
func (s *services) of(pod *replica, t time.Time) *service {
	if len(s.workloads) == 1 {
		return s.alone(pod.workload())
	}
	var members, onStandard, withoutSpot []Workload
	var someMostlySpot, someSpot bool
	for _, w := range s.workloads {
		pods, sameLabels := s.describe(w, pod.Owner, t)
		if !sameLabels && w != pod.workload() {
			continue
		}
		members = append(members, w)
		someSpot = someSpot || pods[spot] > 0
		someMostlySpot = someMostlySpot || pods[spot] > 0 && pods[spot] >= pods[standard]
		if pods[standard] > pods[spot] {
			onStandard = append(onStandard, w)
		}
		if pods[standard] > 0 && pods[spot] == 0 {
			withoutSpot = append(withoutSpot, w)
		}
	}
	if !someMostlySpot {
		onStandard = withoutSpot // The Spot twin may have fallen back on standard Nodes.
	}
	if !someSpot || len(onStandard) == 0 {
		return s.alone(pod.workload())
	}
	return s.twins(twin.KeyOf(pod.Owner).ServiceName(), members, onStandard)
}

// describe counts where a workload's Pods were just before t, and says whether it had Pods with the owner's labels.
func (s *services) describe(w Workload, owner fact.Owner, t time.Time) (pods map[capacity]int, sameLabels bool) {
	pods = map[capacity]int{}
	for r := range s.alone(w).presentBefore(t) {
		if r.Placed.Before(t) {
			pods[r.capacity()]++
		}
		sameLabels = sameLabels || mayBeTwins(r.Owner, owner)
	}
	return pods, sameLabels
}

// mayBeTwins goes by the app label alone for a Pod in record format 1, which has no template and kept no other label.
func mayBeTwins(a, b fact.Owner) bool {
	return a.Template == "" || b.Template == "" || twin.KeyOf(a) == twin.KeyOf(b)
}

func (s *services) alone(w Workload) *service {
	if s.built[w.Name] == nil {
		s.built[w.Name] = newService(w.Name, []Workload{w}, s.byWorkload[w])
	}
	return s.built[w.Name]
}

func (s *services) twins(label string, members, onStandard []Workload) *service {
	key := namesOf(members) + "/" + namesOf(onStandard)
	if s.built[key] == nil {
		floor := slices.DeleteFunc(s.replicasOf(onStandard), func(r *replica) bool { return r.capacity() != standard })
		s.built[key] = newService(label, members, s.replicasOf(members))
		s.built[key].standardReady = countReady(floor)
	}
	return s.built[key]
}

func (s *services) replicasOf(workloads []Workload) (replicas []*replica) {
	for _, w := range workloads {
		replicas = append(replicas, s.byWorkload[w]...)
	}
	return replicas
}

func namesOf(workloads []Workload) string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.Name
	}
	return strings.Join(names, " ")
}
