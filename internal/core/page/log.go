package page

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
)

const (
	// maxPages bounds a log. The oldest pages go first, once they are finished.
	maxPages = 50
	// maxUnfinished bounds that of a service which flaps while its receiver takes triggers and refuses resolves.
	maxUnfinished = 500
)

// LogID names one service at one receiver.
type LogID struct {
	Receiver string       `json:"receiver"`
	Cluster  fact.Cluster `json:"cluster"`
	alarm.Subject
}

// Log holds a service's pages at one receiver. It belongs to the service and not to an incident,
// so that an outage which late facts move to another incident is not paged again.
type Log struct {
	LogID
	// Pages is in order, and only the last can be of an outage that lasts. Count includes those that were dropped.
	Pages []Page `json:"pages"`
	Count int    `json:"count"`
}

// Situation is what an incident knows of one service.
type Situation struct {
	Incident string
	// Outages are the service's in this incident. Elsewhere holds those in any other, if the log NeedsElsewhere.
	Outages, Elsewhere []alarm.Status
	Response           alarm.Response
	// Held keeps new triggers back: the feed is behind, or nodefall is in shadow mode.
	Held bool
	Now  time.Time
}

// Lasting returns the page whose outage lasts, or nil.
func (l *Log) Lasting() *Page {
	if n := len(l.Pages); n > 0 && !l.Pages[n-1].Over() {
		return &l.Pages[n-1]
	}
	return nil
}

// Page returns the page with a key, or nil.
func (l *Log) Page(key string) *Page {
	if i := slices.IndexFunc(l.Pages, func(p Page) bool { return p.Key == key }); i >= 0 {
		return &l.Pages[i]
	}
	return nil
}

// Finished reports whether all of its pages are.
func (l *Log) Finished() bool {
	return !slices.ContainsFunc(l.Pages, func(p Page) bool { return !p.Finished() })
}

// NeedsElsewhere reports whether an incident's own outages are too few to say what became of the lasting page.
func (l *Log) NeedsElsewhere(incident string, outages []alarm.Status) bool {
	p := l.Lasting()
	return p != nil && (p.Incident != incident || !slices.ContainsFunc(outages, alarm.Status.Open))
}

// Update ends the page of an outage that is over, and opens one for an outage that has none.
func (l *Log) Update(s Situation) {
	if p := l.Lasting(); p != nil {
		p.follow(s)
	}
	if i := slices.IndexFunc(s.Outages, alarm.Status.Open); i >= 0 {
		l.serve(s.Outages[i], s)
	}
	l.applyMute(s)
}

// serve gives a lasting outage its page.
func (l *Log) serve(outage alarm.Status, s Situation) {
	mayTrigger := outage.Sure && !s.Held && slices.Contains(outage.Receivers, l.Receiver)
	if l.Lasting() == nil && mayTrigger {
		l.open(outage, s)
	}
	p := l.Lasting()
	if p == nil {
		return
	}
	if mayTrigger {
		p.MutedBy = ""
	}
	if d := p.Delivery; !d.Has(Acknowledge) || !d.Has(Trigger) { // One that has lapsed is not sent.
		a, _ := s.Response.Acknowledgements.Of(outage, s.Outages)
		p.AcknowledgedBy, p.AcknowledgedAt = a.By, a.At
	}
}

// applyMute holds back the triggers that have yet to go. It does not end a page that is out, since that would tell of a recovery.
func (l *Log) applyMute(s Situation) {
	mute, muted := s.Response.MuteOf(l.Service)
	for i := range l.Pages {
		if p := &l.Pages[i]; muted && !p.Delivery.Has(Trigger) && p.wantsTrigger() {
			p.MutedBy = mute.By
		}
	}
}

// follow finds the page's outage, wherever late facts have moved it.
func (p *Page) follow(s Situation) {
	all := slices.Concat(s.Outages, s.Elsewhere)
	same := slices.DeleteFunc(slices.Clone(all), func(outage alarm.Status) bool { return !outage.Continues(p.From, p.OpenedAt, all) })
	if len(same) == 0 {
		// Another incident may have opened the page since this one read the outages.
		if p.Incident == s.Incident || slices.ContainsFunc(s.Outages, alarm.Status.Open) {
			p.end(FalseAlarm, s.Now)
		}
		return
	}
	outage := slices.MaxFunc(same, func(a, b alarm.Status) int { return lastsUntil(a).Compare(lastsUntil(b)) })
	if slices.ContainsFunc(s.Outages, func(own alarm.Status) bool { return own.From.Equal(outage.From) }) {
		p.Incident = s.Incident
	}
	p.From, p.To, p.Outage = outage.From, outage.To, dip.Worse(p.Outage, outage.Outage)
	if !outage.Open() {
		p.end(endOf(outage), s.Now)
	}
}

func lastsUntil(outage alarm.Status) time.Time { return cmp.Or(outage.To, projection.Forever) }

func endOf(outage alarm.Status) End {
	switch {
	case outage.Removed:
		return Removed
	case outage.Rescheduled:
		return Rescheduled
	}
	return Recovered
}

func (l *Log) open(outage alarm.Status, s Situation) {
	l.Count++
	// The count keeps a repeated resolve from ending the page of an outage that late facts have opened again.
	id := fact.NewID(l.Cluster.String(), l.Service, string(l.Kind), l.FirstTwin, outage.From.UTC().Format(time.RFC3339), strconv.Itoa(l.Count))
	l.Pages = append(l.Pages, Page{
		Key: "nodefall-" + id[:20], Incident: s.Incident, OpenedAt: s.Now,
		From: outage.From, Outage: outage.Outage, Reopened: l.hasPaged(outage),
	})
	l.dropOldest()
}

func (l *Log) dropOldest() {
	extra := len(l.Pages) - maxPages
	l.Pages = slices.DeleteFunc(l.Pages, func(p Page) bool {
		if extra <= 0 || !p.Finished() {
			return false
		}
		extra--
		return true
	})
	l.Pages = l.Pages[max(len(l.Pages)-maxUnfinished, 0):]
}

// hasPaged reports whether a page that has ended, and that the receiver has or will get, was of an outage that lasts.
func (l *Log) hasPaged(outage alarm.Status) bool {
	return slices.ContainsFunc(l.Pages, func(p Page) bool {
		isSent := p.Delivery.Has(Trigger) || p.wantsTrigger()
		return isSent && p.End != FalseAlarm && outage.From.Before(p.To)
	})
}
