package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/nodefall/nodefall/internal/dev/subprocess"
)

// Tests may change directory and environment before they ask for the binary.
var (
	packageDir, _ = os.Getwd()
	buildEnv      = os.Environ()
	goTool, _     = exec.LookPath("go")
)

// Binary returns the path of the nodefall command, built once for each test process.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := buildBinary()
	Require(tb, err)
	return path
}

// The binary goes beside the test's own, in the work folder that `go test`
// removes, so nothing is left behind even after a panic.
var buildBinary = sync.OnceValues(func() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(self+".bin", "nodefall")
	// Linking is quicker without debug information.
	build := exec.Command(goTool, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "github.com/nodefall/nodefall/cmd/nodefall")
	build.Dir, build.Env = packageDir, buildEnv
	return path, subprocess.Run(build)
})
