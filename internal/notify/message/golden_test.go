package message_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/alarm"
	"github.com/nodefall/nodefall/internal/core/dip"
	"github.com/nodefall/nodefall/internal/notify/message"
	"github.com/nodefall/nodefall/internal/notify/outbox"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGoldenMessages(t *testing.T) {
	groups := []string{"S0PAYMENTS"}
	related := message.Related{Incidents: []message.IncidentLink{{ShortID: "0123456789", URL: "https://slack.example.com/archives/C1/p2"}}}
	behind := newsOf(stuck())
	behind.FeedBehindAt = at(200)
	answered := openIncident()
	answered.Response = alarm.Response{
		Acknowledgements: alarm.Acknowledgements{{Subject: alarm.SubjectOf(&answered.Outages[0]), From: answered.Outages[0].From, Outage: dip.Down, By: "mina", At: at(60)}},
		Mutes:            alarm.Mutes{{Pattern: "shop/*", By: "joon", Until: at(7200)}},
	}
	reply := func(r message.Renderer, reason alarm.Reason, service string) outbox.Content {
		return r.Reply(openIncident(), alarm.Notification{Reason: reason, Groups: groups, Services: []string{service}})
	}
	for _, language := range []string{"en", "ko"} {
		r, withButtons := configured(language), configured(language)
		withButtons.Buttons = true
		for name, content := range map[string]outbox.Content{
			"harmless":          r.Draft(harmlessEpisode(), message.Related{}).Post,
			"severe":            r.Draft(severeEpisode(), related).Post,
			"unknown":           r.Draft(unknownEpisode(), message.Related{}).Post,
			"storm":             r.Draft(stormEpisode(), related).Post,
			"incident-open":     r.Incident(openIncident(), groups),
			"incident-answered": withButtons.Incident(answered, groups),
			"incident-over":     r.Incident(newsOf(recovered(stuck(), 389)), groups),
			"incident-storm":    r.Incident(stormIncident(300, shortName), []string{"S0PAYMENTS", "here"}),
			"incident-unsure":   r.Incident(newsOf(stalled(down("payments/api", 2)), withGap(recovered(down("shop/web", 2), 100))), nil),
			"incident-behind":   r.Incident(behind, nil),
			"report-bad":        r.Report(badWeek()).Post,
			"report-quiet":      r.Report(quietWeek()).Post,
			"report-unseen":     r.Report(unseenWeek()).Post,
			"reply-reminder":    reply(r, alarm.Reminder, "payments/api"),
			"reply-all-clear":   reply(r, alarm.AllClear, "search/query"),
			"reply-false-alarm": reply(r, alarm.FalseAlarm, "data/cache"),
		} {
			got := transcript(content)
			path := filepath.Join("testdata", name+"."+language+".golden")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(want), got, path)
		}
	}
}

func transcript(c outbox.Content) string {
	text := "[notification]\n" + c.Text + "\n"
	for _, block := range c.Blocks {
		text += map[bool]string{true: "[context]\n", false: "[section]\n"}[block.Small] + block.Text + "\n"
	}
	for _, button := range c.Buttons {
		text += "[button] " + button.Label + "\n"
	}
	return text
}
