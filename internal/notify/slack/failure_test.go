package slack_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/internal/notify/slack"
)

// The library makes some calls and we make the others, and both must fail alike.
func TestWhatAFailedCallAllowsUsToConclude(t *testing.T) {
	standIn := slackstandin.New()
	server := httptest.NewServer(standIn)
	defer server.Close()
	client := slack.New(slack.Options{APIURL: server.URL + "/api/", Token: slackstandin.Token})
	expect := func(want slack.Failure) {
		m := slack.Message{Channel: slackstandin.Channel}
		_, _, postErr := client.Post(t.Context(), m)
		_, searchErr := client.FindCopies(t.Context(), m, time.Now())
		for method, err := range map[slack.Method]error{slack.PostMessage: postErr, slack.ReadHistory: searchErr} {
			got, ok := slack.AsFailure(err)
			require.True(t, ok)
			want.Method = method
			assert.Equal(t, want, *got)
		}
	}

	for class, codes := range map[slack.Class][]string{
		slack.Ambiguous: {"fatal_error", "internal_error", "never_seen_before"},
		slack.NeedsOperator: {
			"access_denied", "enterprise_is_restricted", "two_factor_setup_required", "app_access_restricted", "team_not_found",
			"messages_tab_disabled", "channel_is_limited_access", "restricted_action", "restricted_action_thread_only_channel",
		},
		slack.ThreadClosed:   {"restricted_action_thread_locked", "restricted_action_non_threadable_channel", "cannot_reply_to_message"},
		slack.ChannelClosed:  {"is_archived", "is_inactive"},
		slack.ContentRefused: {"block_mismatch"},
	} {
		for _, code := range codes {
			standIn.Break("", slackstandin.Error(code))
			expect(slack.Failure{Code: code, Class: class})
		}
	}
	for want, fault := range map[slack.Failure]slackstandin.Fault{
		{Code: "ratelimited", Class: slack.Temporary, RetryAfter: time.Minute}:     slackstandin.RateLimited(time.Minute),
		{Code: "ratelimited", Class: slack.Temporary, RetryAfter: 5 * time.Second}: slackstandin.Status(429),
		{Code: "http_502"}:      slackstandin.Status(502),
		{Code: "empty_reply"}:   slackstandin.EmptyReply(),
		{Code: "no_reply"}:      slackstandin.Cut(),
		{Code: "unknown_error"}: slackstandin.Error("<!here> " + slackstandin.Token),
	} {
		standIn.Break("", fault)
		expect(want)
	}
	server.Close()
	expect(slack.Failure{Code: "unreachable", Class: slack.Temporary})
}
