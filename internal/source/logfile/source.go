package logfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/text/textfile"
)

const (
	stdinPath   = "-"
	unknownSize = -1
	// s3Probe is the file with which CloudWatch tries a bucket before it exports to it.
	s3Probe = "aws-logs-write-test"
)

// source is one file to read.
type source struct {
	path string
	size int64
	// named is true if the caller gave the path, and false if a folder held it.
	named bool
}

// list expands folders first, so that a mistyped path fails before any work.
func (r Reader) list(paths []string) ([]source, error) {
	var sources []source
	for _, path := range paths {
		if path == stdinPath {
			sources = append(sources, source{path, unknownSize, true})
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			found, err := r.listFolder(path, []fs.FileInfo{info})
			if err != nil {
				return nil, err
			}
			sources = append(sources, found...)
		case info.Mode().IsRegular():
			sources = append(sources, source{path, info.Size(), true})
		default:
			sources = append(sources, source{path, unknownSize, true})
		}
	}
	return sources, nil
}

// listFolder follows links, except those that lead back to one of ancestors.
func (r Reader) listFolder(folder string, ancestors []fs.FileInfo) ([]source, error) {
	children, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, child := range children {
		if strings.HasPrefix(child.Name(), ".") || child.Name() == s3Probe {
			continue
		}
		path := filepath.Join(folder, child.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.Mode().IsRegular():
			sources = append(sources, source{path: path, size: info.Size()})
		case info.IsDir() && !slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			var found []source
			found, err = r.listFolder(path, append(ancestors, info))
			sources = append(sources, found...)
		}
		if err != nil {
			r.fileProblem(path, err)
		}
	}
	return sources, nil
}

func (r Reader) fileProblem(path string, err error) {
	// Position names the file already, and safely.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.Problem(Problem{Position: Position{File: path}, Err: err})
}

func (r Reader) splitAll(ctx context.Context, sources []source, handOn func(*batch)) error {
	m := &meter{report: r.Progress, total: totalSize(sources)}
	for _, s := range sources {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		name, file, err := r.open(s)
		if err != nil && s.named {
			return err
		}
		if err != nil {
			r.fileProblem(name, err)
			continue
		}
		// Closing ends a read that waits on a pipe or a terminal.
		stop := context.AfterFunc(ctx, func() { file.Close() })
		m.file = file
		if text, err := textfile.Open(m); err != nil {
			r.fileProblem(name, readFailure(err))
		} else {
			split(r.newWindow(ctx, name, text, handOn))
		}
		stop()
		file.Close()
	}
	return nil
}

func totalSize(sources []source) (total int64) {
	for _, s := range sources {
		if s.size == unknownSize {
			return unknownSize
		}
		total += s.size
	}
	return total
}

func (r Reader) open(s source) (name string, file io.ReadCloser, err error) {
	if s.path != stdinPath || !s.named {
		file, err = os.Open(s.path)
		return s.path, file, err
	}
	// Stdin is not ours to close, so a pipe stands in for it.
	pipe, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, r.Stdin)
		feed.CloseWithError(err)
	}()
	return "stdin", pipe, nil
}

func readFailure(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCutOff
	}
	return err
}

// meter reports the bytes read from one file after another.
type meter struct {
	file        io.Reader
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.file.Read(p)
	m.done += int64(n)
	if m.report != nil && n > 0 {
		m.report(m.done, m.total)
	}
	return n, err
}
