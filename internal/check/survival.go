package check

import (
	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/check/spot"
)

// Basis says where a Row's counts come from.
type Basis string

// The bases.
const (
	// Constraints gives the worst case that the manifests allow, at autoscaler minimums.
	Constraints Basis = "constraints"
	// Placement counts the ready Pods where they are.
	Placement Basis = "placement"
)

// Row is what one Service, or twins or a workload without a Service, has left after each loss.
type Row struct {
	manifest.Ref
	Basis Basis `json:"basis"`
	Pods  int   `json:"pods"`
	// AfterNode, AfterZone and AfterSpot are nil where the input cannot tell.
	AfterNode *int     `json:"afterNode"`
	AfterZone *int     `json:"afterZone"`
	AfterSpot *int     `json:"afterSpot"`
	Floor     int      `json:"floor,omitempty"`
	Workloads []Member `json:"workloads"`
}

// Member is one of a Row's workloads.
type Member struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Pods is its part of the Row's.
	Pods int         `json:"pods"`
	Spot spot.Status `json:"spot"`
	// Presumed marks a status that rests on a convention, such as a label's name.
	Presumed bool   `json:"presumed,omitempty"`
	Why      string `json:"why"`
	// ScalesToZero marks a workload that is counted at one Pod, although its minimum is none.
	ScalesToZero bool `json:"scalesToZero,omitempty"`
}

// loss is one of the columns of the survival table, worded for a sentence.
type loss string

const (
	nodeLoss loss = "a Node"
	zoneLoss loss = "a zone"
	spotLoss loss = "all Spot"
)

// fatalLosses returns the losses that take all of the Row's Pods.
func (row Row) fatalLosses() []loss {
	var fatal []loss
	note := func(l loss, left *int) {
		if row.Pods > 0 && left != nil && *left == 0 {
			fatal = append(fatal, l)
		}
	}
	note(nodeLoss, row.AfterNode)
	note(zoneLoss, row.AfterZone)
	note(spotLoss, row.AfterSpot)
	return fatal
}

// left is a number of surviving Pods, known to lie between two bounds.
type left struct{ least, most int }

func exactly(pods int) left { return left{pods, pods} }

func (l left) known() *int {
	if l.least != l.most {
		return nil
	}
	return &l.least
}

type survival struct {
	basis                           Basis
	pods                            int
	afterNode, afterZone, afterSpot left
	// worstNode is the Node with the most Pods, when they are placed.
	worstNode string
}

func (g *group) row() Row {
	row := Row{
		Ref: g.Ref, Basis: g.basis, Pods: g.pods, Floor: g.floor,
		AfterNode: g.afterNode.known(), AfterZone: g.afterZone.known(), AfterSpot: g.afterSpot.known(),
	}
	for _, w := range g.members {
		pods := w.minimum
		if g.basis == Placement {
			pods = len(g.podsOf[w])
		}
		row.Workloads = append(row.Workloads, Member{
			Kind: w.Kind, Name: w.Name, Pods: pods, Spot: w.spot.Status, Presumed: w.spot.Presumed, Why: w.spot.Why, ScalesToZero: w.woken,
		})
	}
	return row
}

// survive uses the real placement if there is any.
func (c *checker) survive(members []*workload, podsOf map[*workload][]*manifest.Pod) survival {
	var pods []*manifest.Pod
	for _, w := range members {
		pods = append(pods, podsOf[w]...)
	}
	if len(pods) > 0 {
		return c.placedSurvival(pods)
	}
	s := survival{basis: Constraints, pods: minimumOf(members)}
	s.afterNode, s.afterZone = afterWorst(nodeScope, members), afterWorst(zoneScope, members)
	for _, w := range members {
		own := afterSpot(w)
		s.afterSpot = left{s.afterSpot.least + own.least, s.afterSpot.most + own.most}
	}
	return s
}

func (c *checker) placedSurvival(pods []*manifest.Pod) survival {
	s := survival{basis: Placement, pods: len(pods)}
	perNode, perZone := map[string]int{}, map[string]int{}
	var inWorstZone, zoneless int
	for _, pod := range pods {
		name := pod.Template.NodeName
		if perNode[name]++; perNode[name] > perNode[s.worstNode] {
			s.worstNode = name
		}
		node := c.capacity.Node(name)
		switch {
		case node == nil:
			s.afterSpot.most++
		case !node.Spot:
			s.afterSpot.least++
			s.afterSpot.most++
		}
		if node == nil || node.Zone == "" {
			zoneless++
			continue
		}
		perZone[node.Zone]++
		inWorstZone = max(inWorstZone, perZone[node.Zone])
	}
	s.afterNode = exactly(s.pods - perNode[s.worstNode])
	s.afterZone = left{s.pods - inWorstZone - zoneless, min(s.pods-inWorstZone, s.afterNode.most)}
	return s
}
