package replay

import (
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodefall/nodefall/internal/cli/blindspot"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/source/snapshot"
)

// Read counts what the input held.
type Read struct {
	Entries    int                 `json:"entries"`
	Facts      int                 `json:"facts"`
	Duplicates int                 `json:"duplicates"`
	Ignored    map[fact.Reason]int `json:"ignored"`
	// Truncated counts the entries without bodies. SplitParts of them are parts of split entries.
	Truncated  int `json:"truncated"`
	SplitParts int `json:"splitParts"`
}

func (r *Read) count(parsed fact.Parsed) {
	if parsed.Ignored != "" {
		r.Ignored[parsed.Ignored]++
	}
	if parsed.Truncated {
		r.Truncated++
	}
	if parsed.Split {
		r.SplitParts++
	}
}

// Coverage says how far one cluster's answers can be trusted.
type Coverage struct {
	Cluster      fact.Cluster          `json:"cluster"`
	Newest       time.Time             `json:"newest,omitzero"`
	TrustedSince time.Time             `json:"trustedSince,omitzero"`
	Gaps         []projection.Interval `json:"gaps,omitempty"`
	// RolledBack is set if the cluster's snapshot is from after its logs began.
	RolledBack *snapshot.RolledBack `json:"rolledBack,omitempty"`

	oldest time.Time
}

// Result is what replay prints.
type Result struct {
	Episodes  []episode.Episode   `json:"episodes"`
	Dips      []dip.Dip           `json:"dips"`
	Incidents []incident.Incident `json:"incidents"`
	// Notifications are those that a live install would have sent, and Messages counts its top-level messages.
	Notifications []alarm.Sent        `json:"notifications"`
	Messages      int                 `json:"messages"`
	Skipped       map[fact.Reason]int `json:"skipped"`
	Read          Read                `json:"read"`
	Clusters      []Coverage          `json:"clusters"`
	BlindSpots    []blindspot.Spot    `json:"blindSpots"`

	groups  []incident.Group
	options Options
}

// IncidentOfDip gives the ID of each outage's incident, by the ID of its dip.
func (r *Result) IncidentOfDip() map[string]string {
	incidents := map[string]string{}
	for _, group := range r.groups {
		for i := range group.Outages {
			incidents[group.Outages[i].Tracking.ID] = group.ID
		}
	}
	return incidents
}

// dipsByEpisode goes by the shares, since a dip lists only its latest episodes. Each copy has only its episode's shares.
func dipsByEpisode(dips []dip.Dip) map[string]dip.List {
	dipsOf := map[string]dip.List{}
	for _, d := range dips {
		sharesOf := map[string][]dip.Share{}
		for _, share := range d.Tracking.Shares {
			sharesOf[share.Episode] = append(sharesOf[share.Episode], share)
		}
		for id, shares := range sharesOf {
			d.Tracking.Shares = shares
			dipsOf[id] = append(dipsOf[id], d)
		}
	}
	return dipsOf
}

// findEpisodes correlates every episode in the input, oldest first.
func (x *Export) findEpisodes(ctx context.Context, dips []dip.Dip) ([]episode.Episode, error) {
	dipsOf := dipsByEpisode(dips)
	lost, episodes := x.LostNodes(), []episode.Episode{}
	for text := range lost {
		id, err := projection.ParseEpisodeID(text)
		if err != nil {
			return nil, err
		}
		if x.options.Router.Ours(id.Cluster) || id.Cluster.IsUnknown() {
			episodes = append(episodes, episode.New(id, x.options.Bucket))
		}
	}
	slices.SortFunc(episodes, episode.Compare)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, e := range episodes {
		if lost[e.PreviousID()] != nil {
			e.Continues = e.PreviousID()
		}
		group.Go(func() error {
			correlator := episode.Correlator{View: x, Dips: dipsOf[e.ID], Rules: x.options.Rules, Archive: x.archive(e.ClusterID())}
			answer, err := correlator.Correlate(ctx, e, episode.Request{Nodes: lost[e.ID]})
			episodes[i] = answer.Episode
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(episodes, func(e episode.Episode) bool { return len(e.Losses) == 0 }), err
}

// Result returns the episodes, dips and incidents, and what was read, skipped and not covered.
func (x *Export) Result(ctx context.Context) (*Result, error) {
	feeds, err := x.Feeds(ctx)
	if err != nil {
		return nil, err
	}
	dips, err := x.findDips(ctx, feeds)
	if err != nil {
		return nil, err
	}
	result := &Result{Dips: dip.Listed(dips), Incidents: []incident.Incident{}, Skipped: x.skipped, Read: x.read, Clusters: []Coverage{}, options: x.options}
	if result.Episodes, err = x.findEpisodes(ctx, dips); err != nil {
		return nil, err
	}
	for _, e := range result.Episodes {
		if post, _ := x.options.Policy.ShouldPost(e); post {
			result.Messages++
		}
	}
	result.groups, result.Notifications = x.findIncidents(dips, feeds)
	for _, group := range result.groups {
		result.Incidents = append(result.Incidents, group.Incident)
		result.Messages += len(x.options.Policy.ByChannel(group.Outages))
	}
	result.BlindSpots = x.findBlindSpots(feeds)
	for _, feed := range feeds {
		result.Clusters = append(result.Clusters, Coverage{
			Cluster: feed.Cluster, Newest: feed.Newest, TrustedSince: feed.TrustedBy(projection.Forever), Gaps: feed.Gaps(),
			RolledBack: x.rolledBack[feed.Cluster], oldest: feed.Oldest,
		})
	}
	return result, nil
}
