package timeline

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/ingest"
	"github.com/nodefall/nodefall/internal/ingest/follow"
	"github.com/nodefall/nodefall/internal/notify/announce"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/source/gkelog"
	"github.com/nodefall/nodefall/internal/store"
)

const (
	sec    = time.Second
	minute = time.Minute
	// lossAt is two minutes before midnight.
	lossAt = 10 * minute
)

var origin = time.Date(2026, 3, 3, 23, 48, 0, 0, time.UTC)

// install is the live pipeline on SQLite, without Temporal and Slack, and with a clock that the test moves.
type install struct {
	*simulate.Cluster
	t        *testing.T
	settings *config.Settings
	store    *store.Store
	now      time.Time
	// waiting are the facts that have not happened yet.
	waiting []fact.Fact
}

func newInstall(t *testing.T) *install {
	in := &install{Cluster: simulate.New("prod", origin), t: t, settings: config.Defaults(), now: origin}
	in.settings.Mentions = []config.Mention{{Namespaces: []string{"payments"}, Group: "S0PAYMENTS"}}
	options := in.settings.StoreOptions()
	options.Address = store.SQLiteFile(filepath.Join(t.TempDir(), "nodefall.db"))
	options.Now = in.clock
	var err error
	in.store, err = store.Open(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { in.store.Close() })
	return in
}

func (in *install) clock() time.Time { return in.now }

// trust does what a bootstrap at the origin would.
func (in *install) trust() {
	require.NoError(in.t, in.store.UpdateFeed(in.t.Context(), in.ID, func(f *projection.Feed) { f.Trust(in.Origin) }))
}

// runTo stops the clock at each offset, and lets the pipeline do all that is due by then.
func (in *install) runTo(offsets ...time.Duration) {
	for _, entry := range in.Take() {
		parsed, err := gkelog.Parse(entry)
		require.NoError(in.t, err)
		in.waiting = append(in.waiting, parsed.Facts...)
	}
	slices.SortStableFunc(in.waiting, func(a, b fact.Fact) int { return a.At.Compare(b.At) })
	for _, offset := range offsets {
		in.now = in.Origin.Add(offset)
		var due []fact.Fact
		for len(in.waiting) > 0 && !in.waiting[0].At.After(in.now) {
			due, in.waiting = append(due, in.waiting[0]), in.waiting[1:]
		}
		in.follow(in.apply(due))
		in.announce()
	}
}

func (in *install) apply(facts []fact.Fact) (news []follow.News) {
	projector := ingest.Projector{Store: in.store, Options: in.settings.IngestOptions()}
	projector.Now = in.clock
	results, err := projector.Apply(in.t.Context(), facts)
	require.NoError(in.t, err)
	for _, result := range results {
		for _, wake := range result.Wakes {
			// An episode's workflow would pass its Nodes on.
			news = append(news, wake.News, follow.News{LostNode: wake.Node, Since: in.Origin})
		}
	}
	return follow.Merge(news)
}

func (in *install) follow(news []follow.News) {
	follower := follow.Follower{Store: in.store, Rules: in.settings.Rules().Rules, QuietPeriod: in.settings.QuietPeriod.Get(), Now: in.clock}
	follower.Wake = func(context.Context, []string) error { return nil }
	_, err := follower.Follow(in.t.Context(), in.guard(follow.WorkflowID(in.ID)), in.ID, news, false)
	require.NoError(in.t, err)
}

func (in *install) guard(workflow string) store.Guard {
	guard, err := in.store.Guard(in.t.Context(), workflow)
	require.NoError(in.t, err)
	return guard
}

func (in *install) announce() {
	announcer := announce.Announcer{
		Store: in.store, Policy: in.settings.AlarmPolicy(), Renderer: in.settings.Renderer(), Now: in.clock, Log: slog.New(slog.DiscardHandler),
	}
	for _, i := range in.incidents() {
		result, err := announcer.Announce(in.t.Context(), in.guard(i.ID), i.ID)
		require.NoError(in.t, err)
		for _, entry := range result.Entries {
			in.updateEntry(entry.ID, in.deliver)
		}
	}
}

// deliver has Slack accept what the entry has to say.
func (in *install) deliver(e *outbox.Entry) {
	channel := e.Route
	if channel == "" {
		channel = "C0ALERTS"
	}
	post := func(kind outbox.MessageKind) {
		e.AttemptArrived(e.BeginAttempt(kind, channel, in.now, in.now), strconv.FormatInt(in.now.Unix(), 10), in.now, in.now)
	}
	if e.Post.TS == "" {
		post(outbox.Main)
	}
	if reply := e.PendingReply(); reply != nil {
		post(reply.Kind)
	}
	e.Edited(e.Post.TS, e.Desired)
}

