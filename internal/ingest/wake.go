package ingest

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// waker finds the episodes whose answer a fact can change.
type waker struct {
	*batch
	lost map[string]placement.Node
}

func (b *batch) waker() waker {
	w := waker{batch: b, lost: map[string]placement.Node{}}
	for key, node := range b.nodes {
		if len(node.Episodes) > 0 {
			w.lost[key] = placement.ReduceNode(node, b.LookBack)
		}
	}
	return w
}

func (w waker) wake(it *item) {
	if len(w.lost) == 0 {
		return
	}
	name := it.Name
	if it.Kind.AboutPod() {
		name = it.life.Node
	}
	for _, loss := range w.lost[projection.NodeKey(it.Cluster, name)].Losses {
		if wake := (Wake{Workflow: loss.Episode, Node: name}); w.mayChange(it, loss) && !slices.Contains(it.Wakes, wake) {
			it.Wakes = append(it.Wakes, wake)
			it.hitAt = projection.Sooner(it.hitAt, loss.At)
		}
	}
}

func (w waker) mayChange(it *item, loss placement.Loss) bool {
	switch {
	case it.Loss != nil:
		return w.bearsOn(it.Loss, loss)
	case it.Kind == fact.NodeDeleted && it.At.Equal(loss.Generation.Ended):
		return true // However old the loss is, its message must stop saying that the Node is there.
	case loss.At.Before(w.feeds[it.Cluster].staleBefore):
		return false
	case it.repeat.From.After(loss.Reach().To), it.repeat.IsIdle():
		return false
	case it.Kind.AboutNode():
		return !it.At.After(loss.Generation.Ended)
	case loss.Gradual() && loss.Ended().IsZero():
		return it.life.Placed.Before(loss.Generation.Ended)
	}
	over := loss.Shutdown.To
	if loss.Gradual() {
		over = loss.Ended()
	}
	// A Pod that outlived the loss may flap for weeks without telling us more about it.
	afterwards := it.Kind == fact.PodStatus && it.At.After(over.Add(w.RecoveryWatch))
	return !it.life.Placed.After(over) && !afterwards
}

// bearsOn reports whether one report of a loss can change the answer for a loss of the same Node.
func (w waker) bearsOn(report *fact.Loss, loss placement.Loss) bool {
	// A neighbouring loss may take over a shutdown, or a notice.
	near := func(a, b time.Time) bool { return a.Sub(b).Abs() <= max(2*w.LookBack, projection.NoticeLag) }
	if report.ID == loss.ID || report.ID == loss.ObservedID {
		return true
	}
	return near(report.At, loss.At) || near(report.At, loss.Overtaken) || report.Drain != nil && near(report.Drain.Stopped, loss.At)
}
