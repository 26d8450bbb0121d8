package report

import (
	"maps"
	"slices"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/fleet"
	"github.com/nodefall/nodefall/internal/core/projection"
)

// remedy says what is in doubt and what mends it. Files are in no store, so they need other commands.
type remedy struct{ inStore, inFiles string }

func anywhere(text string) remedy { return remedy{text, text} }

var (
	afterGap = remedy{
		"Nodes and Pods that came or went during a gap may be counted wrongly. After a gap in a log feed, `nodefall bootstrap` makes later counts exact; the watcher does that itself.",
		"Nodes and Pods that came or went during a gap may be counted wrongly. Export the whole time, with no limit on entries.",
	}
	// The doubts that are not here have a blind spot or a limit of the snapshot, which says more.
	remedies = map[projection.CoverageGap]remedy{
		projection.NotBootstrapped: {
			"Nodes and Pods older than the feed were not known. Run `nodefall bootstrap`, and later counts are exact.",
			"Nodes and Pods older than the logs were not all known. Give --snapshot a list of all Nodes and Pods from within the time of the logs.",
		},
		projection.FeedGap:  afterGap,
		episode.NotWatching: afterGap,
		dip.FeedStalled: {
			"A feed stood still during a dip, so the dip may have ended. Run `nodefall doctor`.",
			"A cluster's log ends during a dip, so the dip may have ended. Export a longer time.",
		},
		projection.Unreadable: {inStore: "A record is damaged. `nodefall doctor` names it, and `nodefall repair` replaces it."},
		dip.NeedsRefresh:      {inStore: "Pods of Rollouts and operators that an earlier release stored may be missing. Run `nodefall bootstrap`."},
		dip.NoPodCreates:      anywhere("The log has no Pod creates, so replacements may be missing. Let it have every call on pods."),
		dip.TooManyFlaps:      anywhere("A Pod's readiness changed too often to keep, so some dips are counted without their time. Mend its readiness probe."),
		episode.NoCluster: {
			"Some lost VMs could not be tied to a cluster, so their Pods are not known. Run `nodefall bootstrap`, or set the cluster's vm-prefixes.",
			"Some lost VMs could not be tied to a cluster, so their Pods are not known. Add the cluster's own log, and --snapshot.",
		},
		episode.Expired:           {inStore: "Some losses arrived after their Pods' records had expired. A longer pod-retention prevents that."},
		projection.LostBeforeLogs: {inFiles: "A Node was already going down when the logs began. Export from an earlier time."},
		"":                        {inStore: "Some losses are too new for their Pods to be known. Report again in a few minutes."},
	}
)

func (r *Report) explainDoubts() []string {
	doubts := []string{}
	add := func(how remedy) {
		text := how.inStore
		if r.Source == Exported {
			text = how.inFiles
		}
		if text != "" && !slices.Contains(doubts, text) {
			doubts = append(doubts, text)
		}
	}
	why := maps.Clone(r.current.doubts)
	for i := range r.feeds {
		switch feed := &r.feeds[i]; {
		case neverListed(*feed):
			why[projection.NotBootstrapped] = true
		case !fleet.KnowsAllNodes(feed, r.current.Interval):
			why[projection.FeedGap] = true
		}
	}
	if why[projection.FeedGap] && !slices.ContainsFunc(r.feeds, neverListed) {
		delete(why, projection.NotBootstrapped) // A Node that came in the gap looks like one that is older than the feed.
	}
	if r.current.unreadableNodes > 0 {
		why[projection.Unreadable] = true
	}
	if len(r.SnapshotLimits) > 0 {
		delete(why, projection.NotBootstrapped) // They say it already.
	}
	for _, doubt := range slices.Sorted(maps.Keys(why)) {
		add(remedies[doubt])
	}
	if countPulseless(r.feeds) > 0 {
		add(anywhere("A pulse is a renewal of the scheduler's lease. Let the log have those, and gaps can be told."))
	}
	if slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Kind == NotYetFed }) {
		add(anywhere("The window starts before a feed does. A later --since leaves that time out."))
	}
	if slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Kind == Silent }) {
		add(remedy{"A feed is silent. `nodefall doctor` says why, and --cluster leaves its cluster out.", "A cluster's log ends early. Export each cluster for the same time."})
	}
	if older := r.current.olderEpisodes; older > 0 {
		add(remedy{inStore: "An earlier release stored " + plural(older, "episode") + " without dips, so their outages are not counted. `nodefall episodes` shows them."})
	}
	if r.current.unmeasured > 0 {
		add(remedy{inStore: "The Node-hours of " + span(r.current.unmeasured.Seconds()) + " are no longer stored. A running worker keeps daily totals of them."})
	}
	return doubts
}

func neverListed(feed projection.Feed) bool { return len(feed.Trusted) == 0 }

func (r *Report) findUnseenDrains() {
	r.DrainsUnseen = []fact.Cluster{}
	for _, feed := range r.feeds {
		if feed.Source == fact.FromLog && !slices.ContainsFunc(r.Voluntary.ByCluster, func(c Count) bool { return c.Name == feed.Cluster.String() }) {
			r.DrainsUnseen = append(r.DrainsUnseen, feed.Cluster)
		}
	}
}

func (r *Report) whyNoDrains() string {
	switch {
	case r.Source == Stored:
		return "The live log feed does not show drains. The watcher does, and so does an export made with `nodefall filter --drains`."
	case slices.Contains(r.Inputs, CloudLogging):
		return "Exported entries show drains only if they were selected with `nodefall filter --drains`."
	}
	return "An audit log shows drains only if it has the changes to Nodes and the evictions, with their bodies."
}