func (in *install) updateEntry(id string, change func(*outbox.Entry)) {
	_, err := in.store.UpdateOutbox(in.t.Context(), id, change)
	require.NoError(in.t, err)
}

func (in *install) incidents() []incident.Incident {
	incidents, err := in.store.Incidents(in.t.Context(), time.Time{})
	require.NoError(in.t, err)
	return incidents
}

// saveIncident stores made-up outages as one incident, for what the simulator is too slow or too well-behaved to make.
func (in *install) saveIncident(outages ...dip.Dip) {
	g := incident.Regroup(outages, nil, time.Hour)[0]
	for n := range outages {
		outages[n].Tracking = dip.Tracking{ID: strconv.Itoa(n), Family: dip.Family(outages[n].QualifiedName()), Incident: g.ID, Until: outages[n].Span().To}
	}
	workflow := follow.WorkflowID(in.ID)
	require.NoError(in.t, in.store.SaveDips(in.t.Context(), in.guard(workflow), outages, nil))
	require.NoError(in.t, in.store.SaveIncident(in.t.Context(), in.guard(workflow), g.Incident))
}

// stuckReplacement takes both Pods of payments/api, one of whose replacements is held up until after midnight.
// shop/web loses one Pod of three, which is no outage.
func (in *install) stuckReplacement() {
	lost, spare := in.Node("gke-prod-spot-1", "a", 0), in.Node("gke-prod-spot-2", "a", 0)
	api, web := in.Workload(fact.Deployment, "payments", "api"), in.Workload(fact.Deployment, "shop", "web")
	api.Run(lost, sec).ShutDown(lossAt + sec)
	api.Run(lost, sec).ShutDown(lossAt + sec)
	web.Run(lost, sec).ShutDown(lossAt + sec)
	web.Run(spare, sec)
	web.Run(spare, sec)
	lost.Preempt(lossAt)
	web.Run(spare, lossAt+5*sec)
	api.Create(lossAt+5*sec).Bind(spare, lossAt+6*sec).Waiting(lossAt+20*sec, "ImagePullBackOff").Ready(lossAt + 3*minute)
	api.Create(lossAt+5*sec).Unschedulable(lossAt+6*sec, "0/1 nodes are available: 1 Insufficient cpu.").
		Bind(spare, lossAt+6*minute).Ready(lossAt + 6*minute + 29*sec)
}

// finishedIncident is stuckReplacement, from its start to the all-clear.
func finishedIncident(t *testing.T) *install {
	in := newInstall(t)
	in.trust()
	in.Pulses(0, 20*minute)
	in.stuckReplacement()
	in.runTo(lossAt+2*sec, lossAt+4*minute, lossAt+6*minute+30*sec, 20*minute)
	return in
}

func (in *install) reader() Reader {
	return Reader{Store: in.store, Renderer: in.settings.Renderer(), PulseGap: in.settings.PulseGap.Get(), Now: in.now}
}

// listed is a listing, and what its JSON holds.
type listed struct {
	*Listing `json:"-"`
	Records
}

func (in *install) list(q Query) *listed {
	l := &listed{Listing: in.reader().List(in.t.Context(), q)}
	var out bytes.Buffer
	require.NoError(in.t, l.WriteJSON(&out))
	require.NoError(in.t, json.Unmarshal(out.Bytes(), &l.Records))
	return l
}

// story tells the first incident.
func (in *install) story() *Story {
	s, err := in.reader().Tell(in.t.Context(), in.incidents()[0].ShortID)
	require.NoError(in.t, err)
	return s
}

func written(t *testing.T, write func(io.Writer) error) string {
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

func asJSON[Answer *Story | *listed](t *testing.T, answer Answer) string {
	encoded, err := json.Marshal(answer)
	require.NoError(t, err)
	return string(encoded)
}

// forPeople gives the story in each format but JSON.
func forPeople(t *testing.T, s *Story) map[string]string {
	return map[string]string{"text": written(t, s.WriteText), "markdown": written(t, s.WriteMarkdown), "html": written(t, s.WriteHTML)}
}

// neverReplaced takes both Pods of payments/api, and gives it no others.
func (in *install) neverReplaced() {
	lost := in.Node("gke-prod-spot-1", "a", 0)
	api := in.Workload(fact.Deployment, "payments", "api")
	api.Run(lost, sec).ShutDown(lossAt + sec)
	api.Run(lost, sec).ShutDown(lossAt + sec)
	lost.Preempt(lossAt)
}

// followAgain works every dip out again, as `recorrelate` does.
func (in *install) followAgain() {
	in.follow([]follow.News{{All: true, Since: in.Origin}})
	in.announce()
}
