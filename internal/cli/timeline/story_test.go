package timeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/store"
)

func TestAnIncidentIsToldInOrder(t *testing.T) {
	assert.Equal(t, `Incident 5dd49e28db
prod: payments/api is back, 2 of 2 ready

ID:             incident/acme/asia-northeast3/prod/20260303T235800Z
When:           2026-03-03 23:58:00 to 2026-03-04 00:04:29 UTC, over after 6 min 29 s
Impact:         1 service, at worst down; 2 hits on Pods, from 1 lost Node
Cause:          Spot preemption
Episodes:       809a52a4bf
Delivery:       delivered, channel C0ALERTS
Notifications:  2

SERVICE       OUTAGE  FROM      DURATION    LOWEST        AT ZERO  HELD UP BY
payments/api  down    23:58:00  6 min 29 s  0 of 2 ready  3 min    failed scheduling (no room); a failed image pull

What to change
all-on-spot (payments/api): Keep a floor of replicas on standard Nodes, in a second Deployment with the same Pod labels.
shared-node (payments/api): Add a required Pod anti-affinity on kubernetes.io/hostname, or a DoNotSchedule hostname spread with maxSkew: 1 and minDomains: 2.

2026-03-03 (UTC)
23:58:00  Spot preemption: 1 Node lost, gke-prod-spot-1, in episode 809a52a4bf
23:58:00  payments/api: 2 Pods hit: api-14c2529eb-5ded9, api-14c2529eb-98431 on gke-prod-spot-1
23:58:00  payments/api is down
23:58:02  Posted in C0ALERTS
23:58:02  Notified S0PAYMENTS in C0ALERTS: outage, payments/api
23:58:05  payments/api: 2 replacements created: api-14c2529eb-0174d, api-14c2529eb-36807
23:58:06  payments/api: 1 replacement scheduled: api-14c2529eb-0174d on gke-prod-spot-2
23:58:06  payments/api: 1 replacement held up by failed scheduling: api-14c2529eb-36807
23:58:20  payments/api: 1 replacement held up by a failed image pull: api-14c2529eb-0174d

2026-03-04 (UTC)
00:01:00  payments/api: 1 replacement ready: api-14c2529eb-0174d
00:04:00  payments/api: 1 replacement scheduled: api-14c2529eb-36807 on gke-prod-spot-2
00:04:29  payments/api: 1 replacement ready: api-14c2529eb-36807
00:04:29  payments/api is back, 2 of 2 ready
00:04:30  Notified S0PAYMENTS in C0ALERTS: all clear, payments/api
`, written(t, finishedIncident(t).story().WriteText))
}

func TestAFullIDWorksAndAnUnknownOneIsRefused(t *testing.T) {
	in := finishedIncident(t)
	story, err := in.reader().Tell(t.Context(), in.incidents()[0].ID)
	require.NoError(t, err)
	assert.JSONEq(t, asJSON(t, in.story()), asJSON(t, story))
	_, err = in.reader().Tell(t.Context(), "0123456789")
	assert.ErrorIs(t, err, store.ErrNoIncident)
}

func TestTheTimelineOutlivesThePodRecords(t *testing.T) {
	in := finishedIncident(t)
	podsOnLostNode := func() []projection.Pod {
		pods, err := in.store.Pods(t.Context(), projection.PodQuery{Cluster: in.ID, Index: projection.ByNode, Values: []string{"gke-prod-spot-1"}})
		require.NoError(t, err)
		return pods
	}
	before := in.story()
	require.NotEmpty(t, podsOnLostNode())

	in.now = in.now.Add(in.settings.PodRetention.Get() + 48*time.Hour)
	require.NoError(t, in.store.Sweep(t.Context()))
	require.Empty(t, podsOnLostNode())
	assert.JSONEq(t, asJSON(t, before), asJSON(t, in.story()))
	assert.Equal(t, forPeople(t, before), forPeople(t, in.story()))
}

func TestAnOutageThatLastsIsCountedAsFarAsTheFeedHasGot(t *testing.T) {
	in := newInstall(t)
	in.trust()
	in.Pulses(0, 40*minute)
	in.neverReplaced()
	in.runTo(lossAt+2*sec, 20*minute, 40*minute)
	assert.Equal(t, 1800, in.story().Dips[0].SecondsAtZero)
	assert.Equal(t, 1800, in.list(Query{}).Dips[0].SecondsAtZero)
	assert.Regexp(t, `30 min so far +0 of 2 ready +30 min so far`, written(t, in.story().WriteText))
	assert.Regexp(t, `going on .* payments/api is down`, written(t, in.list(Query{}).WriteText))

	in.now = in.now.Add(5 * time.Hour)
	assert.Equal(t, 1800, in.story().Dips[0].SecondsAtZero)
	assert.Contains(t, written(t, in.story().WriteText), "The feed is behind: this is how things stood at 2026-03-04 00:28:00 UTC.")
	assert.Contains(t, written(t, in.list(Query{}).WriteText), "(the feed is behind)")
}

