package alarm

import (
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// A storm is one alarm: the message alone tells a group of the outages that belong to the one that woke it.
const (
	// stormLength is how long after an alarm a dip may begin and belong to it.
	stormLength = 2 * time.Minute
	// awakeFor is how long after an alarm such a dip may become an outage, or a worse one.
	awakeFor = 5 * time.Minute
)

// news is what one group has yet to hear.
type news struct {
	audience Audience
	// all holds the group's outages, and sure those that last, can be relied on and are not muted.
	all, sure []Status
	// unacknowledged are those of sure that nobody is working on.
	unacknowledged []Status
	// respondedAt is when one of all was last acknowledged or muted.
	respondedAt time.Time
	// muted is the audience's Muted from now on.
	muted []Subject
	// hasRoom is set if the audience could learn of a further service.
	hasRoom bool
	// unwatched are the services for which an alarm about others does not speak: they were acknowledged, or muted.
	unwatched []Subject

	reason Reason
	about  []string
}

// audienceUpToDate is the group once it knows how things stand.
func (n news) audienceUpToDate() Audience {
	a := n.audience.learn(n.sure)
	a.Muted = n.muted[:min(len(n.muted), maxKnown)]
	return a
}

// audienceAfter is the group once it has had the news.
func (n news) audienceAfter(now time.Time) Audience {
	after := n.audienceUpToDate()
	after.Out, after.NotifiedAt, after.Worst = n.reason.raisesAlarm(), now, worstOf(n.sure)
	if !after.Out {
		after.ClearedAt = now
	} else if n.reason != Reminder {
		after.AlarmedAt = now
	}
	return after
}

// add sorts in one of the group's outages.
func (n *news) add(outage Status, s Situation) {
	mute, muted := s.Response.MuteOf(outage.Service)
	wasMuted := slices.Contains(n.audience.Muted, outage.Subject)
	if outage.Open() && (muted || wasMuted && !outage.Sure) {
		n.muted = append(n.muted, outage.Subject)
	}
	if n.isHidden(outage, s) {
		return
	}
	n.all = append(n.all, outage)
	acknowledgement, acknowledged := s.Response.Acknowledgements.Of(outage, s.Outages)
	n.respondedAt = projection.Latest(n.respondedAt, projection.Latest(acknowledgement.At, mute.At))
	if !outage.Open() || !outage.Sure || muted {
		return
	}
	n.sure = append(n.sure, outage)
	if !acknowledged {
		n.unacknowledged = append(n.unacknowledged, outage)
	}
	if wasMuted || s.Response.Acknowledgements.everOf(outage, s.Outages) {
		n.unwatched = append(n.unwatched, outage.Subject)
	}
}

// isHidden reports whether a mute has kept an outage from the group. It then holds back no all-clear.
func (n news) isHidden(outage Status, s Situation) bool {
	return s.Response.Muted(outage.Service) && !n.audience.hasHeardOf(outage, s.Outages)
}

func (p Policy) newsForEachGroup(s Situation) []news {
	byGroup := map[string]*news{}
	for _, a := range s.Told {
		byGroup[a.Group] = &news{audience: a}
	}
	for _, outage := range s.Outages {
		if byGroup[outage.Group] == nil {
			byGroup[outage.Group] = &news{audience: Audience{Group: outage.Group}}
		}
		byGroup[outage.Group].add(outage, s)
	}
	var all []news
	hasRoom := roomIn(s.Told)
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		n := byGroup[group]
		n.hasRoom = hasRoom(&n.audience)
		n.reason, n.about = p.whatIsNew(*n, s)
		all = append(all, *n)
	}
	return all
}

// whatIsNew returns the reason for notifying a group, or for not doing so, and the services concerned.
func (p Policy) whatIsNew(n news, s Situation) (Reason, []string) {
	a := n.audience
	switch {
	case len(n.sure) > 0:
	case slices.ContainsFunc(n.all, func(outage Status) bool { return outage.Open() && !outage.Sure }):
		return CountsMayBeShort, nil
	case slices.ContainsFunc(n.all, Status.Open):
		return Muted, nil
	case !a.Out:
		return NothingNew, nil
	default:
		shown := slices.DeleteFunc(slices.Clone(s.Outages), func(outage Status) bool { return n.isHidden(outage, s) })
		reason, about := allWell(n, shown)
		return reason, n.withoutMutedAndOut(about)
	}

	again, further, worse := n.sortOut(s.Now)
	// After an all-clear, a service that is out for the first time makes the news "affected".
	onlyFellAgain := len(again) == len(n.sure)
	switch remindAt := p.reminderTime(n); {
	case len(again) > 0 && (a.Out || onlyFellAgain):
		return FellAgain, servicesOf(again)
	case !a.Out:
		return Affected, servicesOf(n.sure)
	case len(further) > 0:
		return Affected, servicesOf(further)
	case len(worse) > 0:
		return GotWorse, servicesOf(worse)
	case !remindAt.IsZero() && !s.Now.Before(remindAt):
		return Reminder, servicesOf(n.unacknowledged)
	}
	return NothingNew, nil
}

