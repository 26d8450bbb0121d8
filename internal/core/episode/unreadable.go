package episode

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// UnknownNode stands for the Node of a loss whose own record cannot be read. No Node can have this name.
const UnknownNode = "(unreadable)"

// UnreadableLoss stands for a loss that a damaged record hides. It is dated at its episode's start.
func UnreadableLoss(id, node string, start time.Time) Loss {
	return Loss{
		Loss: fact.Loss{ID: id, At: start, Cause: fact.UnknownCause}, Node: node,
		Impact: Unknown, CoverageGap: projection.Unreadable, Pods: []Pod{},
	}
}

// hiddenLossID is the ID of the loss that stands for those in a Node's damaged record.
func hiddenLossID(node string) string { return "unreadable-" + node }

func hasUnknownNode(e Episode) bool {
	return slices.ContainsFunc(e.Losses, func(l Loss) bool { return l.Node == UnknownNode })
}

// addHiddenLosses adds a loss for each of the Nodes that has none, and whose record cannot be read.
// An episode hears only of Nodes that it has lost.
func addHiddenLosses(byID map[string]Loss, names []string, nodes map[string]placement.Node, start time.Time) {
	hidden := map[string]bool{}
	for _, name := range names {
		if nodes[name].Unreadable {
			hidden[name] = true
		}
	}
	for _, loss := range byID {
		delete(hidden, loss.Node)
	}
	for name := range hidden {
		byID[hiddenLossID(name)] = UnreadableLoss(hiddenLossID(name), name, start)
	}
}

// mayHaveHit reports whether one of the Pods whose events could not be read may have been on the loss's Node.
func mayHaveHit(loss placement.Loss, node string, unreadable []*placement.Pod) bool {
	return slices.ContainsFunc(unreadable, func(pod *placement.Pod) bool {
		return pod.Node == node && !pod.UnknownUntil(pod.Life).Before(loss.Shutdown.From)
	})
}