func incidentWithGap(t *testing.T) *install {
	in := newInstall(t)
	in.trust()
	in.Pulses(0, lossAt+minute)
	in.Pulses(lossAt+21*minute, 50*minute)
	lost, spare := in.Node("gke-prod-spot-1", "a", 0), in.Node("gke-prod-spot-2", "a", 0)
	api := in.Workload(fact.Deployment, "payments", "api")
	for _, backAfter := range []time.Duration{25 * minute, 30 * minute} {
		api.Run(lost, sec).ShutDown(lossAt + sec)
		api.Create(lossAt+5*sec).Bind(spare, lossAt+6*sec).Ready(lossAt + backAfter)
	}
	lost.Preempt(lossAt)
	in.runTo(lossAt+2*sec, 50*minute)
	return in
}

func TestAGapIsNamedAndItsCountsNeverPassForComplete(t *testing.T) {
	story := incidentWithGap(t).story()
	for format, out := range forPeople(t, story) {
		assert.Contains(t, out, "the feed had a gap", format)
		assert.Contains(t, out, "The feed was silent until 2026-03-04 00:19:00 (20 min)", format)
		assert.Contains(t, out, "0 of 2 ready (counts incomplete)", format)
		assert.Contains(t, out, "is back, 2 of 2 ready (counts incomplete)", format)
		assert.Contains(t, out, "at least 2 hits", format)
		assert.Contains(t, out, "gaps included", format)
		assert.NotContains(t, out, "What to change", format)
	}
	assert.Contains(t, written(t, story.WriteHTML), `<rect class="gap"`)
	assert.NotContains(t, written(t, story.WriteHTML), `<tr class="good"`)
}

// outage is a service that lost all its Pods, one on each Node, and was back after ten minutes.
func (in *install) outage(service string, pods int) dip.Dip {
	from, to := origin.Add(lossAt), origin.Add(lossAt+10*minute)
	episode := "acme/asia-northeast3/prod/asia-northeast3-a/20260303T2350Z"
	d := dip.Dip{
		Project: in.ID.Project, Location: in.ID.Location, Cluster: in.ID.Name, Namespace: "shop", Service: service,
		Workloads: []dip.Workload{{Kind: fact.Deployment, Name: service}},
		From:      from, To: to, End: dip.Recovered, Wanted: pods, Before: pods, ReadyNow: pods, WantedNow: pods, SecondsAtZero: 200,
		Outage: dip.Down, Grades: []dip.Grade{{Outage: dip.Down, At: from.Add(100 * sec)}}, Complete: true,
		Episodes: []string{episode}, Causes: []fact.Cause{fact.SpotPreemption},
		Counts: []dip.Count{{At: from, Ready: pods - 1, Wanted: pods}, {At: from.Add(100 * sec), Wanted: pods}, {At: to, Ready: pods, Wanted: pods}},
	}
	for n := range pods {
		at := from.Add(time.Duration(n) * sec)
		d.Hits = append(d.Hits, dip.Hit{At: at, Pod: fmt.Sprint(service, "-old-", n), Node: fmt.Sprint("lost-", n), Cause: fact.SpotPreemption, Episode: episode})
		d.Replacements = append(d.Replacements, dip.Replacement{
			Name: fmt.Sprint(service, "-new-", n), Node: fmt.Sprint("new-", n), Created: at, Scheduled: at.Add(3 * minute), Ready: at.Add(5 * minute),
		})
	}
	return d
}

// storm takes 30,000 Pods of 300 services. The one that sorts last by name is still out.
func storm(t *testing.T) *install {
	in := newInstall(t)
	var outages []dip.Dip
	for n := range 300 {
		outages = append(outages, in.outage(fmt.Sprintf("service-%03d", n), 100))
	}
	outages[299].To, outages[299].End = time.Time{}, ""
	in.saveIncident(outages...)
	in.now = origin.Add(time.Hour)
	return in
}

