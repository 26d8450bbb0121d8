package bootstrap_test

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/app/metrics"
	"github.com/nodefall/nodefall/internal/cli/podquery"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/bootstrap"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/source/snapshot"
	"github.com/nodefall/nodefall/internal/store"
)

const minute = time.Minute

// site is a cluster with one Node and two Pods, which are older than its feed.
type site struct {
	*simulate.Cluster
	bootstrap.Bootstrap
	t       *testing.T
	node    *simulate.Node
	web     *simulate.Workload
	pods    []*simulate.Pod
	metrics *metrics.Metrics
}

func newSite(t *testing.T) *site {
	s := &site{Cluster: simulate.New("prod", time.Now().Add(-2*time.Hour)), t: t, metrics: metrics.New()}
	settings := config.Defaults()
	settings.Store = store.SQLiteFile(filepath.Join(t.TempDir(), "store.db"))
	s.Options, s.Bootstrap.Cluster, s.Progress = settings.IngestOptions(), s.ID.String(), io.Discard
	var err error
	s.Store, err = store.Open(t.Context(), settings.StoreOptions())
	require.NoError(t, err)
	t.Cleanup(func() { s.Store.Close() })
	s.metrics.Watch(s.Store, time.Now)
	s.node, s.web = s.Node("gke-prod-1", "a", -time.Hour), s.Workload(fact.Deployment, "shop", "web")
	s.pods = []*simulate.Pod{s.web.Run(s.node, -50*minute), s.web.Run(s.node, -50*minute)}
	s.Workload("Job", "batch", "done").Run(s.node, -50*minute).Complete(-40 * minute)
	s.Cluster.Take()
	return s
}

func (s *site) feed() {
	for _, entry := range s.Cluster.Take() {
		parsed, err := gkelog.Parse(entry)
		require.NoError(s.t, err)
		_, err = s.Apply(s.t.Context(), parsed.Facts)
		require.NoError(s.t, err)
	}
}

func (s *site) list(at time.Duration) {
	listed := s.Snapshot()
	s.Bootstrap.Take = func(context.Context) (*snapshot.Snapshot, error) {
		return snapshot.ReadFile("-", bytes.NewReader(listed), s.Origin.Add(at))
	}
}

func (s *site) run() *bootstrap.Result {
	result, err := s.Run(s.t.Context())
	require.NoError(s.t, err)
	return result
}

func (s *site) occupancy(at time.Duration) (pods int, trusted bool) {
	o, err := podquery.Finder{View: s.Store, Rules: config.Defaults().Rules()}.OnNode(s.t.Context(), s.node.Name, s.Origin.Add(at))
	require.NoError(s.t, err)
	return len(o.Pods), o.Trusted
}

func (s *site) writes() float64 {
	families, err := s.metrics.Registry.Gather()
	require.NoError(s.t, err)
	total := 0.0
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "nodefall_store_writes_total" {
				total += series.GetCounter().GetValue()
			}
		}
	}
	return total
}

func TestVerifyWritesNothingAndASecondRunChangesNothing(t *testing.T) {
	s := newSite(t)
	s.list(0)
	s.Verify = true
	assert.Len(t, s.run().OnlyInCluster, 3)
	assert.Zero(t, s.writes())

	s.Verify = false
	first := s.run()
	assert.True(t, first.Empty())
	assert.Equal(t, fact.Instant(s.Origin), first.TrustedSince)

	writes := s.writes()
	s.list(minute)
	assert.Equal(t, first.TrustedSince, s.run().TrustedSince)
	assert.InDelta(t, writes, s.writes(), 0)
}

func TestOnlyANewTrustTimeWakesUnknownEpisodes(t *testing.T) {
	s := newSite(t)
	empty := episode.New(projection.EpisodeID{Cluster: s.ID, Group: s.node.Zone, Start: s.Origin.Add(-time.Hour).Truncate(minute)}, minute)
	unknown := empty
	unknown.Losses = []episode.Loss{{Loss: fact.Loss{ID: "loss", At: empty.Start}, Impact: episode.Unknown}}
	require.NoError(t, s.Store.SaveEpisode(t.Context(), store.Guard{}, empty, unknown))
	s.list(0)
	result := s.run()
	assert.Equal(t, []string{unknown.ID}, result.Wake)
	assert.Equal(t, []ingest.Wake{
		{Workflow: unknown.ID, Node: unknown.Losses[0].Node},
		{Workflow: follow.WorkflowID(s.ID), News: follow.News{All: true}},
	}, result.LostNodes)
	assert.Empty(t, s.run().Wake)
}

