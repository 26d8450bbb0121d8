package config

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDocsNameEverySettingAndTheirExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../../docs/settings.md")
	require.NoError(t, err)
	allFlags().VisitAll(func(flag *pflag.Flag) {
		assert.True(t, regexp.MustCompile("`(--)?"+flag.Name+"`").Match(page), flag.Name)
	})

	path := filepath.Join(t.TempDir(), "example.yaml")
	require.NoError(t, os.WriteFile(path, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1], 0o600))
	t.Setenv("NODEFALL_CONFIG", path)
	settings, err := Load(pflag.NewFlagSet("none", pflag.ContinueOnError))
	require.NoError(t, err)
	assert.Len(t, settings.Mentions, 2)
	assert.Equal(t, defaultLogsLink, settings.Links.Logs)
}
