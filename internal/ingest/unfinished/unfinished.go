// Package unfinished reads from the store which workflows have work to do, so that lost ones can be started again.
package unfinished

import (
	"context"
	"errors"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
)

// Kind is a kind of workflow, by its name in Temporal.
type Kind string

// The kinds of workflow that are rebuilt. Dips starts a cluster's Signals.
const (
	Episode    Kind = "Episode"
	Dips       Kind = "Dips"
	Incident   Kind = "Incident"
	Silence    Kind = "Silence"
	PostReport Kind = "PostReport"
)

// Kinds lists them.
var Kinds = []Kind{Episode, Dips, Incident, Silence, PostReport}

// Workflow is what it takes to start one again.
type Workflow struct {
	Kind    Kind
	ID      string
	Cluster fact.Cluster
	// Since is, for Dips, the event time from which to work again and, for a Silence, its start.
	Since time.Time
	// NeverRan is set for an Episode that has losses and no record.
	NeverRan bool
}

// Finder reads a store.
type Finder struct {
	Store *store.Store
	ingest.Options
	// Grace, QuietPeriod and ClusterWait say how long episodes and incidents keep their workflows.
	Grace, QuietPeriod, ClusterWait time.Duration
}

// Current lists the workflows that should be running now, or have only just closed. One may come twice.
// It makes a few small queries. If one fails, the others' findings are still returned.
func (f Finder) Current(ctx context.Context, feeds []projection.Feed) ([]Workflow, error) {
	now := f.Now()
	var all []Workflow
	var failures error
	add := func(found []Workflow, err error) {
		all, failures = append(all, found...), errors.Join(failures, err)
	}
	for _, feed := range feeds {
		add(f.followed(ctx, feed))
		add(f.paging(ctx, feed.Cluster))
	}
	add(f.incidents(ctx, now.Add(-f.QuietPeriod)))
	add(f.episodes(ctx, now.Add(-f.Grace-f.ClusterWait)))
	add(ofMessages(ctx, f.Store.NeedsSending))
	add(ofMessages(ctx, f.Store.OpenSilences))
	return all, failures
}

// followed leaves out a feed that is behind. Its workflow has closed, and the feed will start it again.
func (f Finder) followed(ctx context.Context, feed projection.Feed) ([]Workflow, error) {
	followed, err := f.Store.FollowedCluster(ctx, feed.Cluster)
	if err != nil || !followed.Active || followed.FeedBehind {
		return nil, err
	}
	return []Workflow{dipsOf(feed.Cluster, f.recentSince(feed, feed.Newest))}, nil
}

func dipsOf(cluster fact.Cluster, since time.Time) Workflow {
	return Workflow{Kind: Dips, ID: follow.WorkflowID(cluster), Cluster: cluster, Since: since}
}

// paging finds the incidents that have a page to send or to resolve, however long ago they ended.
func (f Finder) paging(ctx context.Context, cluster fact.Cluster) (found []Workflow, err error) {
	logs, err := f.Store.UnfinishedPages(ctx, cluster)
	for _, log := range logs {
		for _, p := range log.Pages {
			if !p.Finished() {
				found = append(found, Workflow{Kind: Incident, ID: p.Incident, Cluster: cluster})
			}
		}
	}
	return found, err
}

func (f Finder) incidents(ctx context.Context, since time.Time) (found []Workflow, err error) {
	incidents, err := f.Store.Incidents(ctx, since)
	for _, i := range incidents {
		found = append(found, Workflow{Kind: Incident, ID: i.ID, Cluster: i.ClusterID()})
	}
	return found, err
}

func (f Finder) episodes(ctx context.Context, since time.Time) (found []Workflow, err error) {
	episodes, err := f.Store.EpisodesWithoutLosses(ctx, since)
	for _, e := range episodes {
		found = append(found, Workflow{Kind: Episode, ID: e.ID, Cluster: e.ClusterID()})
	}
	return found, err
}

// ofMessages finds the workflow that keeps each message.
func ofMessages(ctx context.Context, list func(context.Context) ([]outbox.Entry, error)) (found []Workflow, err error) {
	entries, err := list(ctx)
	for _, e := range entries {
		switch {
		case e.Incident != "":
			found = append(found, Workflow{Kind: Incident, ID: e.Incident, Cluster: e.Cluster})
		case e.IsSilence():
			found = append(found, Workflow{Kind: Silence, ID: e.ID, Cluster: e.Cluster, Since: e.Since})
		case e.IsReport():
			found = append(found, Workflow{Kind: PostReport, ID: e.ID, Cluster: e.Cluster})
		case e.IsEpisode():
			found = append(found, Workflow{Kind: Episode, ID: e.ID, Cluster: e.Cluster})
		}
	}
	return found, err
}
