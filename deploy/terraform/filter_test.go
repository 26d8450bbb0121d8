package terraform

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/source/apicall"
)

func TestTheFilterSelectsEveryObstacleThatTheParserKnows(t *testing.T) {
	for field, want := range map[string][]string{
		"conditions.type":                            {"Ready", "DisruptionTarget", "PodScheduled"},
		"containerStatuses.state.waiting.reason":     apicall.WaitingReasons(),
		"initContainerStatuses.state.waiting.reason": apicall.WaitingReasons(),
	} {
		_, rest, found := strings.Cut(SinkFilter, "protoPayload.request.status."+field+"=(")
		require.True(t, found, field)
		values, _, _ := strings.Cut(rest, ")")
		assert.ElementsMatch(t, want, regexp.MustCompile(`[A-Z][a-z]\w+`).FindAllString(values, -1), field)
	}
	assert.Equal(t, strings.Count(SinkFilter, "("), strings.Count(SinkFilter, ")"))
}
