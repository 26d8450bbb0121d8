package report

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/core/workload"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

var (
	monday = time.Date(2026, 3, 9, 0, 0, 0, 0, time.UTC)
	prod   = fact.Cluster{Project: "acme", Location: "asia-northeast3", Name: "prod"}
)

// history is a store whose feed has had no gap for a month up to Monday.
type history struct {
	testing.TB
	store   *store.Store
	options Options
	serial  int
}

func newHistory(tb testing.TB) *history {
	const kept = 90 * 24 * time.Hour
	h := &history{TB: tb, options: Options{PulseGap: 5 * time.Minute, EpisodeRetention: timetext.Duration(kept), Now: monday}}
	h.options.Rules.SystemNamespaces = []string{"kube-system"}
	options := store.Options{
		Address: store.SQLiteFile(filepath.Join(tb.TempDir(), "nodefall.db")), Now: func() time.Time { return monday },
		PodRetention: kept / 30, NodeRetention: kept / 3, EpisodeRetention: kept,
	}
	var err error
	h.store, err = store.Open(tb.Context(), options)
	require.NoError(tb, err)
	tb.Cleanup(func() { h.store.Close() })
	h.pulses(30*24*time.Hour, 0)
	return h
}

// pulses sets the feed's intervals, each as two ages.
func (h *history) pulses(ages ...time.Duration) {
	require.NoError(h, h.store.UpdateFeed(h.Context(), prod, func(f *projection.Feed) {
		f.Source, f.Pulses, f.Oldest = fact.FromLog, nil, monday.Add(-ages[0])
		f.Trusted = []time.Time{f.Oldest}
		f.Kinds, f.Readiness = []fact.Kind{fact.PodBound, fact.PodCreated, fact.PodStatus}, true
		for i := 0; i < len(ages); i += 2 {
			f.Newest = monday.Add(-ages[i+1])
			f.Pulses = append(f.Pulses, projection.Interval{From: monday.Add(-ages[i]), To: f.Newest})
		}
	}))
}

// loss is a settled preemption that hits one Pod of each named Deployment in the namespace shop.
func (h *history) loss(age time.Duration, deployments ...string) episode.Loss {
	h.serial++
	l := episode.Loss{
		Loss: fact.Loss{ID: fmt.Sprint(h.serial), At: monday.Add(-age), Cause: fact.SpotPreemption, Zone: "asia-northeast3-a", Pool: "spot"},
		Node: "gke-prod-spot-1a2b3c4d-" + fact.NewID(fmt.Sprint(h.serial))[:4], MachineType: "e2-standard-4", Impact: episode.Settled, UserPods: len(deployments),
	}
	for i, name := range deployments {
		l.Pods = append(l.Pods, episode.Pod{Namespace: "shop", Name: fmt.Sprint(name, h.serial, "-", i), Class: workload.User, Workload: name, Kind: fact.Deployment})
	}
	return l
}

func drained(l episode.Loss) episode.Loss {
	l.Voluntary, l.Cause, l.Drain = true, fact.Consolidation, &fact.Drain{}
	return l
}

// verdict is a service that had two Pods, and was back after so many seconds, or not at all if they are negative.
func verdict(name string, fewest, seconds int, rules ...advice.Name) workload.Row {
	service := &workload.Service{ServiceName: name, Before: 2, Fewest: fewest, State: workload.Ready, RecoverySeconds: &seconds, Rules: rules}
	if seconds < 0 {
		service.State, service.RecoverySeconds = workload.Waiting, nil
	}
	return workload.Row{Namespace: "shop", Kind: fact.Deployment, Name: name, Class: workload.User, Complete: true, Service: service}
}

func (h *history) save(losses []episode.Loss, verdicts ...workload.Row) episode.Episode {
	e := episode.New(projection.EpisodeOf(prod, losses[0].Loss, 10*time.Minute), 10*time.Minute)
	e.Losses = losses
	e.Workloads = episode.RollUp(e, verdicts)
	require.NoError(h, h.store.SaveEpisode(h.Context(), store.Guard{}, episode.Episode{}, e))
	return e
}

// dipOf is a service in the namespace shop that falls from two Pods to one, and is whole again after so many seconds.
func dipOf(name string, age time.Duration, seconds int) dip.Dip {
	from := monday.Add(-age)
	to := from.Add(time.Duration(seconds) * time.Second)
	step := func(quarter time.Duration) time.Time { return from.Add(to.Sub(from) * quarter / 4) }
	return dip.Dip{
		Project: prod.Project, Location: prod.Location, Cluster: prod.Name, Namespace: "shop", Service: name,
		Workloads: []dip.Workload{{Kind: fact.Deployment, Name: name}}, Causes: []fact.Cause{fact.SpotPreemption},
		From: from, To: to, End: dip.Recovered, Wanted: 2, Before: 2, Fewest: 1, Complete: true,
		Counts:       []dip.Count{{At: from, Ready: 1, Wanted: 2}, {At: to, Ready: 2, Wanted: 2}},
		Replacements: []dip.Replacement{{Created: from, Scheduled: step(2), Running: step(3), Ready: to}},
	}
}

// down is a dip that is at zero throughout.
func down(name string, age time.Duration, seconds int, rules ...advice.Name) dip.Dip {
	d := dipOf(name, age, seconds)
	d.Outage, d.Fewest, d.Counts[0].Ready, d.SecondsAtZero, d.Advice = dip.Down, 0, 0, seconds, rules
	d.Tracking.Incident = "incident/" + prod.String() + "/" + d.From.Format("20060102T150405Z")
	return d
}

func alone(d dip.Dip) dip.Dip {
	d.Wanted, d.Before, d.Advice = 1, 1, []advice.Name{advice.SingleReplica}
	return d
}

