package report

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/core/advice"
	"github.com/nodefall/nodefall/internal/core/episode"
	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/text/jsonstream"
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
	h.busyWeeks()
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

func TestTheStreamedJSONHasEveryFieldOfTheReport(t *testing.T) {
	h := newHistory(t)
	empty := h.report("")
	h.busyWeeks()
	full := h.report("")
	full.Filter.Namespaces, full.SnapshotLimits = []string{"shop"}, []string{"a limit"}
	for _, r := range []*Report{empty, full} {
		whole := written(t, func(w io.Writer) error { return jsonstream.NewEncoder(w).Encode(r) })
		assert.Equal(t, whole, written(t, r.WriteJSON))
	}
}

// To look at the pages, run this with -artifacts.
func TestThePageIsSmallAndNeedsNothingElse(t *testing.T) {
	for name, fill := range map[string]func(*history){"empty": func(*history) {}, "week": (*history).busyWeeks, "storm": (*history).storm} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			fill(h)
			r := h.report("")
			page := html(t, r)
			require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+".html"), []byte(page), 0o644))
			assert.Less(t, len(page), 50_000)
			assert.NotRegexp(t, `(?i)<script|<link|src=|href="[^#]|url\(|@import|https?:|NaN|Inf%|ZgotmplZ`, page)
			assert.Equal(t, name != "empty", strings.Contains(page, "Forced losses: Nodes per 2 h"))
			assert.Less(t, strings.Count(text(t, r), "\n"), 250)
			for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1) {
				assert.Equal(t, 1, strings.Count(page, ` id="`+link[1]+`"`), link[0])
			}
			assert.Equal(t, len(r.top), strings.Count(page, "Pods ready and wanted, over time"))
		})
	}
}

func TestAnEmptyWeekHasListsAndNoFiguresInJSON(t *testing.T) {
	encoded, err := json.Marshal(newHistory(t).report(""))
	require.NoError(t, err)
	for _, want := range []string{`"byCause":[]`, `"workloads":[]`, `"rules":[]`, `"gaps":[]`, `"caveats":[]`, `"services":[]`, `"changes":[]`, `"outages":[]`, `"hotspots":[]`, `"saved":null`, `"medianSeconds":null`, `"unknownShare":null`} {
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
	h.saveDips(down(odd, time.Hour, 20, advice.SharedNode))
	r := h.report("")

	page, markdown := html(t, r), written(t, r.WriteMarkdown)
	assert.Contains(t, page, "&lt;img src=x&gt;")
	assert.NotContains(t, page, "<img")
	assert.Contains(t, markdown, "`shop/<img src=x>¦'[a](b)*")
	assert.NotRegexp(t, `<img|\[a\]|@all|\n# `, regexp.MustCompile("`[^`\n]*`").ReplaceAllString(markdown, ""), "outside code")
	assert.NotContains(t, page+markdown+text(t, r), "\x1b")
}

func TestNoNameInACSVIsAFormula(t *testing.T) {
	h := newHistory(t)
	for i, name := range []string{`=HYPERLINK("x","y")`, "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a,=1\n=1"} {
		age := time.Duration(i+1) * time.Hour
		l, d := h.loss(age), down(name, age, 20)
		l.Pool, d.Namespace, d.Workloads[0].Kind = name, name, fact.OwnerKind(name)
		h.save([]episode.Loss{l})
		h.saveDips(d)
	}
	r := h.report("")
	for _, table := range Tables {
		records, err := csv.NewReader(strings.NewReader(written(t, func(w io.Writer) error { return r.WriteCSV(w, table) }))).ReadAll()
		require.NoError(t, err, "every row is as long as the header")
		assert.Greater(t, len(records), 9, table)
		assert.Contains(t, slices.Concat(records...), `'=HYPERLINK("x","y")`, table)
		for _, field := range slices.Concat(records...) {
			assert.NotRegexp(t, `(^|[;\n])\s*[=+@-]`, field, table)
		}
	}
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
