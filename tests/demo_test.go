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
	for _, want := range []string{"payments/api lost 2 of 2 Pods, none back yet", "payments/api lost 2 of 2 Pods, back after 21 s", "Messages in the channel: 1."} {
		assert.Contains(t, string(output), want)
	}
	assert.NotContains(t, string(output), "on-the-earlier-vm")
	left, err := os.ReadDir(cmd.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
