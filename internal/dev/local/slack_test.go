package local_test

import (
	"testing"

	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/local"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
)

func TestClosingSlackEndsAHungCall(t *testing.T) {
	server, err := local.StartSlack()
	require.NoError(t, err)
	defer server.Close()
	client := slack.New(slackstandin.Token, slack.OptionAPIURL(server.APIURL))
	identity, err := client.AuthTestContext(t.Context())
	require.NoError(t, err)
	assert.Equal(t, server.PageURL, identity.URL)

	server.Script("chat.postMessage", slackstandin.StoreThenHang(server.Close))
	_, _, err = client.PostMessageContext(t.Context(), slackstandin.Channel, slack.MsgOptionText("hello", false))
	require.Error(t, err)
	assert.Len(t, server.Messages(slackstandin.Channel), 1)
}
