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
	// A cordon at most cordonLead before the first eviction is the drain's start.
	cordonLead = 5 * time.Minute
	// A Node that went down at most downLead before its removal was lost when it went down.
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
	// reported is the last description given. resumed is set if that was before a gap.
	reported   *fact.Loss
	reportedAt time.Time
	resumed    bool
}

func resumeLoss(reported fact.Loss, now time.Time) *loss {
	l := &loss{id: reported.ID, trigger: shutDown, start: reported.At, triggered: reported.At, noticed: now, progressed: reported.At, reported: &reported, resumed: true}
	if d := reported.Drain; d != nil {
		l.trigger, l.drains, l.down, l.holds = interrupted, true, d.Down, slices.Clone(d.HeldBy)
		if !d.Karpenter || reported.Cause == fact.Manual {
			l.trigger = evicted
		}
	}
	return l
}

// reversible reports whether lifting the cordon calls the drain off.
func (l *loss) reversible() bool { return l.trigger == evicted && l.drains }

// beginLoss opens a loss, unless one is in progress. The stamp is the object's own time for the trigger, if it has one.
func (t *Tracker) beginLoss(n *node, trigger trigger, at, stamp time.Time) (began bool) {
	if l := n.loss; l != nil && !l.drains && !n.Down && !n.Gone && !n.deleting() && at.Sub(l.start) > rebootLength {
		t.endLoss(n) // The Node outlived that shutdown.
	}
	if n.loss != nil || n.Machine.Serverless {
		return false
	}
	l := &loss{trigger: trigger, triggered: t.timeOfChange(at, stamp), noticed: at, cordoned: n.Cordoned, sign: n.Sign}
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
	// The ID holds no time, so two watchers that overlap in a rollout agree on it.
	l.id = fact.NewID("drain", t.cluster.String(), cmp.Or(n.UID, n.Name+l.start.String()), strconv.Itoa(n.losses))
	n.loss, n.evictions = l, nil
	n.losses++
	return true
}

// endLoss ends a loss that its Node outlived.
func (t *Tracker) endLoss(n *node) {
	t.report(n)
	n.loss = nil
}

// report describes the Node's loss again, if there is anything new to say.
func (t *Tracker) report(n *node) {
	l, described := n.loss, t.describe(n)
	if reflect.DeepEqual(l.reported, described) {
		return
	}
	l.reported = described
	l.reportedAt = projection.Latest(n.changedAt, l.reportedAt.Add(time.Microsecond))
	facts := []fact.Fact{{Source: t.source, Cluster: t.cluster, Name: n.Name, Event: fact.Event{
		ID: fact.NewID(l.id, l.reportedAt.String()), Kind: fact.NodeLost, At: l.reportedAt, UID: n.UID, Loss: described,
	}}}
	if fact.ValidateAndCopy(facts) == nil { // No real Node has a name that fails.
		t.facts = append(t.facts, facts...)
	}
}

func (t *Tracker) describe(n *node) *fact.Loss {
	l := n.loss
	described := fact.Loss{ID: l.id, At: l.start, Zone: n.Machine.Zone, Pool: n.Machine.Pool}
	var course fact.Drain
	v, stated := n.statedCause()
	if l.resumed && (!stated || l.reported.Cause != fact.UnknownCause) {
		// The signs that were seen before the gap may be gone by now.
		described = *l.reported
		if l.drains {
			course = *described.Drain
		}
	} else {
		if !stated {
			v = t.inferCause(n)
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

func (n *node) course(v finding) fact.Drain {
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
