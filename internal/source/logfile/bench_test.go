package logfile_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodefall/nodefall/internal/source/logfile"
)

func BenchmarkRead(b *testing.B) {
	const count = 10_000
	// About the size and shape of an audit entry: 2 KB, 30 objects.
	condition := `{"type":"Ready","status":"True","at":"2026-03-03T02:13:11Z","source":{"component":"kubelet","host":"gke-prod-spot-1a2b3c4d-x7k2"}}`
	line := `{"insertId":"a","protoPayload":{"conditions":[` + strings.Repeat(condition+",", 14) + condition + `]}}`
	var indented bytes.Buffer
	require.NoError(b, json.Indent(&indented, []byte(line), "  ", "  "))
	document, err := yaml.JSONToYAML([]byte(line))
	require.NoError(b, err)

	for _, form := range []struct{ name, text string }{
		{"lines", strings.Repeat(line+"\n", count)},
		{"array", "[" + strings.Repeat(line+",", count) + line + "]"},
		{"pretty", "[\n" + strings.Repeat("  "+indented.String()+",\n", count) + line + "]"},
		{"envelopes", strings.Repeat("{"+message(std, line)+"}\n", count)},
		{"prefixed", strings.Repeat(stamp+line+"\n", count)},
		{"insights", `{"results":[` + strings.Repeat(insightsRow(line)+",", count) + insightsRow(line) + "]}"},
		{"yaml", strings.Repeat("---\n"+string(document), count)},
	} {
		b.Run(form.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "log")
			require.NoError(b, os.WriteFile(path, []byte(form.text), 0o600))
			reader := logfile.Reader{Entries: each(func(logfile.Entry) {}), Problem: func(p logfile.Problem) { b.Error(p.Err) }}
			b.SetBytes(int64(len(form.text)))
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, reader.Read(b.Context(), []string{path}))
			}
		})
	}
}
