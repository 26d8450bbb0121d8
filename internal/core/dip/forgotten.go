package dip

import (
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// keepWhatIsForgotten keeps the stored dips whose facts the projection no longer has in
// full, and follows the open ones from where it does. It returns the hits that they leave.
func (s *search) keepWhatIsForgotten(hits []hit) []hit {
	expiredBefore := s.Feed.StaleBefore(s.Now, s.rules.PodRetention)
	if !expiredBefore.IsZero() {
		expiredBefore = expiredBefore.Add(s.rules.LookBack)
	}
	for _, stored := range s.Stored {
		switch knownFrom := s.knownFrom(stored, expiredBefore); {
		case knownFrom.IsZero():
			continue
		case stored.Open():
			stored = s.resume(stored, knownFrom)
		default:
			if stored.Tracking.EndKnown.Equal(projection.Forever) {
				stored.Tracking.EndKnown = stored.To
			}
			stored.Tracking.Until, stored.Tracking.Deadline = projection.Latest(stored.To, stored.Tracking.EndKnown), time.Time{}
		}
		s.dips = append(s.dips, stored)
		hits = slices.DeleteFunc(hits, stored.covers)
	}
	return slices.DeleteFunc(hits, func(h hit) bool { return h.at.Before(expiredBefore) })
}

// knownFrom is the time from which the projection has all the facts of a dip, or zero if it has them from the start.
func (s *search) knownFrom(d Dip, expiredBefore time.Time) (known time.Time) {
	if d.From.Before(expiredBefore) {
		known = expiredBefore
	}
	if !d.Tracking.Unlisted && s.hidesHit(d) {
		known = projection.Latest(known, d.afterLastCount())
	}
	justBefore := projection.Interval{From: d.From.Add(-time.Nanosecond), To: d.Span().To}
	for _, pod := range s.services.replicasOf(d.Workloads) {
		if pod.unknownReadiness().Overlaps(justBefore) && !d.Tracking.Unlisted {
			known = projection.Latest(known, pod.Forgotten.To.Add(time.Microsecond))
		}
	}
	for _, h := range d.Hits {
		node := s.Nodes[h.Node]
		known = projection.Latest(known, node.ForgottenUntil(h.At, h.Episode))
	}
	return known
}

func (d *Dip) covers(h hit) bool {
	return slices.Contains(d.Workloads, h.workload()) && !h.draining && !h.at.Before(d.From) && !h.at.After(d.Span().To)
}

// resume joins what was stored of a dip up to a time to its course from then on.
func (s *search) resume(stored Dip, from time.Time) Dip {
	service := newService(stored.Service, stored.Workloads, s.services.replicasOf(stored.Workloads))
	earlier := slices.DeleteFunc(slices.Clone(stored.Counts), func(c Count) bool { return !c.At.Before(from) })
	missing := max(earlier[len(earlier)-1].Wanted-len(service.wantedBefore(from)), 0)
	later := s.newDip(service, stored.Namespace, from, "")
	later.Before, later.Wanted = stored.Before, stored.Wanted
	s.follow(&later, service, missing)

	d := stored
	d.To, d.End, d.ReadyNow, d.WantedNow = later.To, later.End, later.ReadyNow, later.WantedNow
	d.StuckNow, d.Starting, d.Scheduled = later.StuckNow, later.Starting, later.Scheduled
	d.Overdue = stored.Overdue || later.Overdue
	d.Fewest = min(stored.Fewest, later.Fewest)
	d.SecondsAtZero = max(stored.SecondsAtZero, secondsAtZero(earlier, from, s.clock)+later.SecondsAtZero)
	d.Counts = thin(slices.CompactFunc(append(earlier, later.Counts...), func(a, b Count) bool { return a.Ready == b.Ready && a.Wanted == b.Wanted }))
	d.Stuck = slices.DeleteFunc(slices.Clone(fact.Obstacles), func(o fact.Obstacle) bool {
		return !slices.Contains(stored.Stuck, o) && !slices.Contains(later.Stuck, o)
	})
	if later.Outage.Severity() > stored.Outage.Severity() {
		d.Outage, d.Grades = later.Outage, append(slices.Clone(stored.Grades), later.Grades[len(later.Grades)-1])
	}
	if stored.Complete || stored.Doubt == FeedStalled {
		d.Complete, d.Doubt, d.Gaps = later.Complete, later.Doubt, later.Gaps
	}

	d.Tracking = later.Tracking
	d.Tracking.ID, d.Tracking.Shares = stored.Tracking.ID, slices.Clone(stored.Tracking.Shares)
	positions := map[shareKey]int{}
	for i, share := range d.Tracking.Shares {
		positions[shareKey{share.Episode, share.Workload}] = i
	}
	for _, share := range later.Tracking.Shares {
		if known := d.shareOf(shareKey{share.Episode, share.Workload}, positions); share.Pods > known.Pods {
			*known = share
		}
	}
	s.boundHits(&d)
	return d
}
