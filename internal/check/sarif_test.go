package check_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/check"
	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

// validSARIF checks a report's SARIF against the schema, and for what GitHub needs besides.
func validSARIF(t *testing.T, report check.Report) *sarif.Run {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, report.WriteSARIF(&out, "1.0.0"))
	// The library validates what it decoded, so nothing may be dropped on the way.
	decoder := json.NewDecoder(bytes.NewReader(out.Bytes()))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&sarif.Report{}))
	log, err := sarif.FromBytes(out.Bytes())
	require.NoError(t, err)
	// It also writes out three optional fields that we leave out, so they get the schema's defaults.
	run := log.Runs[0]
	run.Language, run.Tool.Driver.Language, run.NewlineSequences = "en-US", "en-US", []string{"\r\n", "\n"}
	require.NoError(t, log.Validate())

	require.NotEmpty(t, run.Results)
	seen := map[string]bool{}
	for _, result := range run.Results {
		where := result.Locations[0].PhysicalLocation
		assert.Regexp(t, `^[^:/][^: ]*$`, *where.ArtifactLocation.URI)
		assert.Positive(t, *where.Region.StartLine)
		assert.NotEmpty(t, fingerprint(result))
		assert.False(t, seen[fingerprint(result)], "two results share a fingerprint")
		seen[fingerprint(result)] = true
	}
	return run
}

func fingerprint(result *sarif.Result) string {
	return result.PartialFingerprints["primaryLocationLineHash"]
}

func firstURI(run *sarif.Run) string {
	return *run.Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI
}

func TestSARIFDescribesEveryRuleInFull(t *testing.T) {
	run := validSARIF(t, checkFile(t, "team"))
	assert.Equal(t, "testdata/team.yaml", firstURI(run))
	require.Len(t, run.Tool.Driver.Rules, len(advice.All()))
	for _, rule := range run.Tool.Driver.Rules {
		full := *rule.FullDescription.Text
		assert.Greater(t, len(full), len(*rule.ShortDescription.Text)+1, *rule.ID)
		assert.LessOrEqual(t, len(full), 1024, "GitHub's limit")
		assert.NotEmpty(t, *rule.Help.Text)
	}
}

func TestSARIFAlwaysHasAPlace(t *testing.T) {
	lone := app{replicas: 1}.String()
	for comment, want := range map[string]string{
		"":                                      "stdin",
		"# Source: shop/templates/web app.yaml": "shop/templates/web%20app.yaml",
		"# Source: /../shop/web.yaml":           "shop/web.yaml",
	} {
		report := input{serviceWith("unused", "selector: {a: b}"), comment + "\n" + lone}.check(t, check.Options{})
		assert.Equal(t, want, firstURI(validSARIF(t, report)))
	}

	set, err := manifest.Read([]string{"-"}, strings.NewReader(lone), "")
	require.NoError(t, err)
	set.Workloads[0].Meta = manifest.Meta{Ref: set.Workloads[0].Ref, Stored: true} // as from a cluster
	assert.Equal(t, "cluster/default/Deployment/web", firstURI(validSARIF(t, check.Run(set, check.Options{}))))
}

func TestAFingerprintSurvivesMovedLinesAndChangedFigures(t *testing.T) {
	of := func(docs ...any) string {
		return fingerprint(validSARIF(t, input(docs).check(t, check.Options{})).Results[0])
	}
	assert.Equal(t, of(app{replicas: 2}), of("# moved\n", app{replicas: 5}))
	assert.NotEqual(t, of(app{replicas: 2}), of(app{name: "other", replicas: 2}))
}
