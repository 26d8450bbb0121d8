package why

import (
	"context"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// latestTold is how many dips, and how many other hits, a question without a time is told.
const latestTold = 5

// maxClockLead is how far after the present, or the files' end, a loss may be dated.
const maxClockLead = 30 * time.Minute

// evidence is all that was read about a subject.
type evidence struct {
	*cluster
	subject   subject
	workloads []dip.Workload

	pods []*placement.Pod
	// dips include the unlisted records of other hits.
	dips []dip.Dip
	// hits belong to no listed dip, and are in order.
	hits []Hit
	// waiting are the Pods that a drain had yet to remove in the period.
	waiting []dip.Hit
	// hasMisdated is set if a dip or a hit was left out for its date.
	hasMisdated bool
}

func gather(ctx context.Context, s subject) (*evidence, error) {
	ev := &evidence{cluster: s.cluster, subject: s, workloads: s.workloads()}
	for _, step := range []func(context.Context) error{ev.readPods, ev.readDips, ev.findHits} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	ev.dropMisdated()
	return ev, nil
}

// dropMisdated keeps a loss with a wrong date from passing for the latest, or for one that is still going on.
func (ev *evidence) dropMisdated() {
	present := ev.now
	if !ev.source.isLive {
		present = ev.source.span.To
	}
	horizon := projection.Latest(projection.Latest(present, ev.feed.Newest), ev.period.To).Add(maxClockLead)
	told := len(dip.Listed(ev.dips)) + len(ev.hits)
	ev.dips = where(ev.dips, func(d dip.Dip) bool { return !d.From.After(horizon) })
	ev.hits = where(ev.hits, func(h Hit) bool { return !h.At.After(horizon) })
	ev.hasMisdated = len(dip.Listed(ev.dips))+len(ev.hits) < told
}

func (ev *evidence) owns(namespace string, kind fact.OwnerKind, name string) bool {
	return namespace == ev.subject.namespace && slices.Contains(ev.workloads, dip.Workload{Kind: kind, Name: name})
}

func (ev *evidence) readPods(ctx context.Context) error {
	s := ev.subject
	var kinds []fact.OwnerKind
	for _, w := range ev.workloads {
		kinds = append(kinds, w.Kind)
	}
	pods, err := ev.podsOf(ctx, s.namespace, s.name.name, kinds)
	if err != nil {
		return err
	}
	if ev.hasUnindexed(pods) {
		listed, err := ev.list(ctx, ev.period.around().From)
		if err != nil {
			return err
		}
		pods = append(pods, where(listed, func(pod *placement.Pod) bool { return !pod.Owner.IsService() })...)
	}
	ev.pods = where(pods, func(pod *placement.Pod) bool {
		return ev.owns(pod.Namespace, pod.Owner.Kind, pod.Owner.Name) && !pod.IsRefusal()
	})
	return ev.readHitPods(ctx)
}

// hasUnindexed reports whether some workload is no service, and so has its Pods in no index of workloads.
func (ev *evidence) hasUnindexed(pods []*placement.Pod) bool {
	return slices.ContainsFunc(ev.workloads, func(w dip.Workload) bool {
		isOwn := func(pod *placement.Pod) bool { return pod.Owner.Kind == w.Kind && pod.Owner.IsService() }
		return !w.Kind.IsService() && !slices.ContainsFunc(pods, isOwn)
	})
}

// readHitPods adds the Pods that the episodes name and that no index found.
func (ev *evidence) readHitPods(ctx context.Context) error {
	read := ev.podUIDs()
	var names []string
	for _, e := range ev.episodes {
		for _, pod := range e.Pods() {
			if ev.owns(pod.Namespace, pod.Kind, pod.Workload) && !read[pod.UID] {
				names = append(names, pod.Namespace+"/"+pod.Name)
			}
		}
	}
	pods, err := ev.reader.Pods(ctx, projection.ByName, sortedOnce(names), time.Time{})
	for _, pod := range pods {
		if ev.owns(pod.Namespace, pod.Owner.Kind, pod.Owner.Name) && !read[pod.UID] {
			ev.pods = append(ev.pods, pod)
		}
	}
	return err
}

func (ev *evidence) podUIDs() map[string]bool {
	uids := map[string]bool{}
	for _, pod := range ev.pods {
		uids[pod.UID] = true
	}
	return uids
}

// readDips reads further and further back for a question without a time, until it has enough to tell.
func (ev *evidence) readDips(ctx context.Context) error {
	s := ev.subject
	families := familiesNamed(s.namespace, s.name.name)
	for _, e := range slices.Concat(s.entries, entriesOf(ev.pods)) {
		if family := dip.FamilyOf(e.namespace, e.owner); family != "" {
			families = append(families, family)
		}
	}
	recent := ev.readSince()
	for _, since := range []time.Time{recent, recent.Add(-7 * day), recent.Add(-30 * day), {}} {
		dips, err := ev.source.records.DipsOf(ctx, ev.feed.Cluster, sortedOnce(families), since)
		if err != nil {
			return err
		}
		ev.keepDips(dips)
		if ev.period.isGiven() || !ev.source.isLive || len(dip.Listed(ev.dips)) >= latestTold {
			break
		}
	}
	return nil
}

// keepDips adds the subject's own to those that are known.
func (ev *evidence) keepDips(dips []dip.Dip) {
	s := ev.subject
	known := map[string]bool{}
	for _, d := range ev.dips {
		known[d.Tracking.ID] = true
	}
	for _, d := range dips {
		isOwn := slices.ContainsFunc(d.Workloads, func(w dip.Workload) bool { return ev.owns(d.Namespace, w.Kind, w.Name) })
		isSoNamed := d.Service == s.name.name && s.allows(d.Namespace, d.Kind())
		if (isOwn || isSoNamed) && !known[d.Tracking.ID] {
			known[d.Tracking.ID] = true
			d.CatchUp(ev.feed)
			ev.dips = append(ev.dips, d)
		}
	}
	slices.SortFunc(ev.dips, dip.Compare)
}

// hasExpired reports whether Pods that ended at t may be gone from the store.
func (c *cluster) hasExpired(t time.Time) bool {
	return c.source.isLive && t.Add(-c.options.Rules.LookBack).Before(c.feed.StaleBefore(c.now, c.options.Rules.PodRetention))
}
