package dip

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// Evidence is what is known of one family.
type Evidence struct {
	Family Family
	// Pods are those that had not ended by Since, and Nodes are theirs.
	Pods  []*placement.Pod
	Nodes map[string]placement.Node
	Feed  *projection.Feed
	// Unreadable are the Pods that have lost events to a damaged record.
	Unreadable []*placement.Pod
	// Since is a time at which no dip was open. Earlier hits are left out.
	Since time.Time
	// Stored are the dips since then, as they were last worked out.
	Stored []Dip
	// Now is the wall time. It is zero in replay.
	Now time.Time
}

// search is one run of Find.
type search struct {
	Evidence
	rules    Rules
	clock    clock
	services *services
	dips     []Dip
	// coveredUntil is, for each workload, the end of its latest dip.
	coveredUntil     map[Workload]time.Time
	onUnreadableNode bool
}

// Find returns the family's dips, and the unlisted records of its other hits, in order.
func Find(evidence Evidence, rules Rules) []Dip {
	replicas := make([]*replica, len(evidence.Pods))
	storedHits, onUnreadableNode := hitsByNode(evidence.Stored), false
	for i, pod := range evidence.Pods {
		node := evidence.nodeOf(pod, storedHits, rules.LookBack)
		onUnreadableNode = onUnreadableNode || node.Unreadable
		replicas[i] = newReplica(pod, node, evidence.Feed)
	}
	inferUnseen(replicas, evidence.Feed.Rollback.Start(), EventTime(evidence.Feed, evidence.Now))
	foldGaps(replicas, evidence.Feed.DeclaredGaps)
	var hits []hit
	for _, r := range replicas {
		r.taken = r.hits()
		hits = append(hits, r.taken...)
	}
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.at.Before(evidence.Since) })
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID), cmp.Compare(a.loss.ID, b.loss.ID))
	})
	var lastHit time.Time
	if len(hits) > 0 {
		lastHit = hits[len(hits)-1].at
	}
	s := &search{
		Evidence: evidence, rules: rules, services: newServices(replicas), coveredUntil: map[Workload]time.Time{},
		clock: newClock(evidence.Feed, evidence.Now, lastHit, rules.PulseGap), onUnreadableNode: onUnreadableNode,
	}

	hits = s.keepWhatIsForgotten(hits)
	for _, h := range hits {
		if until, dipped := s.coveredUntil[h.workload()]; h.wasServing && (!dipped || h.at.After(until)) {
			s.add(s.open(s.services.of(h.replica, h.at), h))
		}
	}
	s.listOtherHits(hits)
	slices.SortFunc(s.dips, Compare)
	return s.dips
}

func (s *search) add(d Dip) {
	s.dips = append(s.dips, d)
	for _, w := range d.Workloads {
		s.coveredUntil[w] = d.Span().To
	}
}

// open follows the dip that a hit opens.
func (s *search) open(service *service, first hit) Dip {
	d := s.newDip(service, first.Namespace, first.at, "")
	hits := s.follow(&d, service, 0)
	// A shutdown can lead its notice, and nobody could be told before that.
	for i := range d.Grades {
		d.Grades[i].At = projection.Latest(d.Grades[i].At, first.loss.At)
	}
	if service.standardReady != nil {
		before := service.standardReady.justBefore(d.From)
		d.Standard = &Standard{Before: before, Fewest: min(before, service.standardReady.lowest(d.From, d.Span().To))}
	}
	advise(&d, hits)
	if d.To.Equal(d.From) && (first.wasLeaving || !first.givenUpAt().After(d.From)) {
		// Its owner removed the Pod before the loss did, and did not want it back.
		d.Tracking.Unlisted = true
		d.Before, d.Wanted = d.Fewest, d.WantedNow
	}
	return d
}

// newDip takes a word that tells the record from others of the service at the same time.
func (s *search) newDip(service *service, namespace string, from time.Time, distinction string) Dip {
	cluster := s.Feed.Cluster
	return Dip{
		Project: cluster.Project, Location: cluster.Location, Cluster: cluster.Name,
		Namespace: namespace, Service: service.name, Workloads: service.workloads,
		From: from, Before: service.ready.justBefore(from), BoundOnly: s.Feed.LacksReadiness(),
		Tracking: Tracking{
			ID:     fact.NewID(cluster.String(), string(s.Family), namesOf(service.workloads), strconv.FormatInt(from.UnixMicro(), 10), distinction),
			Family: s.Family,
		},
	}
}

