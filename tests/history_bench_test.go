//go:build slow

package tests

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/dev/testbed"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/store/document"
)

var historyEpisodes = flag.Int("episodes", 130_000, "the size of BenchmarkHistory's store")

const (
	historyLength    = 88 * 24 * time.Hour
	historyClusters  = 20
	historyServices  = 200
	podsPerLostNode  = 12
	outageEvery      = 10
	historyCeilingMB = 150
)

// BenchmarkHistory gives the peak memory of each command that reads all of a fleet's history.
func BenchmarkHistory(b *testing.B) {
	address := store.SQLiteFile(filepath.Join(b.TempDir(), "nodefall.db"))
	fillHistory(b, address, *historyEpisodes**scale)
	for name, command := range map[string]string{
		"episodes":       "episodes",
		"episodes-json":  "episodes -o json",
		"report":         "report --since 89d",
		"report-json":    "report --since 89d -o json",
		"incidents":      "incidents",
		"incidents-json": "incidents -o json",
		"why":            "why shop/service-0 --cluster prod-0",
	} {
		b.Run(name, func(b *testing.B) {
			cmd := exec.CommandContext(b.Context(), testbed.Binary(b), append(strings.Fields(command), "--store", address.String())...)
			var printed byteCount
			var stderr strings.Builder
			cmd.Stdout, cmd.Stderr = &printed, &stderr
			peak, err := runForPeakMB(cmd)
			require.NoError(b, err, stderr.String())
			cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			report(b, map[string]float64{"peak-MB": peak, "cpu-s": cpu.Seconds(), "printed-MB": float64(printed) / 1e6})
			if *scale == 1 {
				assert.Less(b, peak, float64(historyCeilingMB))
			}
		})
	}
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// runForPeakMB reads /proc while the command runs, since the figure that wait gives includes this process's own peak.
func runForPeakMB(cmd *exec.Cmd) (peak float64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for ticks := time.Tick(5 * time.Millisecond); ; {
		select {
		case err := <-ended:
			return peak, err
		case <-ticks:
			peak = max(peak, peakMB(cmd.Process.Pid))
		}
	}
}

// bulkLoader writes new records thousands to a transaction.
type bulkLoader struct {
	document.Database
	waiting []document.Document
}

func (l *bulkLoader) Update(ctx context.Context, _ []document.Ref, change document.Change) error {
	docs, err := change(nil)
	if l.waiting = append(l.waiting, docs...); err != nil || len(l.waiting) < 5000 {
		return err
	}
	return l.flush(ctx)
}

func (l *bulkLoader) flush(ctx context.Context) error {
	docs := l.waiting
	l.waiting = nil
	return l.Database.Update(ctx, nil, func(map[document.Ref]document.Document) ([]document.Document, error) { return docs, nil })
}

// fillHistory gives each episode a delivery and a dip, and some an incident.
func fillHistory(b *testing.B, address store.Address, episodes int) {
	options := config.Defaults().StoreOptions()
	options.Address = address
	s, err := store.Open(b.Context(), options)
	require.NoError(b, err)
	defer s.Close()
	loader := &bulkLoader{}
	s.Wrap(func(db document.Database) document.Database {
		loader.Database = db
		return loader
	})
	fed := projection.Interval{From: time.Now().UTC().Truncate(time.Hour).Add(-historyLength), To: fact.Instant(time.Now())}
	for n := range episodes {
		cluster := fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: fmt.Sprint("prod-", n%historyClusters)}
		if n < historyClusters {
			require.NoError(b, s.UpdateFeed(b.Context(), cluster, func(f *projection.Feed) {
				f.Source, f.Oldest, f.Newest, f.Pulses = fact.FromLog, fed.From, fed.To, []projection.Interval{fed}
			}))
		}
		at := fed.From.Add(historyLength / time.Duration(episodes) * time.Duration(n)).Truncate(time.Second)
		e := pastEpisode(cluster, at, n)
		require.NoError(b, s.SaveEpisode(b.Context(), store.Guard{}, episode.Episode{}, e))
		_, err := s.UpdateOutbox(b.Context(), e.ID, func(entry *outbox.Entry) {
			entry.Cluster, entry.Since, entry.PostedAt = cluster, at, at.Add(time.Second)
		})
		require.NoError(b, err)
		savePastDip(b, s, e)
	}
	require.NoError(b, loader.flush(b.Context()))
}

// pastEpisode loses one to three Nodes, on which every Pod is of another service.
func pastEpisode(cluster fact.Cluster, at time.Time, n int) episode.Episode {
	turn := n / historyClusters
	first := fact.Loss{At: at, Cause: fact.SpotPreemption, Zone: fmt.Sprint("asia-northeast3-", turn%7), Pool: "spot"}
	e := episode.New(projection.EpisodeOf(cluster, first, 10*time.Minute), 10*time.Minute)
	var verdicts []workload.Row
	for node := range 1 + n%3 {
		id := fact.NewID(fmt.Sprint(n, "/", node))
		loss := episode.Loss{Loss: first, Node: "gke-prod-spot-" + id[:13], NodeUID: id, MachineType: "e2-standard-4", Impact: episode.Settled, UserPods: podsPerLostNode}
		loss.ID = id
		for range podsPerLostNode {
			name := fmt.Sprint("service-", (turn+len(verdicts))%historyServices)
			loss.Pods = append(loss.Pods, episode.Pod{Namespace: "shop", Name: name + "-" + id[:15], UID: id, Class: workload.User, Workload: name, Kind: fact.Deployment})
			service := &workload.Service{Before: 3, Fewest: 2, State: workload.Ready, RecoverySeconds: new(10 + n%90)}
			verdicts = append(verdicts, workload.Row{Namespace: "shop", Kind: fact.Deployment, Name: name, Class: workload.User, Complete: true, Service: service})
		}
		e.Losses = append(e.Losses, loss)
	}
	if turn%outageEvery == 0 {
		verdicts[0].Fewest = 0
	}
	e.Workloads = episode.RollUp(e, verdicts)
	return e
}

func savePastDip(b *testing.B, s *store.Store, e episode.Episode) {
	row, from := e.Workloads[0], e.Losses[0].At
	d := dip.Dip{
		Project: e.Project, Location: e.Location, Cluster: e.Cluster, Namespace: row.Namespace, Service: row.Name,
		Workloads: []dip.Workload{{Kind: row.Kind, Name: row.Name}}, Episodes: []string{e.ID}, Causes: []fact.Cause{fact.SpotPreemption},
		From: from, To: from.Add(time.Minute), End: dip.Recovered, Wanted: 3, Before: 3, Fewest: row.Fewest, Complete: true,
	}
	family := dip.FamilyOf(row.Namespace, fact.Owner{Kind: row.Kind, Name: row.Name})
	d.Tracking = dip.Tracking{ID: e.ID + "/" + d.QualifiedName(), Family: family, Until: d.To}
	if row.Fewest == 0 {
		id := "incident/" + e.ClusterID().String() + "/" + from.Format("20060102T150405Z")
		d.Outage, d.Grades, d.Tracking.Incident = dip.Down, []dip.Grade{{At: from, Outage: dip.Down}}, id
		require.NoError(b, s.SaveIncident(b.Context(), store.Guard{}, incident.Incident{
			ID: id, ShortID: projection.ShortID(id), Project: e.Project, Location: e.Location, Cluster: e.Cluster,
			Start: d.From, End: d.To, Outage: d.Outage, Services: []string{d.QualifiedName()}, Episodes: d.Episodes,
		}))
	}
	require.NoError(b, s.SaveDips(b.Context(), store.Guard{}, []dip.Dip{d}, nil))
}
