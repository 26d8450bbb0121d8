package episode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodefall/nodefall/internal/core/workload"
)

func TestAFeedWithOnlyTerminalPatchesHasNoReadiness(t *testing.T) {
	w := newWorld(t)
	api := w.deployment("api")
	api.Create(long).Bind(w.node, long).ShutDown(3 * s)
	w.node.Preempt(0)
	api.Create(4*s).Bind(w.spare, 5*s)
	row := w.worst()
	assert.Equal(t, []int{1, 0}, []int{row.Before, row.Fewest})
	assert.Equal(t, workload.Rescheduled, row.State)
	assert.False(t, row.Outstanding())
}

func TestWithoutReadinessAPodBoundToANodeThatCameBackCounts(t *testing.T) {
	w := newWorld(t)
	w.node.Preempt(0)
	w.deployment("api").Create(30*s).Bind(w.node, 30*s)
	w.node.Preempt(150 * s)
	row := w.worst()
	assert.Equal(t, []int{1, 1, 0}, []int{row.Lost, row.Before, row.Fewest})
	assert.True(t, row.Emptied())
}
