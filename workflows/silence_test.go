package workflows_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/nodefall/nodefall/activities"
	"github.com/nodefall/nodefall/internal/dev/slackstandin"
	"github.com/nodefall/nodefall/workflows"
)

func (s *stage) silence() activities.Silence {
	return activities.Silence{Cluster: s.cluster.ID, Since: start}
}

func (s *stage) resumeFeed() {
	s.cluster.Pulses(minute, minute)
	s.store()
}

func TestASilenceIsOneNoticeThatItsEndEdits(t *testing.T) {
	onBothPaths(t, func(s *stage) {
		s.slack.Script(post, cut)
		s.at(minute, func() {
			assert.Contains(s, s.ours()[0].Text, "nothing heard")
			s.resumeFeed()
		})
		s.env.ExecuteWorkflow(workflows.Silence, s.silence())
		require.NoError(s, s.env.GetWorkflowError())

		_, err := s.activities.RenderSilence(s.Context(), s.silence())
		require.NoError(s, err)
		s.id = s.silence().ID()
		assert.False(s, s.entry().NeedsSending(), "a late attempt does not bring the silence back")
		require.Len(s, s.ours(), 1)
		assert.Contains(s, s.ours()[0].Text, "arriving again")
	})
}

func TestASilenceThatEndsWhileSlackIsDownIsPostedAsOver(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.slack.Break("", slackstandin.Status(503))
	s.at(minute, s.resumeFeed)
	s.at(5*minute, s.slack.Mend)
	s.env.ExecuteWorkflow(workflows.Silence, s.silence())
	require.Len(t, s.ours(), 1)
	assert.Contains(t, s.ours()[0].Text, "arriving again")
	assert.Zero(t, s.ours()[0].Edits)
}

func TestASilenceWithALongHistoryContinuesAsNew(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.slack.Break(post, slackstandin.Status(500))
	s.at(5*minute, func() { s.env.SetContinueAsNewSuggested(true) })
	s.env.ExecuteWorkflow(workflows.Silence, s.silence())
	_, continued := errors.AsType[*workflow.ContinueAsNewError](s.env.GetWorkflowError())
	assert.True(t, continued)
}
