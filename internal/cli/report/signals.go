package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/reading"
)

// MeasuredDip is a dip that users may have noticed, with its signals.
type MeasuredDip struct {
	Cluster   fact.Cluster `json:"cluster"`
	Namespace string       `json:"namespace"`
	Service   string       `json:"service"`
	From      time.Time    `json:"from"`
	To        time.Time    `json:"to,omitzero"`
	Outage    dip.Outage   `json:"outage,omitempty"`
	Signals   dip.Signals  `json:"signals"`

	service serviceID
	dipID   string
}

// dipsToMeasure picks from a stream of dips, oldest first, those that have or need signals.
type dipsToMeasure struct {
	canAsk bool
	dips   []dip.Dip
	// recent holds the times of each service's other dips, which a later dip's usual values must leave out.
	recent map[ServiceName][]dip.Dip
}

func newDipsToMeasure(canAsk bool) *dipsToMeasure {
	return &dipsToMeasure{canAsk: canAsk, recent: map[ServiceName][]dip.Dip{}}
}

func (m *dipsToMeasure) add(d *dip.Dip, windowStart time.Time) {
	isWanted := d.NeedsSignals() && !d.From.Before(windowStart)
	if isWanted && (m.canAsk || len(d.Signals) > 0) {
		kept := *d
		kept.Hits, kept.Replacements = nil, nil
		m.dips = append(m.dips, kept)
	}
	if !m.canAsk {
		return
	}
	name := ServiceName{d.ClusterID(), d.Namespace, d.Service}
	recent := slices.DeleteFunc(m.recent[name], func(earlier dip.Dip) bool { return earlier.Span().To.Before(d.From.Add(-reading.Reach)) })
	if isWanted {
		m.dips = append(m.dips, recent...)
		delete(m.recent, name)
		return
	}
	times := dip.Dip{Project: d.Project, Location: d.Location, Cluster: d.Cluster, Namespace: d.Namespace, Service: d.Service, From: d.From, To: d.To}
	m.recent[name] = append(recent, times)
}

// measure lists the window's dips that have signals: those with a change first, and then worst first.
// Stored signals stand, since they outlive Prometheus' samples.
func (r *Report) measure(ctx context.Context, dips []dip.Dip) {
	dips = slices.DeleteFunc(dips, func(d dip.Dip) bool { return d.From.After(r.From) && !r.current.holds(d.From) })
	r.options.Meter.MeasureSince(ctx, dips, r.From)
	dips = slices.DeleteFunc(dips, func(d dip.Dip) bool { return len(d.Signals) == 0 || d.From.Before(r.From) })
	slices.SortFunc(dips, func(a, b dip.Dip) int {
		return cmp.Or(
			trueFirst(slices.ContainsFunc(a.Signals, dip.Signal.Moved), slices.ContainsFunc(b.Signals, dip.Signal.Moved)),
			trueFirst(slices.ContainsFunc(a.Signals, dip.Signal.HasValues), slices.ContainsFunc(b.Signals, dip.Signal.HasValues)),
			dip.CompareWorst(a, b),
		)
	})
	r.MeasuredDips = []MeasuredDip{}
	for _, d := range dips {
		r.MeasuredDips = append(r.MeasuredDips, MeasuredDip{d.ClusterID(), d.Namespace, d.Service, d.From, d.To, d.Outage, d.Signals, serviceIDOf(&d), d.Tracking.ID})
	}
}

func (r *Report) giveServicesSignals() {
	for _, measured := range r.MeasuredDips {
		if service := r.current.services[measured.service]; service != nil && service.Signals == nil {
			service.Signals = measured.Signals
		}
	}
}

func (r *Report) signalsOf(dipID string) dip.Signals {
	for _, measured := range r.MeasuredDips {
		if measured.dipID == dipID {
			return measured.Signals
		}
	}
	return nil
}
