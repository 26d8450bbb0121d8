package config_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualsReceiversLoad(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/paging.md")
	require.NoError(t, err)
	s, err := load(t, string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1]))
	require.NoError(t, err)
	assert.Len(t, s.OpenReceivers(), 3)
	assert.Equal(t, []string{"oncall", "bot"}, s.AlarmPolicy().Rules.Services[0].Page)
}

func TestAMistakeInAReceiverIsNamedAndQuotesNoKey(t *testing.T) {
	const bot = "{name: bot, webhook: {url: 'http://localhost/', secret-file: s}}"
	for file, want := range map[string]string{
		"receivers: [{name: a, pagerduty: {routing-key:hunter2}}]":                    "space after its colon",
		"receivers: [{name: a}]":                                                      "exactly one of",
		"receivers: [{name: a, pagerduty: {routing-key: hunter2}}]":                   "unknown key receivers[0].pagerduty.routing-key",
		"receivers: [{name: a, pagerduty: hunter2}]":                                  "receivers[0].pagerduty",
		"receivers: [{pagerduty: {routing-key-file: k}}]":                             "needs a name",
		"receivers: [{name: a, webhook: {url: 'bot/hunter2', secret-file: s}}]":       "webhook.url is not",
		"receivers: [{name: a, webhook: {url: 'http://localhost/hunter2'}}]":          "no secret-file",
		"receivers: [{name: a, alertmanager: {urls: ['me:hunter2@localhost:9093']}}]": "urls[0] is not",
		"receivers: [" + bot + ", " + bot + "]":                                       "name of an earlier receiver",
		"receivers: [" + bot + "]\nservices: [{match: [a/b], page: [bto]}]":           `page names <the value on line 2>, and the receivers are [<the value on line 1>]`,
		"receivers: [" + bot + "]\nservices: [{match: [a/b], page: bot, ignore: on}]": "ignore beside other keys",
		"slack-responders: ['@mina']":                                                 "members' IDs",
	} {
		_, err := load(t, file)
		require.ErrorContains(t, err, want, file)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
