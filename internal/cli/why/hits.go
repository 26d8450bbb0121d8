package why

import (
	"cmp"
	"context"
	"slices"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/placement"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// foundHit is a hit as the Pods and the episodes show it, before it is looked for in the dips.
type foundHit struct {
	dip.Hit
	workload  dip.Workload
	isService bool
	// record is nil if the Pod's has expired.
	record *placement.Pod
}

// findHits keeps the hits that no dip tells of.
func (ev *evidence) findHits(ctx context.Context) error {
	found, err := ev.hitsOnPods(ctx)
	if err != nil {
		return err
	}
	expired := ev.hitsOnExpiredPods()
	// Without its Pods a service's app label is not known, and its dips are kept under that.
	if slices.ContainsFunc(expired, func(h foundHit) bool { return h.isService && !ev.isInDip(h) }) {
		since := ev.episodes[0].Start.Add(-ev.options.Rules.Reach())
		err := ev.source.records.WalkDips(ctx, ev.feed.Cluster, since, func(dips []dip.Dip) error {
			ev.keepDips(dips)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, h := range slices.Concat(found, expired) {
		if !ev.isInDip(h) {
			ev.hits = append(ev.hits, Hit{Hit: h.Hit, NoDip: ev.whyNoDip(h)})
		}
	}
	slices.SortFunc(ev.hits, func(a, b Hit) int { return compareHits(a.Hit, b.Hit) })
	slices.SortFunc(ev.waiting, compareHits)
	return nil
}

func compareHits(a, b dip.Hit) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Pod, b.Pod)) }

// hitsOnPods goes by the Nodes' own records, which have a loss before any workflow has dealt with it.
func (ev *evidence) hitsOnPods(ctx context.Context) (found []foundHit, _ error) {
	var names []string
	for _, pod := range ev.pods {
		names = append(names, pod.Node)
	}
	nodes, err := ev.reader.Nodes(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, pod := range ev.pods {
		for _, loss := range nodes[pod.Node].Losses {
			if !loss.Hit(pod) || ev.episodeClears(pod, loss) {
				continue
			}
			hit := dip.Hit{At: loss.DownAt(pod), Pod: pod.Name, Node: pod.Node, Cause: loss.Cause, Episode: loss.Episode}
			if loss.Gradual() && loss.At.Before(ev.period.To) && !hit.At.Before(ev.period.To) {
				waiting := hit
				waiting.At = loss.At
				ev.waiting = append(ev.waiting, waiting)
			}
			if !hit.At.Equal(projection.Forever) && hit.At.After(ev.readSince()) {
				found = append(found, foundHit{hit, dip.Workload{Kind: pod.Owner.Kind, Name: pod.Owner.Name}, pod.Owner.IsService(), pod})
			}
		}
	}
	return found, nil
}

// episodeClears is for a Pod that was bound to a Node which was already shutting down. Only its neighbours show that.
func (ev *evidence) episodeClears(pod *placement.Pod, loss placement.Loss) bool {
	if pod.Ran {
		return false
	}
	for _, e := range ev.episodes {
		for _, stored := range e.Losses {
			if stored.ID == loss.ID && stored.Impact == episode.Settled {
				return !slices.ContainsFunc(stored.Pods, func(p episode.Pod) bool { return p.UID == pod.UID })
			}
		}
	}
	return false
}

// hitsOnExpiredPods dates each hit by its loss, since the Pod's own time has gone with its record.
func (ev *evidence) hitsOnExpiredPods() (found []foundHit) {
	read := ev.podUIDs()
	for _, e := range ev.episodes {
		for _, loss := range e.Losses {
			for _, pod := range loss.Pods {
				if !ev.owns(pod.Namespace, pod.Kind, pod.Workload) || read[pod.UID] {
					continue
				}
				hit := dip.Hit{At: loss.At, Pod: pod.Name, Node: loss.Node, Cause: loss.Cause, Episode: e.ID}
				found = append(found, foundHit{hit, dip.Workload{Kind: pod.Kind, Name: pod.Workload}, hasServiceRow(e, pod), nil})
			}
		}
	}
	return found
}

func hasServiceRow(e episode.Episode, pod episode.Pod) bool {
	for _, row := range e.Workloads {
		if row.Namespace == pod.Namespace && row.Kind == pod.Kind && row.Name == pod.Workload && row.Service != nil {
			return true
		}
	}
	return pod.Kind.IsService()
}

func (ev *evidence) isInDip(h foundHit) bool {
	return slices.ContainsFunc(ev.dips, func(d dip.Dip) bool { return !d.Tracking.Unlisted && h.belongsTo(d) })
}

// isKnownToOpenNoDip reports whether the store has the record of a hit that opened none.
func (ev *evidence) isKnownToOpenNoDip(h foundHit) bool {
	return slices.ContainsFunc(ev.dips, func(d dip.Dip) bool {
		// The record of a Pod that is waiting its turn in a drain says nothing of what its going did.
		isWaiting := d.Tracking.Until.Equal(projection.Forever)
		return d.Tracking.Unlisted && !isWaiting && h.belongsTo(d)
	})
}

// keptItsCount goes by the episode's row, which outlives the Pods and that record.
func (ev *evidence) keptItsCount(h foundHit) bool {
	for _, e := range ev.episodes {
		for _, row := range e.Workloads {
			if e.ID == h.Episode && row.Namespace == ev.subject.namespace && h.workload == (dip.Workload{Kind: row.Kind, Name: row.Name}) {
				return row.Service != nil && row.Complete && row.Fewest >= row.Before
			}
		}
	}
	return false
}

func (h foundHit) belongsTo(d dip.Dip) bool {
	if !slices.Contains(d.Workloads, h.workload) {
		return false
	}
	isNamed := slices.ContainsFunc(d.Hits, func(named dip.Hit) bool { return named.Pod == h.Pod && named.Episode == h.Episode })
	return isNamed || d.Span().Contains(h.At) || d.HitsOmitted > 0 && slices.Contains(d.Episodes, h.Episode)
}

func (ev *evidence) whyNoDip(h foundHit) NoDip {
	isWorkedOut := !ev.source.isLive || ev.isKnownToOpenNoDip(h)
	switch {
	case !h.isService:
		return NotAService
	case !isWorkedOut && !ev.hasExpired(h.At):
		return NotWorkedOut
	case h.record == nil && ev.keptItsCount(h):
		return NotServing
	case h.record != nil && isWorkedOut && ev.wasStateSeen(h):
		return NotServing
	}
	return NotRecorded
}

// wasStateSeen reports whether the feed showed how the Pod stood just before its hit. One that it never
// showed ready counts as not serving in the dips, which is no proof that it was not.
func (ev *evidence) wasStateSeen(h foundHit) bool {
	pod := h.record
	if pod.Terminating.Before(h.At) || !pod.Unwanted.After(h.At) {
		return true
	}
	for _, e := range slices.Backward(pod.Events) {
		if e.At.Before(h.At) && (e.Pod.Ready != "" || e.Kind == fact.PodCreated || e.Kind == fact.PodBound) {
			return ev.stillHolds(e.At, h.At)
		}
	}
	return false
}
