package episode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A Pod fails its probe, or is marked with its Node, before the kubelet reports that it has stopped.
func TestAPodThatItsShutdownMadeUnreadyWasServingBefore(t *testing.T) {
	w := newWorld(t)
	api := w.deployment("api")
	api.Run(w.node, long).NotReady(-6 * s).ShutDown(-2 * s)
	api.Run(w.node, long).NotReady(-5 * s).ShutDown(8 * s)
	api.Run(w.node, long).NotReady(-90 * s).NotReady(-5 * s).ShutDown(8 * s)
	w.node.Preempt(0)
	api.Run(w.spare, 10*s)
	api.Run(w.spare, 10*s)
	row := w.worst()
	assert.Equal(t, []int{3, 2, 0, 18}, []int{row.Lost, row.Before, row.Fewest, *row.RecoverySeconds})
	assert.True(t, row.Severe())
}
