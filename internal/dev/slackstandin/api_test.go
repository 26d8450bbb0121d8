package slackstandin_test

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/slackstandin"
)

const channel = slackstandin.Channel

// workspace is a stand-in and the real client, talking over loopback.
type workspace struct {
	*slackstandin.Server
	t      *testing.T
	url    string
	client *slack.Client
}

func newWorkspace(t *testing.T) workspace {
	standIn := slackstandin.New()
	server := httptest.NewServer(standIn)
	t.Cleanup(server.Close)
	return workspace{standIn, t, server.URL, slack.New(slackstandin.Token, slack.OptionAPIURL(server.URL+"/api/"))}
}

func (w workspace) tryPost(content ...slack.MsgOption) (ts string, err error) {
	_, ts, err = w.client.PostMessage(channel, content...)
	return ts, err
}

func (w workspace) post(content ...slack.MsgOption) (ts string) {
	w.t.Helper()
	ts, err := w.tryPost(content...)
	require.NoError(w.t, err)
	return ts
}

func (w workspace) update(ts string, content ...slack.MsgOption) error {
	_, _, _, err := w.client.UpdateMessage(channel, ts, content...)
	return err
}

func (w workspace) history(query slack.GetConversationHistoryParameters) *slack.GetConversationHistoryResponse {
	w.t.Helper()
	query.ChannelID = channel
	page, err := w.client.GetConversationHistory(&query)
	require.NoError(w.t, err)
	return page
}

func text(s string) slack.MsgOption { return slack.MsgOptionText(s, false) }

func mrkdwn(s string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, s, false, true)
}

func section(s string) slack.Block { return slack.NewSectionBlock(mrkdwn(s), nil, nil) }

func header(s string) slack.Block {
	return slack.NewHeaderBlock(slack.NewTextBlockObject(slack.PlainTextType, s, false, false))
}

func metadata(eventType string) slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{EventType: eventType, EventPayload: map[string]any{"id": "e1"}})
}

func texts(messages []slack.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.Text)
	}
	return all
}

func TestAMessageIsPostedEditedAndDeleted(t *testing.T) {
	w := newWorkspace(t)
	var seen []string
	w.OnChange(func(m slackstandin.Message) {
		seen = append(seen, fmt.Sprint(m.Plain(), " ", m.Edits, m.Deleted, len(w.Messages(channel))))
	})

	id, ts, err := w.client.PostMessage("#alerts", text("notice"), slack.MsgOptionBlocks(section("first")), metadata("episode"))
	require.NoError(t, err)
	assert.Equal(t, channel, id)
	_, _, _, err = w.client.UpdateMessage("#alerts", ts, text("by name"))
	require.EqualError(t, err, "channel_not_found")

	require.NoError(t, w.update(ts, text("second")))
	edited := w.Messages(channel)[0]
	assert.Empty(t, edited.Blocks, "text alone removes the blocks")
	assert.Equal(t, "episode", edited.Metadata.EventType, "omitted metadata is kept")

	_, _, err = w.client.DeleteMessage(channel, ts)
	require.NoError(t, err)
	require.EqualError(t, w.update(ts, text("third")), "message_not_found")
	assert.Equal(t, []string{"first 0 false 1", "second 1 false 1", "second 1 true 0"}, seen)
	assert.NotContains(t, fmt.Sprint(w.Calls()), slackstandin.Token)
}

func TestPeoplesMessagesAreNotOurs(t *testing.T) {
	w := newWorkspace(t)
	ours, theirs := w.post(text("ours")), w.Say(channel, "theirs")
	require.EqualError(t, w.update(theirs, text("x")), "cant_update_message")
	_, _, err := w.client.DeleteMessage(channel, theirs)
	require.EqualError(t, err, "cant_delete_message")
	found := w.history(slack.GetConversationHistoryParameters{}).Messages
	assert.Equal(t, []string{"", slackstandin.BotID}, []string{found[0].BotID, found[1].BotID})

	assert.True(t, w.DeleteMessage(channel, ours))
	assert.False(t, w.DeleteMessage(channel, ours))
	assert.Empty(t, w.Messages("C0ELSEWHERE"))
}

func TestTimestampsAreUniqueAndFollowTheClock(t *testing.T) {
	w := newWorkspace(t)
	var people sync.WaitGroup
	for range 200 {
		people.Go(func() { w.Say(channel, "hi") })
	}
	people.Wait()
	previous := ""
	for _, m := range w.Messages(channel) {
		require.Greater(t, m.TS, previous)
		previous = m.TS
	}
	seconds, err := strconv.ParseFloat(previous, 64)
	require.NoError(t, err)
	assert.InDelta(t, time.Now().Unix(), seconds, 60)
}

func TestTokenAndScopes(t *testing.T) {
	w := newWorkspace(t)
	_, err := slack.New("xoxb-other", slack.OptionAPIURL(w.url+"/api/")).AuthTest()
	require.EqualError(t, err, "invalid_auth")

	w.SetScopes("chat:write")
	identity, err := w.client.AuthTest()
	require.NoError(t, err)
	assert.Equal(t, slackstandin.BotID, identity.BotID)
	assert.Equal(t, "chat:write", identity.Header.Get("X-OAuth-Scopes"))
	_, err = w.client.GetConversationHistory(&slack.GetConversationHistoryParameters{ChannelID: channel})
	require.EqualError(t, err, "missing_scope")
}

