package message

import (
	"cmp"
	"slices"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// condition is how a service is doing now.
type condition int

const (
	out      condition = iota
	maybeOut           // its counts are too unsure, or too old, to notify anybody
	back
	rescheduled // its Pods are placed, and the feed cannot tell whether they are ready
	removed
)

// affected is one service, with all its outages in an incident.
type affected struct {
	outages   []*dip.Dip
	latest    *dip.Dip
	condition condition
}

func (a affected) name() string { return a.latest.QualifiedName() }

func (a affected) complete() bool {
	return !slices.ContainsFunc(a.outages, func(d *dip.Dip) bool { return !d.Complete })
}

// affectedList holds each service once: those surely out, those that may be, then the rest, each worst first.
type affectedList []affected

func affectedServices(news IncidentNews) affectedList {
	byName := map[string][]*dip.Dip{}
	for i := range news.Outages {
		d := &news.Outages[i]
		byName[d.ServiceKey()] = append(byName[d.ServiceKey()], d)
	}
	services := make(affectedList, 0, len(byName))
	for _, outages := range byName {
		slices.SortFunc(outages, latestFirst)
		latest := outages[0]
		services = append(services, affected{outages: outages, latest: latest, condition: conditionOf(latest, news)})
	}
	slices.SortFunc(services, func(a, b affected) int {
		// All that are over rank alike.
		return cmp.Or(cmp.Compare(min(a.condition, back), min(b.condition, back)), dip.CompareWorst(*a.latest, *b.latest))
	})
	return services
}

func latestFirst(a, b *dip.Dip) int {
	return cmp.Or(b.Span().To.Compare(a.Span().To), dip.CompareWorst(*a, *b))
}

func conditionOf(d *dip.Dip, news IncidentNews) condition {
	switch {
	case isUnsure(d), d.Open() && !news.FeedBehindAt.IsZero():
		return maybeOut
	case d.Open():
		return out
	case d.End == dip.Removed:
		return removed
	case d.BoundOnly:
		return rescheduled
	}
	return back
}

// isUnsure reports whether an outage lasts, and its counts notify nobody.
func isUnsure(d *dip.Dip) bool { return d.Open() && !d.SureAt(projection.Forever) }

func (l affectedList) where(matches func(affected) bool) affectedList {
	return slices.DeleteFunc(slices.Clone(l), func(a affected) bool { return !matches(a) })
}

func (l affectedList) count(c condition) int {
	return len(l.where(func(a affected) bool { return a.condition == c }))
}

func (l affectedList) complete() bool {
	return !slices.ContainsFunc(l, func(a affected) bool { return !a.complete() })
}

// outages lists those of the worst service first.
func (l affectedList) outages() (outages []*dip.Dip) {
	for _, service := range l {
		outages = append(outages, service.outages...)
	}
	return outages
}
