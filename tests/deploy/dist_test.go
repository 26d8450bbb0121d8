//go:build slow

package deploy_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/dev/testbed"
)

func TestAnUnpackedArchiveRunsInAnEmptyFolder(t *testing.T) {
	temporalCLI := testbed.TemporalCLI(t)
	dist, folder := t.TempDir(), t.TempDir()
	build := exec.Command(root + "/deploy/dist.sh")
	build.Env = append(os.Environ(), "DIST="+dist, "VERSION=v1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	output(t, build)

	name := fmt.Sprintf("nodefall_v1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive, err := os.ReadFile(filepath.Join(dist, name))
	require.NoError(t, err)
	checksums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name), string(checksums))

	output(t, isolated(t, "tar", "-xzf", filepath.Join(dist, name), "-C", folder))
	assert.FileExists(t, filepath.Join(folder, "LICENSE"))
	assert.FileExists(t, filepath.Join(folder, "README.md"))
	nodefall := func(args ...string) string {
		cmd := isolated(t, filepath.Join(folder, "nodefall"), args...)
		cmd.Dir, cmd.Env = folder, append(cmd.Env, "PATH="+filepath.Dir(temporalCLI))
		return output(t, cmd)
	}
	assert.Contains(t, nodefall("version"), "nodefall v1.2.3 ")
	assert.Contains(t, nodefall("demo"), "payments")
	writeFile(t, filepath.Join(folder, "logs.gz"), readFile(t, "tests/testdata/recording/gke.jsonl.gz"))
	assert.Contains(t, nodefall("replay", "logs.gz", "-o", "json"), `"cause": "spot-preemption"`)
}

func TestTheImageIsGivenEverySourceFile(t *testing.T) {
	var allowed []string
	for line := range strings.Lines(readFile(t, ".dockerignore")) {
		if path, found := strings.CutPrefix(strings.TrimSpace(line), "!"); found {
			allowed = append(allowed, "github.com/nodefall/nodefall/"+path+"/")
		}
	}
	const files = `{{if and .Module .Module.Main}}{{$p := .ImportPath}}{{range .GoFiles}}{{$p}}/{{.}} {{end}}{{range .EmbedFiles}}{{$p}}/{{.}} {{end}}{{end}}`
	sources := strings.Fields(output(t, exec.Command("go", "list", "-deps", "-f", files, root+"/cmd/nodefall")))
	require.NotEmpty(t, sources)
	for _, source := range sources {
		assert.True(t, slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(source+"/", prefix) }), ".dockerignore leaves out %s", source)
	}
}
