package report

import (
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func written(t *testing.T, write func(io.Writer) error) string {
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

func text(t *testing.T, r *Report) string { return written(t, r.WriteText) }
func html(t *testing.T, r *Report) string { return written(t, r.WriteHTML) }

func TestABusyWeekReadsAsItsGoldenFiles(t *testing.T) {
	h := newHistory(t)
	h.busyWeek()
	r := h.report("")
	for file, write := range map[string]func(io.Writer) error{"week.txt": r.WriteText, "week.md": r.WriteMarkdown} {
		path, got := filepath.Join("testdata", file), written(t, write)
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, file)
	}
}

// To look at the pages, run this with -artifacts.
func TestThePageIsSmallAndNeedsNothingElse(t *testing.T) {
	for name, fill := range map[string]func(*history){"empty": func(*history) {}, "week": (*history).busyWeek, "storm": (*history).storm} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			fill(h)
			r := h.report("")
			page := html(t, r)
			require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+".html"), []byte(page), 0o644))
			assert.Less(t, len(page), 50_000)
			assert.NotRegexp(t, `(?i)<script|<link|src=|href=|url\(|@import|https?:|NaN|Inf%|ZgotmplZ`, page)
			assert.Equal(t, name != "empty", strings.Contains(page, "Forced losses: Nodes per 2 h"))
			assert.Less(t, strings.Count(text(t, r), "\n"), 200)
		})
	}
}

func TestAnEmptyWeekHasListsAndNoFiguresInJSON(t *testing.T) {
	encoded, err := json.Marshal(newHistory(t).report(""))
	require.NoError(t, err)
	for _, want := range []string{`"byCause":[]`, `"workloads":[]`, `"rules":[]`, `"gaps":[]`, `"caveats":[]`, `"medianSeconds":null`, `"unknownShare":null`} {
		assert.Contains(t, string(encoded), want)
	}
}

func TestNamesStayText(t *testing.T) {
	const odd = "<img src=x>|`[a](b)*\x1b[2J\n# @all"
	h := newHistory(t)
	l := h.loss(time.Hour, odd, odd)
	l.Pool, l.MachineType, l.Cause, l.Pods[1].Kind = odd, odd, odd, fact.OwnerKind(odd)
	row := verdict(odd, 0, 20, advice.SharedNode)
	row.SharedNode = odd
	h.save([]episode.Loss{l}, row)
	r := h.report("")

	page, markdown := html(t, r), written(t, r.WriteMarkdown)
	assert.Contains(t, page, "&lt;img src=x&gt;")
	assert.NotContains(t, page, "<img")
	assert.Contains(t, markdown, "&#60;img src&#61;x&#62;&#124;&#96;")
	assert.NotRegexp(t, `<img|\[a\]|@all|\n# `, markdown)
	assert.NotContains(t, page+markdown+text(t, r), "\x1b")
}

func TestSpans(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0 s", 0.84: "0.8 s", 18: "18 s", 59.7: "1 min", 61: "1 min 1 s", 3601: "1 h", 93784: "1 d 2 h"} {
		assert.Equal(t, want, span(seconds))
	}
}

func BenchmarkStorm(b *testing.B) {
	h := newHistory(b)
	h.storm()
	for b.Loop() {
		require.NoError(b, h.report("").WriteHTML(io.Discard))
	}
}