// sortOut returns the outages that are news to the group: those of services that fell again, of further services, and those that got worse.
func (n news) sortOut(now time.Time) (again, further, worse []Status) {
	a, worstKnown := n.audience, n.worstKnown()
	// Whoever has responded to an alarm has read the message, and may not read it again.
	groupIsAwake := now.Before(a.AlarmedAt.Add(awakeFor)) && !n.respondedAt.After(a.AlarmedAt)
	for _, outage := range n.sure {
		known, isKnown := a.knows(outage.Subject)
		isAwake := groupIsAwake && !slices.Contains(n.unwatched, outage.Subject)
		inSameStorm := isAwake && outage.From.Before(a.AlarmedAt.Add(stormLength))
		// Late facts can move a relapse a little.
		hasRelapsed := !outage.Relapse.IsZero() && outage.Relapse.Sub(known.Relapse) > dip.Respite
		switch {
		case isKnown && (hasRelapsed || !a.hasHeardOf(outage, n.all)):
			again = append(again, outage)
		case !isKnown && !inSameStorm && n.hasRoom:
			further = append(further, outage)
		case outage.Outage.Severity() > worstKnown.Severity():
			worse = append(worse, outage)
		case isKnown && !isAwake && outage.Outage.Severity() > known.Outage.Severity():
			worse = append(worse, outage)
		}
	}
	return again, further, worse
}

// allWell ends the alarm of a group that has no outage left.
func allWell(n news, everybodys []Status) (Reason, []string) {
	var ended, withdrawn []string
	over := AllClear
	for _, known := range n.audience.Known {
		// New settings may have given the service to another group.
		own := slices.DeleteFunc(slices.Clone(everybodys), func(s Status) bool {
			return s.Subject != known.Subject || s.endedBefore(known.From)
		})
		switch {
		case slices.ContainsFunc(own, Status.Open):
			return NothingNew, nil
		case len(own) == 0:
			withdrawn = append(withdrawn, known.Service)
		default:
			ended = append(ended, known.Service)
			if slices.ContainsFunc(own, func(s Status) bool { return s.Rescheduled }) {
				over = Rescheduled
			}
		}
	}
	sinceLastAllClear := slices.DeleteFunc(slices.Clone(n.all), func(s Status) bool { return !s.To.After(n.audience.ClearedAt) })
	switch {
	case len(sinceLastAllClear) > 0 && len(ended) > 0:
		return over, servicesOf(sinceLastAllClear)
	case len(withdrawn) > 0:
		return FalseAlarm, withdrawn
	}
	return over, ended
}

// withoutMutedAndOut keeps an all-clear from naming a service that has fallen again under a mute.
// If no other is left they all stay, since an all-clear about muted services alone is not sent.
func (n news) withoutMutedAndOut(services []string) []string {
	back := slices.DeleteFunc(slices.Clone(services), func(service string) bool {
		return slices.ContainsFunc(n.muted, func(muted Subject) bool { return muted.Service == service })
	})
	if len(back) == 0 {
		return services
	}
	return back
}

// worstKnown is the worst that the group has heard of the outages that still last.
func (n news) worstKnown() (worst dip.Outage) {
	for _, outage := range n.all {
		if known, ok := n.audience.knows(outage.Subject); ok && outage.Open() {
			worst = dip.Worse(worst, known.Outage)
		}
	}
	if worst == "" {
		return n.audience.Worst
	}
	return worst
}

func (p Policy) reminderTime(n news) time.Time {
	if p.RemindAfter == 0 || len(n.unacknowledged) == 0 {
		return time.Time{}
	}
	return n.audience.NotifiedAt.Add(p.RemindAfter)
}

func worstOf(outages []Status) (worst dip.Outage) {
	for _, s := range outages {
		worst = dip.Worse(worst, s.Outage)
	}
	return worst
}

func servicesOf(outages []Status) []string {
	services := make([]string, len(outages))
	for i, s := range outages {
		services[i] = s.Service
	}
	return services
}
