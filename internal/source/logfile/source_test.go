package logfile_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodefall/nodefall/internal/source/logfile"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "logs/01/a.json", a)
	write(t, "logs/02/b.gz", gzipped("\n"+b))
	write(t, "logs/.DS_Store", "\x00")
	write(t, "logs/.git/c.json", c)
	write(t, ".named", c)
	require.NoError(t, os.Symlink("..", "logs/01/loop"))
	require.NoError(t, os.Symlink("nowhere", "logs/dangling"))
	require.NoError(t, os.Symlink("logs", "link"))

	got := read(t, strings.NewReader(a), "link", ".named", "-")

	var positions []string
	for _, e := range got.entries {
		positions = append(positions, e.String())
	}
	assert.Equal(t, []string{".named:1", "link/01/a.json:1", "link/02/b.gz:2", "stdin:1"}, positions)
	require.Len(t, got.problems, 1)
	assert.Equal(t, "link/dangling", got.problems[0].String())
	assert.ErrorIs(t, got.problems[0].Err, fs.ErrNotExist)
}

func TestMissingPathFailsBeforeAnyEntry(t *testing.T) {
	reader := logfile.Reader{Stdin: strings.NewReader(a), Entries: each(func(logfile.Entry) { t.Error("read an entry") })}
	assert.ErrorIs(t, reader.Read(t.Context(), []string{"-", filepath.Join(t.TempDir(), "missing")}), fs.ErrNotExist)
}

func TestProgressCountsBytesOnDisk(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "a"), a)
	write(t, filepath.Join(folder, "b"), gzipped(b))
	size := int64(len(a) + len(gzipped(b)))
	var last [2]int64
	reader := logfile.Reader{
		Stdin:    strings.NewReader(c),
		Entries:  each(func(logfile.Entry) {}),
		Progress: func(done, total int64) { last = [2]int64{done, total} },
	}

	require.NoError(t, reader.Read(t.Context(), []string{folder}))
	assert.Equal(t, [2]int64{size, size}, last)
	require.NoError(t, reader.Read(t.Context(), []string{folder, "-"}))
	assert.Equal(t, [2]int64{size + int64(len(c)), -1}, last)
}

func TestCancelEndsAWaitForInput(t *testing.T) {
	stdin, feed := io.Pipe()
	defer feed.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(feed, a[:20])
		cancel()
	}()
	reader := logfile.Reader{Stdin: stdin, Entries: each(func(logfile.Entry) {}), Problem: func(p logfile.Problem) { t.Error(p.Err) }}
	assert.ErrorIs(t, reader.Read(ctx, []string{"-"}), context.Canceled)
}

func TestPositionIsSafeForTerminals(t *testing.T) {
	assert.Equal(t, `"a\x1b[2J":3`, logfile.Position{File: "a\x1b[2J", Line: 3}.String())
}