func TestAStormStaysReadableAndJSONHasEverything(t *testing.T) {
	story := storm(t).story()
	for format, out := range forPeople(t, story) {
		assert.Less(t, len(out), 70_000, format)
		assert.Contains(t, out, "300 services, at worst down; 30000 hits on Pods, from 100 lost Nodes", format)
		assert.Contains(t, out, "290 more services (0 going on, 290 over)", format)
		assert.NotContains(t, out, "service-009", format)
	}
	p := story.word()
	assert.Equal(t, "shop/service-299", p.Rows[0].Cells[0].String())
	assert.LessOrEqual(t, len(p.Lines), comfortableLines)
	assert.Len(t, story.Dips, 300)
	assert.Len(t, slices.DeleteFunc(story.Timeline, func(e Event) bool { return e.Kind != PodHit }), 30_000)
}

func TestAServiceThatKeepsFallingIsBoundedToo(t *testing.T) {
	in := newInstall(t)
	in.saveIncident(slices.Repeat([]dip.Dip{in.outage("web", 2)}, 8)...)
	assert.Contains(t, written(t, in.story().WriteText), "3 more outages of the services above")
}

func TestWhatADipDidNotKeepIsCounted(t *testing.T) {
	in := newInstall(t)
	d := in.outage("web", 100)
	d.HitsOmitted, d.ReplacementsOmitted = 40, 7
	in.saveIncident(d)
	for format, out := range forPeople(t, in.story()) {
		assert.Contains(t, out, "140 hits on Pods, from at least 100 lost Nodes", format)
		assert.Contains(t, out, "40 more hits from here on", format)
		assert.Contains(t, out, "7 more replacements from here on", format)
	}
}

func TestAnOutageThatGotWorseAndWasRemoved(t *testing.T) {
	in := newInstall(t)
	d := in.outage("web", 4)
	d.End, d.Grades = dip.Removed, append([]dip.Grade{{Outage: dip.Degraded, At: d.From.Add(minute)}}, d.Grades...)
	in.saveIncident(d)
	out := written(t, in.story().WriteText)
	assert.Regexp(t, `(?s)23:59:00  shop/web is degraded.*23:59:40  shop/web got worse, and is down.*00:08:00  shop/web was removed`, out)
	assert.NotContains(t, out, "is back")
}

func TestAFeedWithoutReadinessNeverSaysReady(t *testing.T) {
	in := newInstall(t)
	d := in.outage("web", 2)
	d.BoundOnly, d.Stuck = true, []fact.Obstacle{fact.StaysNotReady}
	in.saveIncident(d)
	for format, out := range forPeople(t, in.story()) {
		assert.NotContains(t, strings.ToLower(out), "ready", format)
		assert.Contains(t, out, "has replacements scheduled, 2 of 2 placed (readiness unknown)", format)
		assert.NotRegexp(t, "is back|over after", out, format)
	}
}

func TestTextFromAClusterStaysText(t *testing.T) {
	const awkward = "x\x1b[2J\u202e\n\t`|<script>[a](https://www.example.com)**@here"
	in := newInstall(t)
	d := in.outage(awkward, 1)
	d.Hits[0].Node, d.Hits[0].Cause, d.Stuck = awkward, awkward, []fact.Obstacle{awkward}
	in.saveIncident(d)
	id := in.incidents()[0].ID
	in.updateEntry(id, func(e *outbox.Entry) { e.Incident, e.Since, e.Channel, e.LastError = id, origin, awkward, awkward })

	out := forPeople(t, in.story())
	out["list"] = written(t, in.list(Query{}).WriteText)
	for format, text := range out {
		assert.NotRegexp(t, "[\x1b\u202e\t]", text, format)
	}
	assert.Equal(t, 2, strings.Count(out["list"], "\n"))
	assert.NotContains(t, out["html"], "<script")
	assert.Contains(t, out["html"], "&lt;script&gt;")
	codeSpan := regexp.MustCompile("`[^`]*`")
	for line := range strings.Lines(out["markdown"]) {
		outsideCode := codeSpan.ReplaceAllString(line, "")
		assert.NotRegexp(t, "[`<\\[@]|://|www\\.", outsideCode)
		assert.Contains(t, []int{0, 3, len(columns) + 1}, strings.Count(line, "|"), line)
	}
}

func TestThePageNeedsNothingElseAndPlotsTheCounts(t *testing.T) {
	page := written(t, finishedIncident(t).story().WriteHTML)
	assert.NotRegexp(t, `<script|<link|src=|href=|url\(|NaN|ZgotmplZ`, page)
	assert.Contains(t, page, `<path class="have" d="M0 0.00H7.14V100.00H46.80V50.00H92.86V0.00H100.00"/>`)
}
