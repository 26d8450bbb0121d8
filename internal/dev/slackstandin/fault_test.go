package slackstandin_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
)

func TestEachFaultSpoilsOneCall(t *testing.T) {
	for _, c := range []struct {
		fault        slackstandin.Fault
		outcome, err string
		stored       bool
	}{
		{slackstandin.StoreThenCut(), "cut", "EOF", true},
		{slackstandin.Cut(), "cut", "EOF", false},
		{slackstandin.StoreThenError("fatal_error"), "fatal_error", "fatal_error", true},
		{slackstandin.Error("not_in_channel"), "not_in_channel", "not_in_channel", false},
		{slackstandin.Status(500), "http_500", "500", false},
		{slackstandin.Status(504).AfterStoring(), "http_504", "504", true},
		{slackstandin.RateLimited(1500 * time.Millisecond), "ratelimited", "retry after 2s", false},
		{slackstandin.EmptyReply(), "empty", "", false},
	} {
		t.Run(c.outcome, func(t *testing.T) {
			w := newWorkspace(t)
			w.Script("chat.postMessage", c.fault)
			ts, err := w.tryPost(text("x"))
			assert.Empty(t, ts)
			if c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.err)
			}
			assert.Equal(t, c.stored, len(w.Messages(channel)) == 1)
			call := w.CallsTo("chat.postMessage")[0]
			assert.Equal(t, c.outcome, call.Outcome)
			assert.Equal(t, c.stored, call.Applied)
			assert.NotEmpty(t, w.post(text("again")))
		})
	}
}

func TestAHungCallIsStoredBeforeItsCallback(t *testing.T) {
	w := newWorkspace(t)
	ctx, giveUp := context.WithCancel(t.Context())
	w.Script("", slackstandin.StoreThenHang(func() {
		assert.Len(t, w.Messages(channel), 1)
		giveUp()
	}))
	_, _, err := w.client.PostMessageContext(ctx, channel, text("x"))
	require.ErrorIs(t, err, context.Canceled)
}

func TestLastingFaultsYieldToScriptsAndEndWhenMended(t *testing.T) {
	w := newWorkspace(t)
	w.Break("", slackstandin.Error("token_revoked"))
	w.Break("chat.update", slackstandin.Error("is_archived"))
	w.Script("chat.postMessage", slackstandin.Fault{})
	ts := w.post(text("let through"))
	for range 2 {
		_, err := w.tryPost(text("x"))
		require.EqualError(t, err, "token_revoked")
		require.EqualError(t, w.update(ts, text("x")), "is_archived")
	}
	w.Mend()
	require.NoError(t, w.update(ts, text("x")))
}

// direct calls a handler without a socket, so that a test can run in virtual time.
type direct struct{ http.Handler }

func (d direct) Do(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func TestUpdatesAreLimitedOverASlidingMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := workspace{Server: slackstandin.New(), t: t}
		w.client = slack.New(slackstandin.Token, slack.OptionHTTPClient(direct{w.Server}))
		ts := w.post(text("x"))
		for range 50 {
			require.NoError(t, w.update(ts, text("x")))
			time.Sleep(time.Second)
		}
		var limited *slack.RateLimitedError
		require.ErrorAs(t, w.update(ts, text("x")), &limited)
		assert.Equal(t, 10*time.Second, limited.RetryAfter)

		time.Sleep(limited.RetryAfter)
		require.NoError(t, w.update(ts, text("x")))
		require.ErrorAs(t, w.update(ts, text("x")), &limited)
		w.SetUpdateLimit(0)
		require.NoError(t, w.update(ts, text("x")))
	})
}
