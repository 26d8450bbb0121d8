package logfile_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/source/logfile"
)

// result is what a Reader delivered, in file order.
type result struct {
	entries  []logfile.Entry
	problems []logfile.Problem
	notes    []logfile.Note
}

func each(take func(logfile.Entry)) func(iter.Seq[logfile.Entry], func()) {
	return func(entries iter.Seq[logfile.Entry], _ func()) {
		for entry := range entries {
			take(entry)
		}
	}
}

func read(t *testing.T, stdin io.Reader, paths ...string) result {
	t.Helper()
	var (
		mu  sync.Mutex
		got result
	)
	reader := logfile.Reader{
		Stdin: stdin,
		Entries: each(func(e logfile.Entry) {
			mu.Lock()
			defer mu.Unlock()
			got.entries = append(got.entries, logfile.Entry{Position: e.Position, Origin: e.Origin, JSON: bytes.Clone(e.JSON)})
		}),
		Problem: func(p logfile.Problem) {
			mu.Lock()
			defer mu.Unlock()
			got.problems = append(got.problems, p)
		},
		Note: func(n logfile.Note) {
			mu.Lock()
			defer mu.Unlock()
			got.notes = append(got.notes, n)
		},
	}
	require.NoError(t, reader.Read(t.Context(), paths))
	slices.SortStableFunc(got.entries, func(a, b logfile.Entry) int { return compare(a.Position, b.Position) })
	slices.SortStableFunc(got.problems, func(a, b logfile.Problem) int { return compare(a.Position, b.Position) })
	slices.SortStableFunc(got.notes, func(a, b logfile.Note) int {
		return cmp.Or(compare(a.Position, b.Position), cmp.Compare(a.Kind, b.Kind))
	})
	return got
}

func compare(a, b logfile.Position) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

func readText(t *testing.T, text string) result {
	t.Helper()
	return read(t, strings.NewReader(text), "-")
}

// ids gives each entry's ID, or "?" for one that a parser would refuse.
func (r result) ids() []string {
	var ids []string
	for _, e := range r.entries {
		var fields struct{ InsertID, AuditID string }
		if json.Unmarshal(e.JSON, &fields) != nil {
			fields.InsertID, fields.AuditID = "", ""
		}
		ids = append(ids, cmp.Or(fields.InsertID, fields.AuditID, "?"))
	}
	return ids
}

// summary gives "ID@line" or "ID@line/cluster" for each entry, then "cause@line" for each problem and note.
func (r result) summary() string {
	var entries, problems []string
	for i, id := range r.ids() {
		entries = append(entries, strings.TrimSuffix(fmt.Sprintf("%s@%d/%s", id, r.entries[i].Line, r.entries[i].Cluster), "/"))
	}
	for _, p := range r.problems {
		problems = append(problems, fmt.Sprintf("%s@%d", cause(p.Err), p.Line))
	}
	kinds := map[logfile.NoteKind]string{logfile.OtherStream: "Other", logfile.EmptyList: "Empty", logfile.PartialResult: "Partial"}
	for _, n := range r.notes {
		problems = append(problems, fmt.Sprintf("%s@%d", kinds[n.Kind], n.Line))
	}
	slices.Sort(entries)
	return strings.Join(append(entries, problems...), " ")
}

func cause(err error) string {
	for name, known := range map[string]error{
		"CSV": logfile.ErrCSV, "NotLog": logfile.ErrNotLog, "Broken": logfile.ErrBroken, "CutOff": logfile.ErrCutOff,
		"Envelope": logfile.ErrEnvelope, "TooLarge": logfile.ErrTooLarge, "TooDeep": logfile.ErrTooDeep,
		"NoMessage": logfile.ErrNoMessage, "NoColumns": logfile.ErrNoColumns, "Linked": logfile.ErrLinkedDataset,
	} {
		if errors.Is(err, known) {
			return name
		}
	}
	return err.Error()
}

// entry has text that trips naive framing, and encodes differently in the two base64 alphabets.
func entry(id string) string {
	return `{"insertId":"` + id + `","protoPayload":{"list":[{"note":"???>>> \"{}\" ] \\"},{"items":[{}]}]}}`
}

// pretty gives 15 lines, without a final newline.
func pretty(id, indent string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(entry(id)), indent, "  "); err != nil {
		panic(err)
	}
	return indent + out.String()
}

func message(enc *base64.Encoding, data string) string {
	return `"message":{"attributes":{"k":"v"},"data":"` + enc.EncodeToString([]byte(data)) + `","messageId":"1"}`
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func lines(each ...string) string { return strings.Join(each, "\n") + "\n" }

type testCase struct{ name, text, want string }

func run(t *testing.T, cases []testCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := readText(t, c.text)
			assert.Equal(t, c.want, got.summary())
			for _, p := range got.problems {
				assert.NotContains(t, p.Err.Error(), "secret")
			}
		})
	}
}

func TestTurnsFollowTheOrderOfTheInput(t *testing.T) {
	const count = 3000
	line := `{"insertId":"` + strings.Repeat("a", 1000) + `"}` + "\n"
	var lines []int // Only the turns guard it.
	reader := logfile.Reader{
		Stdin:   strings.NewReader(strings.Repeat(line, count)),
		Problem: func(p logfile.Problem) { t.Error(p.Err) },
		Entries: func(entries iter.Seq[logfile.Entry], awaitTurn func()) {
			var own []int
			for entry := range entries {
				own = append(own, entry.Line)
				runtime.Gosched()
			}
			awaitTurn()
			lines = append(lines, own...)
		},
	}
	require.NoError(t, reader.Read(t.Context(), []string{"-"}))
	assert.Len(t, lines, count)
	assert.True(t, slices.IsSorted(lines))
}
