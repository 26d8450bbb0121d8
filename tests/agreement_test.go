package tests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/cli/replay"
	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/incident"
	"github.com/nodefall/nodefall/internal/core/page"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

// storedIncidents is what `incidents -o json` prints.
type storedIncidents struct {
	Incidents []struct {
		incident.Incident
		Deliveries []outbox.Status
		Pages      []page.Status
	}
	Dips          []dip.Dip
	Notifications []alarm.Sent
}

func (r *rig) incidents(t require.TestingT) (stored storedIncidents) {
	require.NoError(t, json.Unmarshal(r.run(t, "incidents", "-o", "json"), &stored))
	return stored
}

// awaitAgreement waits until the store holds just what replay finds, and the channel shows it.
func (r *rig) awaitAgreement(wants ...*replay.Result) {
	r.tb.Helper()
	r.awaitAgreementWithin(2*patience, wants...)
}

func (r *rig) awaitAgreementWithin(limit time.Duration, wants ...*replay.Result) {
	r.tb.Helper()
	var want replay.Result
	for _, result := range wants {
		want.Episodes, want.Dips = append(want.Episodes, result.Episodes...), append(want.Dips, result.Dips...)
		want.Incidents = append(want.Incidents, result.Incidents...)
	}
	slices.SortFunc(want.Episodes, episode.Compare)
	slices.SortStableFunc(want.Dips, dip.Compare)
	slices.SortFunc(want.Incidents, incident.Compare)
	require.EventuallyWithT(r.tb, func(t *assert.CollectT) {
		items := r.episodes(t)
		var episodes []episode.Episode
		for _, item := range items {
			episodes = append(episodes, item.Episode)
		}
		requireSameJSON(t, want.Episodes, episodes)
		r.requireChannelShows(t, items)

		stored := r.incidents(t)
		requireSameJSON(t, append([]dip.Dip{}, want.Dips...), stored.Dips)
		require.Len(t, stored.Incidents, len(want.Incidents))
		for n, i := range stored.Incidents {
			// A live incident keeps the ID that it opened with.
			i.ID, i.ShortID, i.Related = want.Incidents[n].ID, want.Incidents[n].ShortID, nil
			requireSameJSON(t, want.Incidents[n], i.Incident)
		}
		r.requireChannelShowsIncidents(t, stored)
	}, limit, time.Second)
}

func requireSameJSON[T any](t require.TestingT, want, got T) {
	wantJSON, err := json.Marshal(want)
	require.NoError(t, err)
	gotJSON, err := json.Marshal(got)
	require.NoError(t, err)
	// The diff of a storm's records would take hours.
	if len(wantJSON) > 4<<20 {
		require.Equal(t, sha256.Sum256(wantJSON), sha256.Sum256(gotJSON), "they differ, and are too long to show")
		return
	}
	require.JSONEq(t, string(wantJSON), string(gotJSON))
}

// requireChannelShowsIncidents checks that each has one message, which is up to date. Any other must say that it was withdrawn.
func (r *rig) requireChannelShowsIncidents(t require.TestingT, stored storedIncidents) {
	messages := r.incidentMessages()
	for _, i := range stored.Incidents {
		require.Len(t, i.Deliveries, 1)
		require.Equal(t, outbox.Delivered, i.Deliveries[0].State)
		n := slices.IndexFunc(messages, func(m slackstandin.Message) bool { return m.TS == i.Deliveries[0].TS })
		require.GreaterOrEqual(t, n, 0)
		require.Equal(t, i.End.IsZero(), strings.Contains(messages[n].Plain(), "↳ since"), messages[n].Plain())
		messages = slices.Delete(messages, n, n+1)
	}
	for _, m := range messages {
		require.Regexp(t, "(?i)false alarm|merged", m.Text)
	}
}

// isOfIncident goes by the footer, since Slack may drop the metadata.
func isOfIncident(m slackstandin.Message) bool {
	return strings.Contains(fmt.Sprint(blocksOf(m)), "nodefall incidents ")
}

func (r *rig) incidentMessages() []slackstandin.Message {
	return slices.DeleteFunc(r.messages(), func(m slackstandin.Message) bool { return !isOfIncident(m) })
}

// mentionsOf returns the text of each post that mentioned a group. An edit notifies nobody.
func (r *rig) mentionsOf(group string) (texts []string) {
	for _, call := range r.slack.CallsTo("chat.postMessage") {
		if call.Applied && strings.Contains(call.Form.Get("blocks"), "^"+group) {
			texts = append(texts, call.Form.Get("text"))
		}
	}
	return texts
}
