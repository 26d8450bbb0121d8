package tests

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/testbed"
)

func TestTheDemoTellsItsStoryAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	testbed.TemporalCLI(t)
	cmd := exec.Command(testbed.Binary(t), "demo")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "TMPDIR="+cmd.Dir)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	for _, want := range []string{
		"payments/api is down, 0 of 2 ready @S0PAYMENTS", "the scheduler reported: no room", "held up by a failed image pull",
		"payments/api lost 2 Pods, fell to 0 of 2 ready, back after 3 min 9 s", "a reply to the incident's message", "Messages in the channel: 2.",
	} {
		assert.Contains(t, string(output), want)
	}
	assert.NotContains(t, string(output), "on-the-earlier-vm")
	left, err := os.ReadDir(cmd.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
