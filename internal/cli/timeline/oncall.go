package timeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/text/prose"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// OnCall is who was paged for an incident, and what people did about it. No list is nil.
type OnCall struct {
	Pages            []page.Status          `json:"pages"`
	Acknowledgements alarm.Acknowledgements `json:"acknowledgements"`
	// Mutes are those that hold now, for an outage that lasts.
	Mutes alarm.Mutes `json:"mutes"`
}

// pagesByIncident goes by the full ID.
type pagesByIncident map[string][]page.Status

// pagesSince has the pages of the incidents that began at or after a time.
func (r Reader) pagesSince(ctx context.Context, start time.Time) (pagesByIncident, error) {
	// A log is dated by nodefall's clock, which a cluster's may lead.
	logs, err := r.Store.PagesSince(ctx, projection.Earliest(start, r.Now).Add(-time.Hour))
	pages := pagesByIncident{}
	for _, p := range page.Statuses(logs) {
		pages[p.Incident] = append(pages[p.Incident], p)
	}
	return pages, err
}

func (r Reader) readOnCall(ctx context.Context, incidents []storedIncident, pages pagesByIncident) error {
	found := make([]incident.Incident, len(incidents))
	for n, i := range incidents {
		found[n] = i.Incident
	}
	acknowledgements, err := r.Store.Acknowledgements(ctx, found...)
	if err != nil {
		return err
	}
	mutes, err := r.Store.Mutes(ctx, r.Now)
	for n, i := range incidents {
		incidents[n].onCall = OnCall{Pages: append([]page.Status{}, pages[i.ID]...), Acknowledgements: i.own(acknowledgements[i.ID]), Mutes: i.holding(mutes)}
	}
	return err
}

// own leaves out the acknowledgements of outages that stayed in a related incident.
func (i storedIncident) own(all alarm.Acknowledgements) alarm.Acknowledgements {
	return slices.DeleteFunc(append(alarm.Acknowledgements{}, all...), func(a alarm.Acknowledgement) bool {
		return !i.Withdrawn() && (a.At.Before(i.Start) && a.From.Before(i.Start) || !slices.Contains(i.Services, a.Service))
	})
}

func (i storedIncident) holding(mutes alarm.Mutes) alarm.Mutes {
	holding := alarm.Mutes{}
	for _, d := range i.Outages {
		if mute, ok := mutes.Of(i.ClusterID(), d.QualifiedName()); ok && d.Open() && !slices.Contains(holding, mute) {
			holding = append(holding, mute)
		}
	}
	return holding
}

// alike sorts items by a key, in the order in which each key first comes.
func alike[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

func (o OnCall) pagesByState() [][]page.Status {
	return alike(o.Pages, func(p page.Status) [2]string { return [2]string{p.Receiver, string(p.State)} })
}

// pagesColumn has each receiver's states, with the error of any that is in trouble.
func (o OnCall) pagesColumn() string {
	var parts []string
	for _, pages := range o.pagesByState() {
		part := fmt.Sprintf("%s: %d %s", pages[0].Receiver, len(pages), pages[0].State)
		if pages[0].State.Troubled() {
			part += " (" + pages[0].LastError + ")"
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func (o OnCall) fields(zone *time.Location) (fields []field) {
	for _, pages := range o.pagesByState() {
		fields = append(fields, field{"Pages", describePages(pages)})
	}
	for _, mutes := range alike(o.Mutes, func(m alarm.Mute) string { return m.By + m.Until.String() }) {
		var patterns []string
		for _, mute := range mutes {
			patterns = append(patterns, mute.Pattern)
		}
		fields = append(fields, field{"Muted", prose.Phrase{}.Names(patterns, 0).Words(", by ").Name(mutes[0].By).Words(" until " + timetext.Format(mutes[0].Until, zone))})
	}
	return fields
}

// describePages words pages that are in one state at one receiver.
func describePages(pages []page.Status) prose.Phrase {
	var services, keys []string
	for _, p := range pages {
		services, keys = appendOnce(services, p.Service), append(keys, p.Key)
	}
	first := pages[0]
	text := prose.Name(first.Receiver).Words(", "+string(first.State)+": ").Names(services, 0)
	if first.MutedBy != "" {
		text = text.Words("; muted by ").Name(first.MutedBy)
	}
	if first.State.Troubled() {
		text = text.Words("; "+first.LastError+"; as ").Names(keys, 0)
	}
	return text
}

func (o OnCall) events() (events []Event) {
	for _, p := range o.Pages {
		if p.TriggeredAt.IsZero() {
			continue
		}
		events = append(events, Event{At: p.TriggeredAt, Kind: Paged, Receiver: p.Receiver, Service: p.Service})
		if !p.ResolvedAt.IsZero() && p.State != page.LeftOpen {
			events = append(events, Event{At: p.ResolvedAt, Kind: PageResolved, Receiver: p.Receiver, Service: p.Service})
		}
	}
	for _, a := range o.Acknowledgements {
		events = append(events, Event{At: a.At, Kind: Acknowledged, By: a.By, Service: a.Service})
	}
	return events
}

// describeOnCall words events of one kind, and of one receiver or person.
func (g group) describeOnCall() prose.Phrase {
	var services []string
	for _, e := range g {
		services = append(services, e.Service)
	}
	switch e := g[0]; e.Kind {
	case Paged:
		return prose.Words("Paged ").Name(e.Receiver).Words(": ").Names(services, 0)
	case PageResolved:
		return prose.Words("Resolved the page at ").Name(e.Receiver).Words(": ").Names(services, 0)
	default:
		return prose.Words("Acknowledged by ").Name(e.By).Words(": ").Names(services, 0)
	}
}
