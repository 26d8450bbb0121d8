package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/reading"
	"github.com/nodefall/nodefall/internal/ingest/measure"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/termtext"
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
}

// measureStored prefers the stored signals, which outlive Prometheus' samples.
func (r *Report) measureStored(ctx context.Context, meter *measure.Meter, s *store.Store, feeds []projection.Feed) error {
	r.MeasuredDips = []MeasuredDip{}
	if meter == nil {
		return nil
	}
	var all []dip.Dip
	for _, feed := range feeds {
		dips, err := r.dipsToMeasure(ctx, s, &feed)
		if err != nil {
			return err
		}
		all = append(all, dips...)
	}
	if err := s.AttachSignals(ctx, all); err != nil {
		return err
	}
	r.measure(ctx, meter, all)
	return nil
}

// dipsToMeasure returns the dips that need signals. Of the others it gives only the times, and only of those
// just before one of the first, whose usual values must leave them out.
func (r *Report) dipsToMeasure(ctx context.Context, s *store.Store, feed *projection.Feed) ([]dip.Dip, error) {
	type service struct{ namespace, name string }
	var wanted []dip.Dip
	others := map[service][]projection.Interval{}
	starts := map[service][]time.Time{}
	err := s.WalkDips(ctx, feed.Cluster, r.From.Add(-reading.Reach), func(dips []dip.Dip) error {
		for _, d := range dips {
			d.CatchUp(feed)
			switch of := (service{d.Namespace, d.Service}); {
			case d.NeedsSignals():
				wanted, starts[of] = append(wanted, d), append(starts[of], d.From)
			case !d.Tracking.Unlisted:
				others[of] = append(others[of], d.Span())
			}
		}
		return nil
	})
	for of, times := range starts {
		slices.SortFunc(times, time.Time.Compare)
		for _, span := range others[of] {
			next, _ := slices.BinarySearchFunc(times, span.From.Add(time.Nanosecond), time.Time.Compare)
			if next < len(times) && !span.To.Before(times[next].Add(-reading.Reach)) {
				c := feed.Cluster
				wanted = append(wanted, dip.Dip{
					Project: c.Project, Location: c.Location, Cluster: c.Name, Namespace: of.namespace, Service: of.name, From: span.From, To: span.To,
				})
			}
		}
	}
	return wanted, err
}

// measure lists the window's dips that have signals: those with a change first, and then worst first.
func (r *Report) measure(ctx context.Context, meter *measure.Meter, dips []dip.Dip) {
	meter.MeasureSince(ctx, dips, r.From)
	dips = slices.DeleteFunc(dips, func(d dip.Dip) bool { return len(d.Signals) == 0 || d.From.Before(r.From) })
	rank := func(d dip.Dip) int {
		if slices.ContainsFunc(d.Signals, dip.Signal.Moved) {
			return 0
		}
		return 1
	}
	slices.SortFunc(dips, func(a, b dip.Dip) int { return cmp.Or(rank(a)-rank(b), dip.CompareWorst(a, b)) })
	r.MeasuredDips = []MeasuredDip{}
	for _, d := range dips {
		r.MeasuredDips = append(r.MeasuredDips, MeasuredDip{d.ClusterID(), d.Namespace, d.Service, d.From, d.To, d.Outage, d.Signals})
	}
}

// signalSections is empty if no Prometheus is set.
func (r *Report) signalSections() []section {
	if len(r.MeasuredDips) == 0 {
		return nil
	}
	p := part{Title: "Outages, and other dips to zero", Columns: []column{{"Service", words}, {"From", words}, {"Outage", words}, {"Signals", prose}}}
	p = list(p, r.MeasuredDips, func(d MeasuredDip) []cell {
		service := side{report: r}.label(Identity{Cluster: d.Cluster, Namespace: d.Namespace, Name: d.Service})
		line := termtext.Line(message.Renderer{}.SignalsLine(d.Signals))
		return []cell{name(service), {Text: r.instant(d.From)}, {Text: cmp.Or(string(d.Outage), "no")}, {Text: line}}
	})
	return []section{{Title: "Did users notice?", Parts: []part{p}}}
}
