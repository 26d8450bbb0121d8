package slackstandin_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(body), "</html>")
	return string(body)
}

func TestMrkdwnAsPlainTextAndOnThePage(t *testing.T) {
	for _, c := range []struct{ sent, plain, html string }{
		{"*bold _both_* ~gone~", "bold both gone", "<b>bold </b><b><i>both</i></b> <s>gone</s>"},
		{"snake_case_name 2 * 3 * 4 *open", "snake_case_name 2 * 3 * 4 *open", "snake_case_name 2 * 3 * 4 *open"},
		{"*`a_b*` lost*", "a_b* lost", "<b><code>a_b*</code></b><b> lost</b>"},
		{"a\n```\n*x*\ny\n```\nb", "a\n*x*\ny\nb", "<p>a</p><p class=\"pre\">*x*\ny</p><p>b</p>"},
		{"&gt; one\n> two\nthree", "one\ntwo\nthree", "<p class=\"quote\">one\ntwo</p><p>three</p>"},
		{"<https://example.com/_a_?b=1&amp;c=2|logs>", "logs", `<a href="https://example.com/_a_?b=1&amp;c=2"`},
		{"<!date^1772503991^{date_num} {time}|02:13 UTC>", "02:13 UTC", `<time data-unix="1772503991" data-format="{date_num} {time}">02:13 UTC</time>`},
		{"<!here> <!subteam^S1> <!subteam^S2|@sre> <@U1>", "@here @S1 @sre @U1", `<span class="mention">@sre</span>`},
		{"&lt;!here&gt; &amp;lt;", "<!here> &lt;", "<p>&lt;!here&gt; &amp;lt;</p>"},
		{"🔴 *노드 3개* 손실", "🔴 노드 3개 손실", "🔴 <b>노드 3개</b> 손실"},
	} {
		w := newWorkspace(t)
		w.post(slack.MsgOptionBlocks(section(c.sent)))
		assert.Equal(t, c.plain, w.Messages(channel)[0].Plain())
		assert.Contains(t, get(t, w.url), c.html)
	}
}

func TestMessageTextStaysText(t *testing.T) {
	w := newWorkspace(t)
	const markup = `<img src=x> &lt;img src=x&gt; <javascript:alert(1)|click> <https://example.com/" onclick="x|a> <!date^1^"onclick="x|b>`
	w.post(slack.MsgOptionBlocks(header(markup), section(markup), section("`"+markup+"`"), slack.NewContextBlock("", mrkdwn(markup))))
	w.Say(channel, markup)
	page := get(t, w.url)
	assert.Contains(t, page, "&lt;img src=x&gt;")
	for _, live := range []string{"<img", `href="javascript`, `onclick="`} {
		assert.NotContains(t, page, live)
	}
}

func TestAPermalinkShowsItsChannelWithEditsAndReplies(t *testing.T) {
	w := newWorkspace(t)
	const other = "C0ELSEWHERE"
	_, ts, err := w.client.PostMessage(other, text("first"))
	require.NoError(t, err)
	_, _, _, err = w.client.UpdateMessage(other, ts, slack.MsgOptionBlocks(
		header("*Title*"), slack.NewDividerBlock(), slack.NewSectionBlock(nil, []*slack.TextBlockObject{mrkdwn("a field")}, nil)))
	require.NoError(t, err)
	_, _, err = w.client.PostMessage(other, text("an answer"), slack.MsgOptionTS(ts))
	require.NoError(t, err)

	link, err := w.client.GetPermalink(&slack.PermalinkParameters{Channel: other, Ts: ts})
	require.NoError(t, err)
	page := get(t, link)
	for _, shown := range []string{"Local preview", "*Title*", "block divider", "a field", "edited once", "1 reply", "an answer"} {
		assert.Contains(t, page, shown)
	}
	assert.Contains(t, get(t, w.url), "No messages yet")
}
