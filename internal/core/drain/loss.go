package drain

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// cordonLead is how long before its first eviction a cordon is still the drain's start.
	cordonLead = 5 * time.Minute
	// downLead is how long before its removal a Node's going down is still the loss.
	downLead = time.Hour
)

// trigger is what showed that a Node was being lost.
type trigger int

const (
	deleted     trigger = iota // the Node or its NodeClaim, held by a finalizer
	interrupted                // the cloud gave notice
	evicted                    // a Pod, from a cordoned Node
	shutDown
	vanished // the Node object went without warning
	missed   // it went during a gap
)

// loss is the course of one loss.
type loss struct {
	id      string
	trigger trigger
	// start is the loss's instant. It may precede the trigger, which may have been noticed late.
	start, triggered, noticed time.Time
	progressed, abandoned     time.Time

	// These are the circumstances at the trigger.
	drains, cordoned, down bool
	downFor                time.Duration
	by                     Actor

	sign  Sign
	holds []fact.Hold
	// told is the last description given. resumed is set if that was before a gap.
	told    *fact.Loss
	toldAt  time.Time
	resumed bool
}

func resume(told fact.Loss, now time.Time) *loss {
	l := &loss{id: told.ID, trigger: shutDown, start: told.At, triggered: told.At, noticed: now, progressed: told.At, told: &told, resumed: true}
	if d := told.Drain; d != nil {
		l.trigger, l.drains, l.down, l.holds = interrupted, true, d.Down, slices.Clone(d.HeldBy)
		if !d.Karpenter || told.Cause == fact.Manual {
			l.trigger = evicted
		}
	}
	return l
}

// reversible reports whether lifting the cordon calls the drain off.
func (l *loss) reversible() bool { return l.trigger == evicted && l.drains }

// begin opens a loss, unless one is in progress. The stamp is the object's own time for the trigger, if it has one.
func (t *Tracker) begin(n *node, trigger trigger, at, stamp time.Time) (began bool) {
	if l := n.loss; l != nil && !l.drains && !n.Down && !n.Gone && !n.deleting() && at.Sub(l.start) > reboot {
		t.close(n) // The Node outlived that shutdown.
	}
	if n.loss != nil || n.Machine.Serverless {
		return false
	}
	l := &loss{trigger: trigger, triggered: t.date(at, stamp), noticed: at, cordoned: n.Cordoned, sign: n.Sign}
	l.start, l.progressed = l.triggered, l.triggered
	for _, evictedAt := range n.evictions {
		if !stamp.IsZero() && !evictedAt.Before(stamp) {
			l.start = projection.Earliest(l.start, evictedAt)
		}
	}
	if n.Cordoned && l.start.Sub(n.cordonedAt) <= cordonLead {
		l.start = projection.Earliest(l.start, n.cordonedAt)
	}
	l.drains = trigger <= evicted || n.Cordoned || n.decision != nil
	l.down = trigger == shutDown && !l.drains
	if n.Down && !n.DownSince.IsZero() && !n.Cordoned {
		l.downFor = l.triggered.Sub(n.DownSince)
	}
	if lead := l.start.Sub(n.downAt); n.decision == nil && lead >= 0 && lead <= downLead {
		l.start, l.down, l.downFor = n.downAt, true, l.triggered.Sub(cmp.Or(n.DownSince, n.downAt))
	}
	// Watchers that overlap in a rollout agree on this ID, as they would not on a time.
	l.id = fact.NewID("drain", t.cluster.String(), cmp.Or(n.UID, n.Name+l.start.String()), strconv.Itoa(n.losses))
	n.loss, n.losses, n.evictions = l, n.losses+1, nil
	return true
}

// close ends a loss that its Node outlived.
func (t *Tracker) close(n *node) {
	t.tell(n)
	n.loss = nil
}

// tell describes the Node's loss again, if there is anything new to say.
func (t *Tracker) tell(n *node) {
	l, described := n.loss, t.describe(n)
	if reflect.DeepEqual(l.told, described) {
		return
	}
	l.told, l.toldAt = described, projection.Latest(n.touchedAt, l.toldAt.Add(time.Microsecond))
	facts := []fact.Fact{{Source: t.source, Cluster: t.cluster, Name: n.Name, Event: fact.Event{
		ID: fact.NewID(l.id, l.toldAt.String()), Kind: fact.NodeLost, At: l.toldAt, UID: n.UID, Loss: described,
	}}}
	if fact.Seal(facts) == nil { // No real Node has a name that fails.
		t.facts = append(t.facts, facts...)
	}
}

func (t *Tracker) describe(n *node) *fact.Loss {
	l := n.loss
	described := fact.Loss{ID: l.id, At: l.start, Zone: n.Machine.Zone, Pool: n.Machine.Pool}
	var course fact.Drain
	v, stated := n.stated()
	if l.resumed && (!stated || l.told.Cause != fact.UnknownCause) {
		// The signs that were seen before the gap may be gone by now.
		if described = *l.told; l.drains {
			course = *described.Drain
		}
	} else {
		if !stated {
			v = t.deduce(n)
		}
		described.Cause, described.Evidence, described.Voluntary, described.Inferred = v.cause, v.evidence, v.voluntary, v.inferred
		course = n.course(v)
	}
	if l.drains {
		course.Abandoned, course.HeldBy = l.abandoned, nil
		if len(l.holds) > 0 && !n.Gone && l.abandoned.IsZero() {
			course.HeldBy = slices.Clone(l.holds)
		}
		described.Drain = &course
	}
	return &described
}

func (n *node) course(v verdict) fact.Drain {
	l := n.loss
	course := fact.Drain{Karpenter: n.Karpenter || n.claim != nil || l.by == ByKarpenter, Down: l.down}
	switch d := n.decision; {
	case d != nil && v.voluntary && v.cause != fact.Manual:
		course.Budget = d.budget()
		if d.at.Before(l.start) {
			course.Decided = d.at
		}
	case l.cordoned && n.cordonedAt.Before(l.start):
		course.Decided = n.cordonedAt
	}
	return course
}
