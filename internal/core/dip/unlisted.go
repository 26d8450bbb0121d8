package dip

import (
	"slices"
	"sort"
	"strconv"

	"github.com/nodefall/nodefall/internal/core/projection"
)

// listOtherHits records the hits that belong to no dip: those on Pods that were not serving,
// and on Pods that a drain has yet to remove. Their episodes still show the service's counts.
func (s *search) listOtherHits(hits []hit) {
	spans := map[Workload][]projection.Interval{}
	slices.SortFunc(s.dips, Compare)
	for _, d := range s.dips {
		for _, w := range d.Workloads {
			spans[w] = append(spans[w], d.Span())
		}
	}
	hits = slices.DeleteFunc(slices.Clone(hits), func(h hit) bool {
		own := spans[h.workload()]
		i := sort.Search(len(own), func(i int) bool { return !own[i].To.Before(h.at) })
		return !h.draining && i < len(own) && !own[i].From.After(h.at)
	})

	type occasion struct {
		workload Workload
		at       int64
		draining bool
	}
	var occasions []occasion
	together := map[occasion][]hit{}
	for _, h := range hits {
		o := occasion{h.workload(), h.at.UnixMicro(), h.draining}
		if together[o] == nil {
			occasions = append(occasions, o)
		}
		together[o] = append(together[o], h)
	}
	for _, o := range occasions {
		s.dips = append(s.dips, s.unlisted(together[o]))
	}
}

func (s *search) unlisted(hits []hit) Dip {
	first := hits[0]
	service := s.services.of(first.replica, first.at)
	d := s.newDip(service, first.Namespace, first.at, first.Owner.Name+strconv.FormatBool(first.draining))
	d.To, d.Tracking.Until, d.Tracking.Unlisted = d.From, d.From, true
	d.Wanted = len(service.wantedBefore(d.From))
	d.Fewest, d.ReadyNow, d.WantedNow = d.Before, d.Before, d.Wanted
	if first.draining {
		d.ReadyNow, d.Tracking.Until = service.ready.at(projection.Forever), projection.Forever
	}
	s.describeHits(&d, hits)
	noteDoubts(&d, service, nil, projection.Forever, s.clock)
	s.noteUnreadable(&d)
	return d
}