func TestASeedNeverOverwritesANewerFact(t *testing.T) {
	s := newSite(t)
	s.list(0)
	s.pods[0].Delete(10*time.Second, 0)
	s.Pulses(0, 2*minute)
	s.feed()
	assert.True(t, s.run().Empty())
	pods, trusted := s.occupancy(minute)
	assert.Equal(t, 1, pods)
	assert.True(t, trusted)
}

func TestADifferenceThatNothingExplainsWithholdsTrust(t *testing.T) {
	s := newSite(t)
	object := s.web.Run(s.node, -10*minute)
	s.feed()
	object.Delete(-5*minute, 0)
	s.Cluster.Take()
	s.list(0)
	result := s.run()
	var text strings.Builder
	require.NoError(t, result.WriteText(&text))
	assert.Contains(t, text.String(), "shop/"+object.Name)
	assert.Zero(t, result.TrustedSince)

	s.Prune = true
	result = s.run()
	assert.Equal(t, 1, result.Ended)
	assert.NotZero(t, result.TrustedSince)
}

func TestTheSecondComparisonCatchesAFeedThatIsNotFollowing(t *testing.T) {
	s := newSite(t)
	s.list(0)
	first := s.Bootstrap.Take
	s.web.Run(s.node, minute)
	s.list(3 * minute)
	takes := []func(context.Context) (*snapshot.Snapshot, error){first, s.Bootstrap.Take}
	s.Bootstrap.Take = func(ctx context.Context) (*snapshot.Snapshot, error) {
		defer func() { takes = takes[1:] }()
		return takes[0](ctx)
	}
	result := s.run()
	assert.Len(t, result.OnlyInCluster, 1)
	assert.Zero(t, result.TrustedSince)
}

func TestALaterBootstrapRestoresTrustAfterAGap(t *testing.T) {
	s := newSite(t)
	s.list(0)
	s.run()
	s.Pulses(0, minute)
	s.feed()
	s.pods[0].Delete(5*minute, 0)
	s.web.Run(s.node, 5*minute)
	s.web.Run(s.node, 5*minute)
	s.Cluster.Take()
	s.Pulses(20*minute, 30*minute)
	s.feed()
	_, trusted := s.occupancy(25 * minute)
	assert.False(t, trusted)

	s.list(22 * minute)
	assert.True(t, s.run().Empty())
	pods, trusted := s.occupancy(25 * minute)
	assert.Equal(t, 3, pods)
	assert.True(t, trusted)
}

func TestAGKEClusterThatWasNeverHeardOfNeedsItsFullName(t *testing.T) {
	s := newSite(t)
	s.list(0)
	s.Bootstrap.Cluster = "prod"
	_, err := s.Run(t.Context())
	require.ErrorContains(t, err, "--cluster PROJECT/LOCATION/prod")
	s.Pulses(0, 0)
	s.feed()
	assert.Equal(t, s.ID, s.run().Cluster)
}

func TestAFileThatIsNoWholeSnapshotIsRefused(t *testing.T) {
	whole := string(newSite(t).Snapshot())
	for file, want := range map[string]string{
		"":                           "0 Nodes",
		whole[:len(whole)/2]:         "cut off",
		"apiVersion: v1\nkind: List": "not valid JSON",
		"[]":                         "not a Kubernetes list",
		strings.ReplaceAll(whole, `"kind":"Node"`, `"kind":"Service"`): "0 Nodes",
		strings.ReplaceAll(whole, `"uid"`, `"id"`):                     "not from a live cluster",
	} {
		_, err := snapshot.ReadFile("-", strings.NewReader(file), time.Time{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "kubectl get nodes,pods -A -o json")
	}
	_, err := snapshot.ReadFile("-", strings.NewReader(whole), time.Now().Add(-9*time.Hour))
	assert.ErrorContains(t, err, "time zone")
}

func TestASeededNodeWakesTheEpisodeOfItsWaitingVM(t *testing.T) {
	s := newSite(t)
	s.list(0)
	s.node.Preempt(-minute)
	s.feed()
	id := projection.EpisodeOf(s.ID, fact.Loss{At: s.Origin.Add(-minute), Zone: s.node.Zone}, s.Bucket).String()
	result := s.run()
	assert.Equal(t, []string{id}, result.Wake)
	assert.Contains(t, result.LostNodes, ingest.Wake{Workflow: id, Node: s.node.Name})
}