// follow works out the dip's course, and returns its hits. missing is as for followWanted.
func (s *search) follow(d *Dip, service *service, missing int) []hit {
	start := d.From
	ledger := followWanted(service, start, d.Before, missing, s.clock, s.rules.SettleMargin)
	wanted := ledger.wanted(false)
	d.Wanted = cmp.Or(d.Wanted, wanted.justBefore(start))
	target := min(d.Before, d.Wanted)

	counts, end := countUntil(service.ready, wanted, start, func(c Count) bool { return c.Ready >= min(target, c.Wanted) })
	last := counts[len(counts)-1]
	d.ReadyNow, d.WantedNow, d.Counts = last.Ready, last.Wanted, thin(counts)
	d.Fewest, d.SecondsAtZero = fewestOf(counts), secondsAtZero(counts, end, s.clock)
	d.Tracking.Until = end
	d.BoundOnly = d.BoundOnly || slices.ContainsFunc(service.changesIn(projection.Interval{From: start, To: end}), change.isPresumedReady)
	if end.Equal(projection.Forever) {
		d.Tracking.AsOf = s.clock.now
	} else {
		d.To = end
		switch {
		case last.Wanted == 0:
			d.End = Removed
		case !d.BoundOnly:
			d.End = Recovered
		}
		d.Tracking.EndKnown = ledger.lastSettled(end)
		d.Tracking.Until = d.Tracking.EndKnown
	}

	changes := service.changesIn(d.Span())
	var hits []hit
	for _, c := range changes {
		if c.kind == wasHit {
			hits = append(hits, *c.hit)
		}
	}
	s.describeHits(d, hits)
	heldUpAt := explainDelay(d, changes, ledger, s.clock)
	noteDoubts(d, service, changes, heldUpAt, s.clock)
	s.noteUnreadable(d)
	if d.BoundOnly {
		noteKeptPods(d, changes, ledger, s.clock)
	}
	awaitTrials(d, changes, s.clock)
	for _, p := range ledger.falling {
		if !p.fall.at.After(end) {
			d.awaitDeadline(ledger.nextDeadline(p))
			d.Tracking.Until = projection.Forever
		}
	}

	// A fall that is not yet certain ends no dip, and makes no outage either: it may be a scale-down.
	if len(ledger.falling) > 0 {
		counts, _ = countUntil(service.ready.until(end), ledger.wanted(true).until(end), start, func(Count) bool { return false })
	}
	s.grade(d, &grader{clock: s.clock, counts: counts, end: end, deadline: projection.Forever}, changes, target)
	return hits
}

func (s *search) grade(d *Dip, g *grader, changes []change, target int) {
	rule := s.rules.RuleOf(d)
	if rule.Ignore {
		return
	}
	g.checkCounts(rule)
	// Without readiness a restart in place is invisible, and would always look slow.
	if !d.BoundOnly {
		g.checkReplacements(changes, target, s.rules.OverdueAfter)
	}
	d.Grades, d.Tracking.Relapses = g.grades(), g.relapses(changes)
	d.Overdue = slices.ContainsFunc(g.broken, func(b breach) bool { return b.Outage == Slow })
	d.Outage = d.OutageAt(projection.Forever)
	d.awaitDeadline(g.deadline)
}

// awaitDeadline notes a time at which the dip must be worked out again, unless that is Forever.
func (d *Dip) awaitDeadline(at time.Time) {
	if at.Equal(projection.Forever) {
		return
	}
	d.Tracking.Until = projection.Forever
	d.Tracking.Deadline = projection.Sooner(d.Tracking.Deadline, at)
}

// oncePassed is t if the feed has passed it. Until then it is Forever, and the dip has t as a deadline.
func (d *Dip) oncePassed(t time.Time, c clock) time.Time {
	if c.hasPassed(t) {
		return t
	}
	d.awaitDeadline(t)
	return projection.Forever
}
