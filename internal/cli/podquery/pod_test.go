package podquery

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/core/projection"
	"github.com/nodefall/nodefall/internal/dev/simulate"
	"github.com/nodefall/nodefall/internal/source/gkelog"
)

func TestAPendingPodSaysWhatHoldsIt(t *testing.T) {
	c := simulate.New("prod", time.Date(2026, 3, 3, 2, 0, 0, 0, time.UTC))
	memory := projection.NewMemory(time.Minute, time.Minute)
	ask := func() (newest Stay, text string) {
		for _, entry := range c.Take() {
			parsed, err := gkelog.Parse(entry)
			require.NoError(t, err)
			for _, f := range parsed.Facts {
				memory.Add(f)
			}
		}
		history, err := Finder{View: memory}.OfPod(t.Context(), "shop/db-0")
		require.NoError(t, err)
		var written strings.Builder
		require.NoError(t, history.WriteText(&written))
		return history.Pods[len(history.Pods)-1], written.String()
	}
	node, db := c.Node("n1", "a", 0), c.Workload(fact.StatefulSet, "shop", "db")
	first := db.Run(node, 0).Delete(time.Minute, 0)

	pod := db.Recreate(first, 2*time.Minute)
	pod.Unschedulable(121*time.Second, "1 node(s) were unschedulable.")
	pod.Unschedulable(122*time.Second, "1 Insufficient cpu, 2 node(s) had volume node affinity conflict.")
	stay, text := ask()
	assert.Equal(t, pod.UID, stay.UID)
	assert.Equal(t, []fact.SchedulingCause{fact.NoRoom, fact.VolumeZone}, stay.Causes)
	assert.Contains(t, text, "It has existed since "+stamp(c.Origin.Add(2*time.Minute))+", and has no Node.\n")
	assert.Contains(t, text, "The scheduler cannot place it: no room, a volume's zone.\n")

	pod.Bind(node, 3*time.Minute)
	stay, _ = ask()
	assert.Empty(t, stay.Held)

	pod.Waiting(4*time.Minute, "ErrImagePull")
	_, text = ask()
	assert.Contains(t, text, "Its image cannot be pulled.\n")

	pod.Ready(5 * time.Minute)
	stay, _ = ask()
	assert.Empty(t, stay.Held)

	pod.Delete(6*time.Minute, 0)
	db.Recreate(pod, 7*time.Minute).Unschedulable(7*time.Minute, "1 Too many pods.").Delete(8*time.Minute, 0)
	stay, text = ask()
	assert.Empty(t, stay.Held)
	assert.Contains(t, text, "is not known to have been on a Node")
}
