package timeline

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/notify/outbox"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

const nothingListed = `{"incidents": [], "dips": [], "notifications": []}`

func TestAnEmptyStoreHasEmptyLists(t *testing.T) {
	l := newInstall(t).list(Query{})
	assert.JSONEq(t, nothingListed, asJSON(t, l))
	assert.Equal(t, "No incidents.\n", written(t, l.WriteText))
}

func TestTheListHasALineForEachIncident(t *testing.T) {
	l := finishedIncident(t).list(Query{})
	assert.Equal(t, `ID          START                    STATE                  WORST  SERVICES  DELIVERY   LAST ERROR  NOTIFICATIONS  HEADLINE
5dd49e28db  2026-03-03 23:58:00 UTC  over after 6 min 29 s  down   1         delivered  -           2              prod: payments/api is back, 2 of 2 ready
`, written(t, l.WriteText))
}

func TestTheListsHoldAllDipsAndTheNotificationsInOrder(t *testing.T) {
	l := finishedIncident(t).list(Query{})
	require.Len(t, l.Dips, 2)
	assert.Equal(t, dip.Down, l.Dips[0].Outage)
	assert.Equal(t, "shop/web", l.Dips[1].QualifiedName())
	assert.Empty(t, l.Dips[1].Outage)

	sent := func(at time.Duration, reason alarm.Reason) alarm.Sent {
		n := alarm.Notification{Reason: reason, Groups: []string{"S0PAYMENTS"}, Services: []string{"payments/api"}}
		return alarm.Sent{At: origin.Add(at), Incident: l.Incidents[0].ID, Channel: "C0ALERTS", Notification: n}
	}
	assert.Equal(t, []alarm.Sent{sent(lossAt+2*sec, alarm.Affected), sent(lossAt+6*minute+30*sec, alarm.AllClear)}, l.Notifications)
	assert.Contains(t, asJSON(t, l), `"deliveries":[{"state":"delivered"`)
}

func TestTheListKeepsToItsClusterAndWindow(t *testing.T) {
	in := finishedIncident(t)
	assert.Len(t, in.list(Query{Cluster: "prod", Window: timetext.Window{Since: origin.Add(lossAt + minute)}}).Incidents, 1)
	assert.JSONEq(t, nothingListed, asJSON(t, in.list(Query{Cluster: "staging"})))
	assert.JSONEq(t, nothingListed, asJSON(t, in.list(Query{Window: timetext.Window{Since: origin.Add(time.Hour)}})))
}

func TestEachChannelShowsItsDeliveryAndItsError(t *testing.T) {
	in := finishedIncident(t)
	id := in.incidents()[0].ID
	in.updateEntry(outbox.IncidentEntryID(id, "C0TEAM"), func(e *outbox.Entry) {
		e.Incident, e.Route, e.Since = id, "C0TEAM", origin
		e.Desired, e.FailureState, e.LastError = 1, outbox.Blocked, "not_in_channel"
	})
	assert.Contains(t, written(t, in.list(Query{}).WriteText), "C0ALERTS: delivered, C0TEAM: blocked  C0TEAM: not_in_channel")
	assert.Contains(t, written(t, in.story().WriteText), "blocked, channel C0TEAM; last error: not_in_channel")
}

func TestAWithdrawnIncidentIsOnlyCountedButCanBeTold(t *testing.T) {
	in := finishedIncident(t)
	in.settings.Services = []config.Service{{Match: []string{"payments/*"}, Ignore: true}}
	in.followAgain()
	require.True(t, in.incidents()[0].Withdrawn())

	l := in.list(Query{})
	assert.Empty(t, l.Incidents)
	assert.Empty(t, l.Notifications)
	assert.Contains(t, written(t, l.WriteText), "Not listed: 1 withdrawn incident")
	for format, out := range forPeople(t, in.story()) {
		assert.Contains(t, out, "false alarm, there was no outage", format)
		assert.Contains(t, out, "S0PAYMENTS", format)
	}
}

func TestAMergedIncidentNamesTheOther(t *testing.T) {
	in := newInstall(t)
	merged := incident.Incident{ID: "incident/acme/asia-northeast3/prod/20260303T235900Z", Cluster: "prod", Start: origin, End: origin}
	merged.ShortID, merged.MergedInto = shortIDs([]string{merged.ID})[0], "incident/acme/asia-northeast3/prod/20260303T235800Z"
	require.NoError(t, in.store.SaveIncident(t.Context(), in.guard("test"), merged))
	assert.Contains(t, written(t, in.story().WriteText), "merged into incident 5dd49e28db")
	assert.True(t, strings.HasSuffix(asJSON(t, in.story()), `"dips":[],"notifications":[],"timeline":[]}`))
}

func TestACountOfNotificationsThatMayBeShortSaysSo(t *testing.T) {
	in := newInstall(t)
	in.trust()
	require.NoError(t, in.settings.RemindAfter.Set("1m"))
	in.Pulses(0, 130*minute)
	in.neverReplaced()
	for at := lossAt + 2*sec; at < 130*minute; at += minute {
		in.runTo(at)
	}
	require.Len(t, in.story().Notifications, keptNotifications)
	assert.Contains(t, written(t, in.list(Query{}).WriteText), "at least 100")
}
