package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/app/config"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

func breaking(method string, fault slackstandin.Fault) func(*installation) {
	return func(in *installation) { in.standIn.Break(method, fault) }
}

func TestSlackFailures(t *testing.T) {
	const history = "conversations.history"
	for name, c := range map[string]struct {
		spoil func(*installation)
		want
	}{
		"no token":    {func(in *installation) { in.Settings.SlackToken = "" }, want{"slack", Failed, "not set", setToken, carryOn}},
		"wrong token": {func(in *installation) { in.Settings.SlackToken = "xoxb-wrong" }, want{"slack", Failed, "invalid_auth", setToken, refuse}},
		"revoked":     {breaking("", slackstandin.Error("token_revoked")), want{"slack", Failed, "token_revoked", setToken, refuse}},
		"down":        {breaking("", slackstandin.Cut()), want{"slack", Failed, "no proper answer", "/api/api.test", carryOn}},
		"proxy error": {breaking("", slackstandin.Status(502)), want{"slack", Failed, "http_502", "curl", carryOn}},
		"empty reply": {breaking("", slackstandin.EmptyReply()), want{"slack", Failed, "empty_reply", "curl", carryOn}},
		"cannot post": {func(in *installation) { in.standIn.SetScopes("groups:history") }, want{"scopes", Failed, "lacks chat:write", setToken, carryOn}},
		"cannot read": {func(in *installation) { in.standIn.SetScopes("chat:write") }, want{"scopes", Failed, "lacks channels:history", setToken, carryOn}},
		"private":     {breaking(history, slackstandin.Error("missing_scope")), want{"channel", Failed, "groups:history", setToken, carryOn}},
		"no channel":  {func(in *installation) { in.Settings.SlackChannel = "" }, want{"channel", Failed, "--slack-channel is missing", "NODEFALL_SLACK_CHANNEL", carryOn}},
		"a cluster's channel by name": {func(in *installation) {
			in.Settings.Clusters = []config.ClusterSettings{{Name: prod, Channel: "#alerts"}}
		},
			want{"channel", Failed, "this is a name", "NODEFALL_SLACK_CHANNEL", refuse}},
		"token given as the channel": {func(in *installation) { in.Settings.SlackChannel = slackstandin.Token }, want{"channel", Failed, "this is a name", "", refuse}},
		"unknown channel":            {breaking(history, slackstandin.Error("channel_not_found")), want{"channel", Failed, "no such channel", "/invite @nodefall", carryOn}},
		"not invited":                {breaking(history, slackstandin.Error("not_in_channel")), want{"channel", Failed, "not in the channel", "/invite @nodefall", carryOn}},
		"rate limit":                 {breaking(history, slackstandin.RateLimited(time.Minute)), want{"channel", Warning, "limits the rate", "sleep 60 && nodefall doctor", carryOn}},
		"archived":                   {breaking("chat.postMessage", slackstandin.Error("is_archived")), want{"post", Failed, "archived", "NODEFALL_SLACK_CHANNEL", carryOn}},
		"posting restricted":         {breaking("chat.postMessage", slackstandin.Error("restricted_action")), want{"post", Failed, "restricted_action", "--post", carryOn}},
		"post unconfirmed":           {breaking("chat.postMessage", slackstandin.EmptyReply()), want{"post", Failed, "empty_reply", "curl", carryOn}},
		"no edits":                   {breaking("chat.update", slackstandin.Error("edit_window_closed")), want{"post", Failed, "chat.update (edit_window_closed)", "--post", carryOn}},
		"metadata dropped":           {func(in *installation) { in.standIn.SetDropMetadata(true) }, want{"post", Warning, "dropped", "--post", carryOn}},
		"slow history": {func(in *installation) {
			in.standIn.SetHistoryLag(time.Hour)
			in.Settings.SlackHistoryLag = timetext.Duration(50 * time.Millisecond)
		}, want{"post", Failed, "not in history", "NODEFALL_SLACK_HISTORY_LAG=10s", carryOn}},
	} {
		t.Run(name, func(t *testing.T) {
			in := install(t)
			in.Post = true
			c.spoil(in)
			in.expect(c.want)
		})
	}
}

func TestShadowModeLeavesSlackAlone(t *testing.T) {
	in := install(t)
	in.Post, in.Settings.Shadow = true, true
	in.expect(want{"slack", Skipped, "shadow mode", "", carryOn})
	assert.Empty(t, in.standIn.Calls())
}

func TestTheTestMessageIsPostedReadBackAndEdited(t *testing.T) {
	in := install(t)
	var seen []slackstandin.Message
	in.standIn.OnChange(func(m slackstandin.Message) { seen = append(seen, m) })
	in.standIn.SetHistoryLag(100 * time.Millisecond)
	in.standIn.SayAsApp(slackstandin.Channel, `{"text": "odd", "blocks": [{"type": "section", "accessory": {"type": "from_the_future"}}]}`)
	in.Post = true
	assert.Contains(t, text(t, in.Run(t.Context())), "ok       post C0NODEFALL: sent a test message")

	require.Len(t, seen, 3)
	assert.Equal(t, 1, seen[2].Edits)
	assert.Equal(t, "nodefall_episode", seen[2].Metadata.EventType)
}
