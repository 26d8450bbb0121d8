package projection

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
)

const (
	// noticeReach is how far apart the cloud's notice and the cluster's own sign of one loss can be:
	// two minutes for the longest shutdown, and one for the Node to be missed.
	noticeReach = 3 * time.Minute
	// NoticeLag is how long a Node may have been down by its notice. Compute Engine waits up to 330 s for a host that hangs.
	NoticeLag = 8 * time.Minute
	// noticeDelay is how late the notice can be dated for a drain or a shutdown that it set off. An older drain has its own cause.
	noticeDelay = time.Minute
)

// Loss is the newest description of one of a Node's losses.
type Loss struct {
	fact.Loss
	// NodeUID is empty when the source names only the VM.
	NodeUID string
	Episode string
	// ObservedID is the ID that the cluster's own source gave a loss that also has a notice.
	ObservedID string
	// DrainBegan is set if that source saw Pods being removed before the notice's instant.
	DrainBegan time.Time
}

// Losses reduces the record to its losses, oldest first. A notice and what the cluster showed of that VM are one loss.
func (n *Node) Losses() []Loss {
	notices, observed := n.reports()
	joined := map[string]bool{}
	for _, p := range n.pairs(notices, observed) {
		p.notice.join(p.observed)
		joined[p.observed.ID] = true
	}
	takeStops(notices, observed)
	losses := slices.Concat(notices, slices.DeleteFunc(observed, func(l Loss) bool { return joined[l.ID] }))
	slices.SortFunc(losses, compareLosses)
	return losses
}

// ObservedLosses returns the losses as the cluster's own source told them, oldest first.
func (n *Node) ObservedLosses() []Loss {
	_, observed := n.reports()
	return observed
}

// join keeps the notice's cause and instant, and adds what only the cluster can show.
func (l *Loss) join(observed *Loss) {
	l.ObservedID, l.NodeUID = observed.ID, observed.NodeUID
	l.Back = observed.Back
	switch {
	case observed.BeganDown():
		l.takeHealth(observed.At, observed.Back)
	case observed.Gradual() && observed.At.Before(l.At):
		l.DrainBegan = observed.At
	}
}

// takeStops is for the notices of a Node that was in an older drain. Each takes from that drain when the Node stopped and came back.
func takeStops(notices, observed []Loss) {
	var drains []*Loss
	var windows []Interval
	for i := range observed {
		if drain := &observed[i]; drain.Gradual() && !drain.Drain.Stopped.IsZero() {
			stopped := drain.Drain.Stopped
			drains = append(drains, drain)
			windows = append(windows, Interval{From: stopped.Add(-noticeReach), To: Sooner(stopped.Add(NoticeLag), drain.Back)})
		}
	}
	spans := NewSpans(windows)
	for i := range notices {
		notice := &notices[i]
		for _, j := range spans.Touching(Interval{From: notice.At, To: notice.At}) {
			if notice.ObservedID == "" && windows[j].Contains(notice.At) {
				notice.takeHealth(drains[j].Drain.Stopped, drains[j].Back)
				break
			}
		}
	}
}

// takeHealth says that the Node stopped. If that was well before the notice, its Pods went down then, and the notice only says why.
func (l *Loss) takeHealth(stopped, back time.Time) {
	l.NotReady, l.Back = true, back
	if l.At.Sub(stopped) > noticeDelay {
		l.At = stopped
	}
}

// reports returns the newest description of each loss, by who told of it, oldest first.
func (n *Node) reports() (notices, observed []Loss) {
	if !slices.ContainsFunc(n.Events, func(e fact.Event) bool { return e.Loss != nil }) {
		return nil, nil
	}
	newest := map[string]Loss{}
	for _, e := range n.Events {
		if e.Loss == nil {
			continue
		}
		loss := Loss{Loss: *e.Loss, NodeUID: e.UID, Episode: n.Episodes[e.Loss.ID]}
		if isNotice(e) {
			notices = append(notices, loss)
		} else {
			newest[loss.ID] = loss
		}
	}
	slices.SortFunc(notices, compareLosses)
	return notices, slices.SortedFunc(maps.Values(newest), compareLosses)
}

// isNotice tells the cloud's word, which is one event and knows no Node UID, from a loss that is described as it goes.
func isNotice(e fact.Event) bool { return e.ID == e.Loss.ID && e.UID == "" && e.Loss.Drain == nil }

func compareLosses(a, b Loss) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) }

// pair is two reports of one loss.
type pair struct{ notice, observed *Loss }

func (p pair) distance() time.Duration { return p.notice.At.Sub(p.observed.At).Abs() }

// pairs matches notices with observed losses, one to one and the nearest first.
func (n *Node) pairs(notices, observed []Loss) []pair {
	if len(notices) == 0 || len(observed) == 0 {
		return nil
	}
	generations := n.Generations()
	byUID := GenerationsByUID(generations)
	var possible []pair
	var back time.Time
	for i := range observed {
		window := noticeWindow(&observed[i], generations, byUID)
		// A notice from before the Node came back is not that of a later loss.
		window.From, back = Latest(window.From, back), Latest(back, observed[i].Back)
		first, _ := slices.BinarySearchFunc(notices, window.From, func(l Loss, t time.Time) int { return l.At.Compare(t) })
		for j := first; j < len(notices) && window.Contains(notices[j].At); j++ {
			possible = append(possible, pair{notice: &notices[j], observed: &observed[i]})
		}
	}
	slices.SortStableFunc(possible, func(a, b pair) int { return cmp.Compare(a.distance(), b.distance()) })
	var pairs []pair
	taken := map[*Loss]bool{}
	for _, p := range possible {
		if !taken[p.notice] && !taken[p.observed] {
			taken[p.notice], taken[p.observed] = true, true
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// noticeWindow is when the notice of an observed loss can be dated.
func noticeWindow(l *Loss, generations []Generation, byUID map[string]int) Interval {
	window := Interval{From: Sooner(l.At.Add(-noticeReach), l.NotBefore), To: l.At.Add(noticeReach)}
	switch {
	case l.Gradual():
		window.To = l.At.Add(noticeDelay)
	case l.BeganDown():
		window.To = l.At.Add(NoticeLag)
	}
	window.To = Sooner(window.To, l.Back)
	i, known := byUID[l.NodeUID]
	if !known {
		return window
	}
	window.From = Latest(window.From, generations[i].Created)
	if i+1 < len(generations) {
		window.To = Earliest(window.To, generations[i+1].Created)
	}
	return window
}

// episodeOfOtherReport returns the episode that a loss already has from its other source, or "".
func (n *Node) episodeOfOtherReport(report fact.Event) string {
	near := n.Around(report.Loss.At)
	if last := near.Events[len(near.Events)-1]; fact.Compare(report, last) > 0 {
		near.Events = append(near.Events, report)
	}
	for _, p := range near.pairs(near.reports()) {
		switch report.Loss.ID {
		case p.notice.ID:
			return p.observed.Episode
		case p.observed.ID:
			return p.notice.Episode
		}
	}
	return ""
}