func TestHistoryBoundsPagesAndLag(t *testing.T) {
	type query = slack.GetConversationHistoryParameters
	w := newWorkspace(t)
	var ts []string
	for _, letter := range strings.Split("abcde", "") {
		ts = append(ts, w.Say(channel, letter))
	}
	assert.Equal(t, []string{"c"}, texts(w.history(query{Oldest: ts[1], Latest: ts[3]}).Messages))
	assert.Equal(t, []string{"d", "c", "b"}, texts(w.history(query{Oldest: ts[1], Latest: ts[3], Inclusive: true}).Messages))
	assert.Equal(t, []string{"e"}, texts(w.history(query{Limit: 1}).Messages))

	w.SetHistoryPageSize(3)
	first := w.history(query{Limit: 200})
	assert.Equal(t, []string{"e", "d", "c"}, texts(first.Messages))
	assert.True(t, first.HasMore)
	w.Say(channel, "between two pages")
	last := w.history(query{Cursor: first.ResponseMetaData.NextCursor})
	assert.Equal(t, []string{"b", "a"}, texts(last.Messages))
	assert.Empty(t, last.ResponseMetaData.NextCursor)

	w.SetHistoryLag(time.Hour)
	assert.Empty(t, w.history(query{}).Messages)
	_, err := w.client.GetConversationHistory(&query{ChannelID: channel, Oldest: "noon"})
	require.EqualError(t, err, "invalid_ts_oldest")
}

func TestThreads(t *testing.T) {
	w := newWorkspace(t)
	parent := w.post(text("parent"))
	w.post(text("quiet"), slack.MsgOptionTS(parent))
	w.post(text("loud"), slack.MsgOptionTS(parent), slack.MsgOptionBroadcast())
	require.Len(t, w.Messages(channel), 1)
	assert.Len(t, w.Messages(channel)[0].Replies, 2)
	assert.Equal(t, []string{"loud", "parent"}, texts(w.history(slack.GetConversationHistoryParameters{}).Messages))

	query := slack.GetConversationRepliesParameters{ChannelID: channel, Timestamp: parent, Limit: 1}
	for _, reply := range []string{"quiet", "loud"} {
		page, more, cursor, err := w.client.GetConversationReplies(&query)
		require.NoError(t, err)
		assert.Equal(t, []string{"parent", reply}, texts(page))
		assert.Equal(t, reply == "quiet", more)
		query.Cursor = cursor
	}
}

func TestMetadata(t *testing.T) {
	w := newWorkspace(t)
	newest := func(all bool) slack.SlackMetadata {
		return w.history(slack.GetConversationHistoryParameters{IncludeAllMetadata: all}).Messages[0].Metadata
	}
	w.post(text("x"), metadata("nodefall_episode"))
	assert.Equal(t, "e1", newest(true).EventPayload["id"])
	assert.Equal(t, slack.SlackMetadata{EventType: "nodefall_episode"}, newest(false))

	w.post(text("x"), metadata("nodefall.episode"))
	assert.Zero(t, newest(true), "a dot in the type drops the metadata")
	w.SetDropMetadata(true)
	w.post(text("x"), metadata("nodefall_episode"))
	assert.Zero(t, newest(true))
}

func TestContentLimits(t *testing.T) {
	korean := func(n int) string { return strings.Repeat("가", n) }
	fields := func(n, length int) slack.Block {
		return slack.NewSectionBlock(nil, slices.Repeat([]*slack.TextBlockObject{mrkdwn(korean(length))}, n), nil)
	}
	context := func(n int) slack.Block {
		return slack.NewContextBlock("", slices.Repeat([]slack.MixedElement{mrkdwn("x")}, n)...)
	}
	named := func(id string) slack.Block { return &slack.DividerBlock{Type: slack.MBTDivider, BlockID: id} }
	type blocks = []slack.Block
	for name, c := range map[string]struct {
		fits, over blocks
		code       string
	}{
		"blocks":        {slices.Repeat(blocks{section("x")}, 50), slices.Repeat(blocks{section("x")}, 51), "invalid_blocks"},
		"section":       {blocks{section(korean(3000))}, blocks{section(korean(3001))}, "invalid_blocks"},
		"empty section": {blocks{section("x")}, blocks{section("")}, "invalid_blocks"},
		"header":        {blocks{header(korean(150))}, blocks{header(korean(151))}, "invalid_blocks"},
		"fields":        {blocks{fields(10, 1)}, blocks{fields(11, 1)}, "invalid_blocks"},
		"field":         {blocks{fields(1, 2000)}, blocks{fields(1, 2001)}, "invalid_blocks"},
		"context":       {blocks{context(10)}, blocks{context(11)}, "invalid_blocks"},
		"block_id":      {blocks{named("a"), named("b")}, blocks{named("a"), named("a")}, "invalid_blocks"},
		"total":         {slices.Repeat(blocks{section(strings.Repeat("<", 3000))}, 4), slices.Repeat(blocks{section(korean(3000))}, 5), "msg_blocks_too_long"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			ts := w.post(slack.MsgOptionBlocks(c.fits...))
			_, err := w.tryPost(slack.MsgOptionBlocks(c.over...))
			require.EqualError(t, err, c.code)
			require.EqualError(t, w.update(ts, slack.MsgOptionBlocks(c.over...)), c.code)
			assert.Len(t, w.Messages(channel), 1)
			assert.Zero(t, w.Messages(channel)[0].Edits)
		})
	}

	w := newWorkspace(t)
	ts := w.post(text(korean(40_001)))
	assert.Len(t, []rune(w.Messages(channel)[0].Text), 40_000)
	require.NoError(t, w.update(ts, text(strings.Repeat("x", 4000))))
	require.EqualError(t, w.update(ts, text(strings.Repeat("x", 4001))), "msg_too_long")
	require.EqualError(t, w.update(ts, text("")), "no_text")
	w.SetRefuseBlocks(true)
	require.EqualError(t, w.update(ts, slack.MsgOptionBlocks(section("x"))), "invalid_blocks")
	require.NoError(t, w.update(ts, text("minimal")))
}
