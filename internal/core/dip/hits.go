package dip

import (
	"slices"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// These bound a dip that stays open while loss after loss joins it.
const (
	maxHits   = 100
	maxShares = 500
)

// describeHits fills in which Pods were hit, by what, and in which episodes. The hits are in order.
func (s *search) describeHits(d *Dip, hits []hit) {
	type sharedPod struct {
		episode string
		pod     *replica
	}
	counted := map[sharedPod]bool{}
	shares := map[shareKey]int{}
	for _, h := range hits {
		d.Hits = append(d.Hits, Hit{At: h.at, Pod: h.Name, Node: h.Node, Cause: h.loss.Cause, Episode: h.loss.Episode})
		// A shutdown can lead its notice, and so can the dip's end. Later facts about the hit go by the loss's time.
		d.Tracking.Until = projection.Latest(d.Tracking.Until, h.loss.At)
		if !slices.Contains(d.Causes, h.loss.Cause) {
			d.Causes = append(d.Causes, h.loss.Cause)
		}
		share := d.shareOf(shareKey{h.loss.Episode, h.workload()}, shares)
		share.ReplacementsHit = share.ReplacementsHit || h.Placed.After(d.From)
		if h.draining {
			share.Draining++
		}
		if key := (sharedPod{h.loss.Episode, h.replica}); !counted[key] {
			counted[key] = true
			share.Pods++
		}
	}
	s.boundHits(d)
}

type shareKey struct {
	episode  string
	workload Workload
}

// shareOf adds the share if it is new. positions has those that the dip holds.
func (d *Dip) shareOf(key shareKey, positions map[shareKey]int) *Share {
	if _, known := positions[key]; !known {
		positions[key] = len(d.Tracking.Shares)
		d.Tracking.Shares = append(d.Tracking.Shares, Share{Episode: key.episode, Workload: key.workload})
	}
	return &d.Tracking.Shares[positions[key]]
}

// boundHits keeps the first hits and the latest episodes.
func (s *search) boundHits(d *Dip) {
	extra := max(len(d.Hits)-maxHits, 0)
	d.Hits, d.HitsOmitted = d.Hits[:len(d.Hits)-extra], d.HitsOmitted+extra
	latest := d.Tracking.Shares[max(len(d.Tracking.Shares)-maxShares, 0):]
	// A store has the verdicts that it gave to the older episodes. A replay has yet to give them.
	if !s.Now.IsZero() {
		d.Tracking.Shares = latest
	}
	d.Episodes = nil
	for _, share := range latest {
		if !slices.Contains(d.Episodes, share.Episode) {
			d.Episodes = append(d.Episodes, share.Episode)
		}
	}
}

// advise names the weaknesses that let the hits take so much.
func advise(d *Dip, hits []hit) {
	hits = slices.DeleteFunc(slices.Clone(hits), func(h hit) bool { return !h.wasServing })
	together, node := mostOnOneNode(hits)
	if together >= 2 && (together == len(hits) || together >= d.Before) {
		d.SharedNode = node
	}
	if d.Fewest > 0 && d.Outage != Degraded {
		return
	}
	switch {
	case d.Wanted == 1:
		d.Advice = append(d.Advice, advice.SingleReplica)
	case together >= 2 && together >= d.Before-d.Fewest:
		d.Advice = append(d.Advice, advice.SharedNode)
	}
	// A survivor may be on a standard Node, so only a total loss shows that all were on Spot.
	if d.Fewest == 0 && d.Standard == nil && !slices.ContainsFunc(hits, func(h hit) bool { return h.capacity() != spot }) {
		d.Advice = append(d.Advice, advice.AllOnSpot)
	}
}

func mostOnOneNode(hits []hit) (pods int, node string) {
	byLoss := map[string]int{}
	for _, h := range hits {
		byLoss[h.loss.ID]++
		if byLoss[h.loss.ID] > pods {
			pods, node = byLoss[h.loss.ID], h.Node
		}
	}
	return pods, node
}