func unended(d dip.Dip) dip.Dip {
	d.To, d.End, d.Counts, d.Tracking.AsOf = time.Time{}, "", d.Counts[:1], d.From
	d.Replacements = []dip.Replacement{{Created: d.From, Held: []dip.Hold{{Obstacle: fact.Unschedulable, At: d.From}}}}
	d.Stuck = []fact.Obstacle{fact.Unschedulable}
	return d
}

func (h *history) saveDips(dips ...dip.Dip) {
	for i := range dips {
		d := &dips[i]
		d.Tracking.ID, d.Tracking.Until = fact.NewID(d.QualifiedName(), d.From.String()), d.Span().To
		d.Tracking.Family = dip.FamilyOf(d.Namespace, fact.Owner{Kind: d.Kind(), Name: d.Service})
	}
	require.NoError(h, h.store.SaveDips(h.Context(), store.Guard{}, dips, nil))
}

// nodes adds some that have run since before the feed began.
func (h *history) nodes(count int, labels fact.Node) {
	var keys []string
	for range count {
		h.serial++
		keys = append(keys, projection.NodeKey(prod, fmt.Sprint("node-", h.serial)))
	}
	require.NoError(h, h.store.UpdateNodes(h.Context(), keys, func(key string, node *projection.Node) bool {
		seen := fact.Event{ID: key, Kind: fact.NodeSeen, At: monday.AddDate(0, -2, 0), UID: key, Node: &labels}
		*node = projection.Node{Cluster: prod, Name: filepath.Base(key), Events: []fact.Event{seen}}
		return true
	}))
}

func spotIn(zone string) fact.Node {
	return fact.Node{Zone: "asia-northeast3-" + zone, Pool: "spot", MachineType: "e2-standard-4", Spot: true}
}

func (h *history) deliver(e episode.Episode, after time.Duration, hold outbox.State) {
	_, err := h.store.UpdateOutbox(h.Context(), e.ID, func(entry *outbox.Entry) {
		if entry.Cluster, entry.Since, entry.Suppressed = prod, e.Losses[0].At, hold; hold == "" {
			entry.PostedAt = entry.Since.Add(after)
		}
	})
	require.NoError(h, err)
}

func (h *history) report(since timetext.Bound) *Report {
	h.options.Since = since
	r, err := FromStore(h.Context(), h.store, h.options)
	require.NoError(h, err)
	return r
}

// busyWeeks has preemptions, drains, a gap in the feed and a few hurt services, in this week and the one before.
func (h *history) busyWeeks() {
	random := rand.New(rand.NewPCG(1, 2))
	services := []string{"web", "search", "cart", "catalog", "images", "mail", "ranking", "reviews", "session", "stock", "tax", "gateway"}
	h.pulses(30*24*time.Hour, 100*time.Hour, 97*time.Hour, 0)
	h.options.Prices = Prices{Currency: "USD", MachineTypes: []Price{{Name: "e2-standard-4", Spot: 0.05, Standard: 0.17}}}
	for _, zone := range []string{"a", "b", "c"} {
		h.nodes(10, spotIn(zone))
		h.nodes(2, fact.Node{Zone: "asia-northeast3-" + zone, Pool: "default", MachineType: "n2d-highmem-8"})
	}
	var dips []dip.Dip
	for i := range 140 {
		age := time.Duration(i*140+10*random.IntN(14)+9) * time.Minute
		name, seconds := services[random.IntN(1+random.IntN(len(services)))], 8+4*int(random.ExpFloat64()*10)
		l, d := h.loss(age, name), dipOf(name, age, seconds)
		l.Zone, l.SystemPods = "asia-northeast3-"+string("aaaabc"[random.IntN(6)]), 3
		var hold outbox.State
		if i%4 == 0 {
			l, hold = drained(l), outbox.Withheld
			l.Cause, l.Pool, l.MachineType = []fact.Cause{fact.Consolidation, fact.Drift}[i%3/2], "default", "n2d-highmem-8"
			d.Causes = []fact.Cause{l.Cause}
		}
		switch i {
		case 9, 41, 51, 90:
			d = down("payments", age, 60+4*i, advice.SharedNode, advice.AllOnSpot)
		case 30:
			d = down("payments", age, 48, advice.AllOnSpot)
		case 14, 33:
			d = alone(down("wiki", age, 400))
		case 100:
			d = down("ledger", age, 32, advice.SharedNode)
		}
		dips = append(dips, d)
		h.deliver(h.save([]episode.Loss{l}, verdict(name, 1, seconds)), time.Duration(2000+random.IntN(9000))*time.Millisecond, hold)
	}
	h.saveDips(dips...)
}

// storm takes 1,000 Nodes and 30,000 Pods of 1,000 services in one episode.
func (h *history) storm() {
	var losses []episode.Loss
	var verdicts []workload.Row
	var dips []dip.Dip
	for i := range 1000 {
		services := make([]string, 30)
		for j := range services {
			services[j] = fmt.Sprint("service-", (i+j)%1000)
		}
		l := h.loss(50*time.Hour-time.Duration(i)*100*time.Millisecond, services...)
		l.Pool = fmt.Sprint("pool-", i%40)
		row := verdict(services[0], i%2, i%700-20, advice.AllOnSpot)
		row.SharedNode = l.Node
		losses, verdicts = append(losses, l), append(verdicts, row)
		dips = append(dips, down(services[0], 50*time.Hour, 4+i%700, advice.AllOnSpot))
	}
	h.saveDips(dips...)
	h.deliver(h.save(losses, verdicts...), 3*time.Second, "")
	h.save([]episode.Loss{h.loss(120*time.Hour, "web")}, verdict("web", 1, 12))
}
